#pragma once

#include <span>
#include <string>

#include "absl/strings/str_format.h"

namespace plume {

// One line of a PDB file. `name` may end in an altloc after a space, and `number` in an insertion
// code.
inline std::string PdbAtom(const std::string& name, const std::string& residue, char chain,
                           const std::string& number, std::span<const float> xyz,
                           const char* record = "ATOM") {
  const size_t space = name.find(' ');
  return absl::StrFormat(
      "%-6s    1  %-3s%c%3s %c%5s   %8.3f%8.3f%8.3f  1.00  0.00           %c\n", record,
      name.substr(0, space), space == std::string::npos ? ' ' : name.back(), residue, chain,
      std::isalpha(number.back()) != 0 ? number : number + " ", xyz[0], xyz[1], xyz[2], name[0]);
}

// N, CA and C from nine coordinates.
inline std::string PdbResidue(const std::string& residue, char chain, const std::string& number,
                              std::span<const float> backbone, const char* record = "ATOM") {
  return PdbAtom("N", residue, chain, number, backbone, record) +
         PdbAtom("CA", residue, chain, number, backbone.subspan(3), record) +
         PdbAtom("C", residue, chain, number, backbone.subspan(6), record);
}

}  // namespace plume
