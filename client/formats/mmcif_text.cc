#include "client/formats/mmcif_text.h"

#include <cmath>
#include <gemmi/mmread.hpp>
#include <gemmi/numb.hpp>
#include <string>

#include "client/formats/line_reader.h"
#include "client/formats/peptides.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace cif = gemmi::cif;

// The first of the two that the loop has, or -1.
int ColumnOf(const cif::Loop& atoms, const std::string& name, const std::string& other = "") {
  const int column = atoms.find_tag("_atom_site." + name);
  return column >= 0 ? column : atoms.find_tag("_atom_site." + other);
}

template <typename Value>
void AddIfMissing(cif::Loop& atoms, const std::string& name, const Value& value_of_row) {
  if (ColumnOf(atoms, name) >= 0) return;
  atoms.add_columns({"_atom_site." + name}, ".");
  for (size_t row = 0; row < atoms.length(); ++row)
    atoms.val(row, atoms.width() - 1) = value_of_row(row);
}

absl::Status Complete(cif::Loop& atoms) {
  const int name = ColumnOf(atoms, "auth_atom_id", "label_atom_id");
  if (name < 0) return InvalidArgument("it lacks the column _atom_site.label_atom_id");
  const auto name_of = [&](size_t row) { return cif::as_string(atoms.val(row, name)); };
  for (const char* axis : {"Cartn_x", "Cartn_y", "Cartn_z"}) {
    const int column = ColumnOf(atoms, axis);
    if (column < 0) return InvalidArgument("it lacks the column _atom_site.", axis);
    for (size_t row = 0; row < atoms.length(); ++row) {
      const std::string& value = atoms.val(row, column);
      if (cif::is_null(value) || gemmi::iequal(value, "nan") ||
          !std::isnan(cif::as_number(value)) || !IsBackboneAtom(name_of(row))) {
        continue;
      }
      return InvalidArgument("atom ", row + 1, " has the ", axis, " '", Printable(value),
                             "', where a coordinate such as 27.340 belongs");
    }
  }
  const int chain = ColumnOf(atoms, "auth_asym_id");
  AddIfMissing(atoms, "id", [](size_t row) { return std::to_string(row + 1); });
  AddIfMissing(atoms, "label_alt_id", [](size_t /*row*/) { return "."; });
  AddIfMissing(atoms, "type_symbol",
               [&](size_t row) { return cif::quote(name_of(row).substr(0, 1)); });
  AddIfMissing(atoms, "label_asym_id",
               [&](size_t row) { return chain < 0 ? "." : atoms.val(row, chain); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<gemmi::Structure> ParseMmcif(std::string_view text) {
  cif::Document document = cif::read_memory(text.data(), text.size(), "line");
  for (cif::Block& block : document.blocks) {
    cif::Table atoms = block.find_mmcif_category("_atom_site.");
    if (cif::Loop* loop = atoms.get_loop()) PLUME_RETURN_IF_ERROR(Complete(*loop));
  }
  return gemmi::make_structure_from_doc(std::move(document), /*possible_chemcomp=*/true);
}

}  // namespace plume
