#include "client/formats/structure_file.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tests/support/structure_text.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

constexpr std::array<float, 9> kHere = {1, 2, 3, 4, 5, 6, 7, 8, 9};
constexpr std::array<float, 9> kThere = {9, 9, 9, 9, 9, 9, 9, 9, 9};

absl::StatusOr<std::vector<ProteinChain>> Read(std::string_view text,
                                               const std::vector<std::string>& names = {}) {
  return ReadProteinChains(WriteFile(NewFolder() / "structure", text), names);
}

std::string Awkward() {
  return "MODEL        1\n" + PdbResidue("GLY", 'A', "-1", kHere) +
         PdbResidue("MSE", 'A', "0", kHere, "HETATM") + PdbResidue("LYS", 'A', "0A", kHere) +
         PdbAtom("N", "SER", 'A', "7", kHere) + PdbAtom("CA A", "SER", 'A', "7", kHere) +
         PdbAtom("CA B", "SER", 'A', "7", kThere) + "TER\n" + PdbAtom("P", "DA", 'D', "1", kHere) +
         PdbAtom("P", "DT", 'D', "2", kHere) + "TER\n" + PdbResidue("TRP", 'b', "1", kThere) +
         PdbResidue("ALA", 'b', "2", kThere) + "TER\n" +
         PdbResidue("ASN", 'A', "100", kHere, "HETATM") +
         PdbAtom("O", "HOH", 'A', "101", kHere, "HETATM") + "ENDMDL\nMODEL        2\n" +
         PdbResidue("GLY", 'Z', "1", kThere) + "ENDMDL\n";
}

TEST(StructureFile, GivesTheProteinChainsOfTheFirstModelAndConformer) {
  const auto chains = Must(Read(Awkward()));
  ASSERT_EQ(chains.size(), 2);
  EXPECT_EQ(chains[0].sequence, "GMKS");
  EXPECT_THAT(chains[0].numbers, ElementsAre(-1, 0, 0, 7));
  EXPECT_THAT(chains[0].residues, ElementsAre("-1", "0", "0A", "7"));
  EXPECT_THAT(std::span(chains[0].backbone).first(9), ElementsAreArray(kHere));
  EXPECT_EQ(chains[0].backbone[30], 1);
  EXPECT_TRUE(std::isnan(chains[0].backbone[33]));
  EXPECT_EQ(Must(Read(Awkward(), {"b"})).at(0).sequence, "WA");
}

TEST(StructureFile, HowItWasSavedDoesNotMatter) {
  const std::string clean = Awkward();
  for (const std::string& text : {Gzipped(clean), "\xEF\xBB\xBF" + clean.substr(clean.find("ATOM")),
                                  absl::StrReplaceAll(clean, {{"\n", "\r"}}),
                                  absl::StrReplaceAll(clean, {{"\n", "\r\n\r\n"}})}) {
    EXPECT_EQ(Must(Read(text)).at(0).sequence, "GMKS");
  }
}

TEST(StructureFile, ATerAtAChainBreakLosesNoResidue) {
  const std::string text = PdbResidue("GLY", 'A', "1", kHere) + PdbResidue("ALA", 'A', "2", kHere) +
                           "TER\n" + PdbResidue("MSE", 'A', "9", kHere, "HETATM") +
                           PdbResidue("LYS", 'A', "10", kHere);
  EXPECT_EQ(Must(Read(text)).at(0).sequence, "GAMK");
}

TEST(StructureFile, ReadsMmcifByTheAuthorsNames) {
  std::string text = "data_x\nloop_\n";
  for (const char* field :
       {"group_PDB", "id", "type_symbol", "label_atom_id", "label_alt_id", "label_comp_id",
        "label_asym_id", "label_seq_id", "pdbx_PDB_ins_code", "Cartn_x", "Cartn_y", "Cartn_z",
        "auth_seq_id", "auth_asym_id", "label_entity_id"}) {
    text += absl::StrCat("_atom_site.", field, "\n");
  }
  text += "ATOM 1 C CA . GLY A 1 ? 1 2 3 52 HH 1\nATOM 2 C CA . TYR A 2 B 4 5 6 52 HH 1\n";
  const ProteinChain chain = Must(Read(text)).at(0);
  EXPECT_EQ(chain.name, "HH");
  const std::string glycan = "HETATM 3 C C1 . NAG B 1 ? 7 8 9 500 HH 2\n";
  const std::string entities = "loop_\n_entity.id\n_entity.type\n1 polymer\n2 polymer\n";
  EXPECT_EQ(Must(Read(text + glycan + entities)).at(0).sequence, "GY");
  EXPECT_THAT(chain.residues, ElementsAre("52", "52B"));
  EXPECT_THAT(Read(text + "ATOM 3 C"), FailsWith("not valid PDB or mmCIF"));
}

