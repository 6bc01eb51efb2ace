#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/formats/fasta_reader.h"
#include "client/rpc/client.h"

namespace plume {

// Makes one call for these sequences, as Client::Call does. It runs on several threads at once.
using BatchCall = std::function<absl::Status(
    grpc::ClientContext&, const std::vector<std::string>& sequences, Client::OnReply)>;

// Calls with copies of `request`, which has no sequences yet. `client` must outlive the result.
template <typename Request>
BatchCall CallWith(const Client& client, const Request& request) {
  return [&client, request](grpc::ClientContext& context, const std::vector<std::string>& sequences,
                            Client::OnReply on_reply) {
    Request batch = request;
    batch.mutable_sequences()->Add(sequences.begin(), sequences.end());
    return client.Call(context, batch, on_reply);
  };
}

// Sends a file's records in batches of about `batch_residues`, the next already under way while one
// is read, and hands each to `consume` in the file's order. A sequence that was in this batch or
// the one before is not sent again. A record that could not be read gets a reply with that error.
// Stops at the first failure of the file, of a call or of `consume`.
absl::Status StreamRecords(
    FastaReader& reader, const BatchCall& call, size_t batch_residues,
    absl::FunctionRef<absl::Status(const FastaRecord&, const Reply&)> consume);

}  // namespace plume
