#pragma once

#include <memory>
#include <ostream>

#include "absl/status/statusor.h"
#include "client/formats/structure_file.h"
#include "client/jobs/output.h"
#include "core/tasks/contacts/true_contacts.h"

namespace plume {

// The chain's contacts, at the positions of a reply's residues.
absl::StatusOr<TrueContacts> TruthFor(const RecordInfo& record, const Reply& reply,
                                      const ProteinChain& chain);

// Prints each dense map's coverage by the chain, and its precision by range.
std::unique_ptr<Output> CreatePrecisionReport(ProteinChain chain, std::ostream& out);

}  // namespace plume