TEST(StructureFile, SaysWhyAFileCannotBeUsed) {
  EXPECT_THAT(Read(""), FailsWith("no protein chain"));
  EXPECT_THAT(Read(">fasta\nMKT\n"), FailsWith("no protein chain"));
  EXPECT_THAT(Read(PdbAtom("P", "DA", 'D', "1", kHere)), FailsWith("no protein chain"));
  EXPECT_THAT(Read(Awkward(), {"D"}), FailsWith("no protein chain 'D'; it has 'A', 'b'"));
  EXPECT_THAT(Read(Gzipped(Awkward()).substr(0, 90)), FailsWith("cut short"));
  const std::string copy = PdbResidue("GLY", 'A', "1", kHere) + PdbResidue("ALA", 'A', "2", kHere);
  EXPECT_THAT(Read(copy + "TER\n" + copy), FailsWith("its own id"));
  EXPECT_THAT(Read(copy + PdbResidue("TRP", 'A', "1", kThere)),
              FailsWith("two residues have the number 1"));
}

// A straight chain, bonded from residue to residue. A name of four letters takes column 21.
std::string Strand(const std::vector<std::string>& names, char chain = 'A', int first = 1,
                   const std::string& from_column_73 = "", float y = 0) {
  std::string text;
  for (int i = 0; i < names.size(); ++i) {
    float x = 4.0F * static_cast<float>(first + i);
    for (const char* atom : {"N", "CA", "C"}) {
      std::string line = PdbAtom(atom, "???", chain, std::to_string(first + i),
                                 std::array<float, 3>{x += 1.3F, y, 0});
      line.replace(17, names[i].size(), names[i]);
      text += from_column_73.empty() ? line : line.substr(0, 72) + from_column_73 + "\n";
    }
  }
  return text;
}

// Such as "A:GK B:W".
std::string Chains(std::string_view text) {
  return absl::StrJoin(Must(Read(text)), " ", [](std::string* out, const ProteinChain& chain) {
    absl::StrAppend(out, chain.name, ":", chain.sequence);
  });
}

TEST(StructureFile, ForceFieldsNamesAreThoseOfTheirAminoAcids) {
  EXPECT_EQ(Chains(Strand({"HIE", "HSP", "HSE", "CYM", "LSN", "GLH", "ARN", "TYM"})), "A:HHHCKERY");
  for (const char chain : {'B', ' '}) {
    EXPECT_EQ(
        Chains(Strand({"NMET", "LYSH", "HISH", "GLY", "SERP", "ASPP", "TRPQ", "CCYX"}, chain)),
        chain == 'B' ? "B:MKHGSDWC" : ":MKHGSDWC");
  }
  const std::string homoserine =
      absl::StrReplaceAll(Strand({"HSE"}, 'A', 2), {{"ATOM  ", "HETATM"}});
  EXPECT_EQ(Chains(Strand({"GLY"}) + homoserine + Strand({"GLY"}, 'A', 3)), "A:GXG");
}

TEST(StructureFile, AChainIdOfTwoLettersIsNoResidueName) {
  EXPECT_EQ(Chains(Strand({"GLY", "ALA"}) + Strand({"HISE", "GLYE", "TRPE"}, 'A', 1, "", 9)),
            "A:GA EA:HGW");
}

TEST(StructureFile, SegmentsAreChainsUnlessTheyAreBonded) {
  const auto two = [](char chain, int second_start) {
    return Strand({"GLY", "ALA"}, chain, 1, "PROA") + Strand({"TRP"}, chain, second_start, "PROB");
  };
  EXPECT_EQ(Chains(two(' ', 1)), "PROA:GA PROB:W");
  EXPECT_EQ(Chains(two('P', 50)), "P_PROA:GA P_PROB:W");
  EXPECT_EQ(Chains(two('A', 3)), "A:GAW");
  EXPECT_EQ(Must(Read(two(' ', 1), {"PROB"})).at(0).sequence, "W");
}

TEST(StructureFile, MoleculesWithoutIdsAreNumbered) {
  for (const std::string& end : {std::string("TER\n"), PdbAtom("OC2", "ALA", ' ', "2", kThere)}) {
    EXPECT_EQ(Chains(Strand({"GLY", "ALA"}, ' ') + end + Strand({"TRP", "LYS"}, ' ', 3, "", 9)),
              "1:GA 2:WK");
  }
}

