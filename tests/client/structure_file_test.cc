#include "client/formats/structure_file.h"

#include <cmath>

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
  const std::string copy = PdbResidue("GLY", ' ', "1", kHere) + PdbResidue("ALA", ' ', "2", kHere);
  EXPECT_THAT(Read(copy + "TER\n" + copy), FailsWith("its own id"));
}

}  // namespace
}  // namespace plume
