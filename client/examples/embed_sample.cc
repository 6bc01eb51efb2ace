// A whole client that needs only the .proto files:  embed_sample HOST:PORT SEQUENCE...

#include <grpcpp/grpcpp.h>

#include <cstring>
#include <iostream>
#include <string>
#include <vector>

#include "plume/v1/plume.grpc.pb.h"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: embed_sample HOST:PORT SEQUENCE...\n";
    return 2;
  }
  const auto stub = plume::v1::PlumeService::NewStub(
      grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));
  plume::v1::EmbedRequest request;
  for (int i = 2; i < argc; ++i) request.add_sequences(argv[i]);

  grpc::ClientContext context;
  const auto reader = stub->Embed(&context, request);
  std::string bytes;
  for (plume::v1::EmbedResponse response; reader->Read(&response);) {
    const plume::v1::Result& result = response.result();
    if (result.has_error()) {
      std::cout << result.index() << ": " << result.error().message() << '\n';
      continue;
    }
    bytes += result.tensors(0).data();
    if (result.more()) continue;  // A large tensor comes in several parts.
    std::vector<float> embedding(bytes.size() / sizeof(float));
    std::memcpy(embedding.data(), bytes.data(), bytes.size());
    bytes.clear();
    std::cout << result.index() << ": " << embedding.size() << " values from " << embedding[0]
              << '\n';
  }
  const grpc::Status status = reader->Finish();
  if (!status.ok()) std::cerr << status.error_message() << '\n';
  return status.ok() ? 0 : 1;
}