TEST(StructureFile, IonsSolventAndCapsAreNoResiduesButUnknownLinksAre) {
  const std::string others =
      PdbAtom("CA", "CA", 'A', "20", kThere) + PdbAtom("CL", "CL-", 'A', "21", kHere) +
      Strand({"POPC"}, 'A', 22, "", 30) + PdbAtom("OW", "SOL", 'A', "23", kHere);
  EXPECT_EQ(Chains(Strand({"ACE", "GLY", "QQQ", "LYS", "QQQ", "NME"}) + others + "TER\n"),
            "A:GXKX");
  EXPECT_EQ(Chains(Strand({"GLY", "ALA"}) + PdbAtom("NA", "NA", 'A', "3", kThere) +
                   Strand({"TRP"}, 'A', 9)),
            "A:GAW");
}

TEST(StructureFile, OldLineNumbersAreNoSegmentsOrCharges) {
  EXPECT_EQ(Chains(Strand({"GLY"}, 'A', 1, "2XYZ  98") + Strand({"ALA"}, 'A', 7, "00001099")),
            "A:GA");
}

TEST(StructureFile, ASecondStructureIsRefusedAndASecondFrameNoted) {
  const std::string first = Strand({"GLY", "ALA"});
  const std::string second = Strand({"TRP"}, 'B');
  EXPECT_THAT(Read(first + "END\n" + second), FailsWith("a second structure starts on line 8"));
  EXPECT_THAT(Read(first + "HEADER\n" + second), FailsWith("second structure"));
  EXPECT_THAT(Read("MODEL 1\n" + first + "ENDMDL\nMODEL 1\n" + second + "ENDMDL\n"),
              FailsWith("second structure"));
  EXPECT_THAT(Read("MODEL 1\n" + first + "ENDMDL\nEND\nMODEL 1\n" + second),
              FailsWith("second structure"));
  const auto frames = Must(Read(first + "END\n" + Strand({"GLY", "ALA"}, 'A', 1, "", 9) + "END\n"));
  EXPECT_EQ(frames.at(0).backbone[1], 0);
  EXPECT_THAT(frames.at(0).warning, testing::HasSubstr("2 times"));
  EXPECT_EQ(Must(Read(first + "END\nEND\n")).at(0).warning, "");
}

TEST(StructureFile, ACoordinateThatIsNoNumberIsRefused) {
  for (const std::string value : {"********", "   6,600", "        ", "6.6  1.0"}) {
    EXPECT_THAT(Read(absl::StrReplaceAll(Strand({"GLY"}), {{"   6.600", value}})),
                FailsWith("line 2 has '" + value + "' in columns 31 to 38"));
  }
}

TEST(StructureFile, AnIndentedAtomIsNotSkipped) {
  EXPECT_THAT(Read(Strand({"GLY"}) + " " + Strand({"ALA"}, 'A', 2)),
              FailsWith("line 4 has something before"));
}

TEST(StructureFile, MmcifNeedsOnlyNamesNumbersAndCoordinates) {
  std::string text = "data_x\nloop_\n";
  for (const char* field : {"label_atom_id", "label_comp_id", "auth_asym_id", "auth_seq_id",
                            "Cartn_x", "Cartn_y", "Cartn_z"}) {
    text += absl::StrCat("_atom_site.", field, "\n");
  }
  text +=
      "N HIE Q 1 1 0 0\nCA HIE Q 1 2 0 0\nC HIE Q 1 3 0 0\nN GLY Q 2 4 0 0\nCA GLY Q 2 5 0 0\nZN "
      "ZN Q 3 9 9 9\n";
  EXPECT_EQ(Chains(text), "Q:HG");
  EXPECT_THAT(Read(text + "C GLY Q 2 6,5 0 0\n"), FailsWith("atom 7 has the Cartn_x '6,5'"));
  EXPECT_THAT(Read(absl::StrReplaceAll(text, {{"Cartn_y", "other"}})),
              FailsWith("_atom_site.Cartn_y"));
}

TEST(StructureFile, ATraceHasNoWholeResidue) {
  const std::string trace =
      PdbAtom("CA", "GLY", 'A', "1", kHere) + PdbAtom("CA", "ALA", 'A', "2", kThere);
  const std::string path = WriteFile(NewFolder() / "trace.pdb", trace + Strand({"TRP"}, 'B'));
  EXPECT_THAT(ReadProteinChain(path, ""), FailsWith("C-alpha trace"));
  EXPECT_THAT(ReadProteinChain(path, "B"), IsOk());
}

}  // namespace
}  // namespace plume
