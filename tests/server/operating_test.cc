// Real server processes, as an operator would run them.

#include <csignal>
#include <deque>
#include <fstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/rpc/connection.h"
#include "inference/open_inference.grpc.pb.h"
#include "plume/v1/plume.grpc.pb.h"
#include "server/grpc/security.h"
#include "tests/support/checkpoint.h"
#include "tests/support/process.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A call whose replies are too large to be buffered, so that it lasts until it is read.
class HeldCall {
 public:
  static constexpr int kSequences = 30;

  explicit HeldCall(const std::string& address)
      : stub_(v1::PlumeService::NewStub(Must(ConnectTo({address})).channel)) {
    v1::PredictContactsRequest request;
    for (int i = 0; i < kSequences; ++i) request.add_sequences(RandomProtein(1000, i));
    reader_ = stub_->PredictContacts(&context_, request);
    CHECK(reader_->Read(&response_));
  }

  // The number of whole results, or -1 if the call failed.
  int Finish() {
    int results = 0;
    while (reader_->Read(&response_)) results += response_.result().more() ? 0 : 1;
    return reader_->Finish().ok() ? results : -1;
  }

 private:
  std::unique_ptr<v1::PlumeService::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::PredictContactsResponse>> reader_;
  v1::PredictContactsResponse response_;
};

// The most that a connection to this server has received and the server has not read.
size_t UnreadBytesAt(const std::string& address) {
  const int port = std::stoi(address.substr(address.rfind(':') + 1));
  size_t most = 0;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream sockets(table);
    for (std::string line; std::getline(sockets, line);) {
      const std::vector<std::string> fields = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (!fields[1].ends_with(absl::StrFormat(":%04X", port))) continue;
      most = std::max<size_t>(most, std::stoul(fields[4].substr(9), nullptr, 16));
    }
  }
  return most;
}

class Operating : public testing::Test {
 protected:
  Operating() {
    WriteFile(folder_ / "one.fa", ">a\nMKTVRQGW\n");
    // The warning about its 60th record tells a test that a job is under way.
    std::string many;
    for (int i = 1; i <= 400; ++i) {
      absl::StrAppend(&many, ">r", i, "\n", RandomProtein(200, i), i == 60 ? "J\n" : "\n");
    }
    WriteFile(folder_ / "many.fa", many);
  }

  Process& Serve(const std::string& flags, const std::string& variables = "") {
    return servers_.emplace_back(
        folder_,
        absl::StrCat(variables, " PLUME_MODEL=${MODEL:-$TINY} exec plume-server --threads 1 ",
                     "--listen 127.0.0.1:0 ", flags));
  }

  Process::Ended Run(const std::string& command) const { return Process(folder_, command).Wait(); }

  Process::Ended Embed(const std::string& address, const std::string& flags = "") const {
    return Run(absl::StrCat("plume embed one.fa --retry-seconds 0 --server ", address, " ", flags));
  }

  std::string Metrics(const Process& server) const {
    return Run(absl::StrCat("exec 3<>/dev/tcp/",
                            absl::StrReplaceAll(server.Address("Metrics"), {{":", "/"}}),
                            R"(; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3)"))
        .out;
  }

  bool EqualsALocalRun(const std::string& file) const {
    return Run("plume embed many.fa -m $TINY -o local.npz && cmp local.npz " + file).status == 0;
  }

  std::filesystem::path folder_ = NewFolder();
  std::deque<Process> servers_;
};

TEST_F(Operating, AFullServerRefusesAtOnceAndStaysHealthy) {
  const Process& server = Serve("--metrics-listen 127.0.0.1:0", "PLUME_MAX_CALLS=1");
  HeldCall held(server.Address());
  EXPECT_THAT(Embed(server.Address()).err, HasSubstr("--max-calls"));
  EXPECT_EQ(Run("plume health --server " + server.Address()).out, "ready\n");
  EXPECT_EQ(held.Finish(), HeldCall::kSequences);
  EXPECT_EQ(Embed(server.Address()).status, 0);
  EXPECT_THAT(Metrics(server),
              AllOf(HasSubstr(R"(plume_calls_total{code="RESOURCE_EXHAUSTED",method="Embed"} 1)"),
                    HasSubstr(R"(plume_calls_total{code="OK",method="Embed"} 1)"),
                    HasSubstr("plume_batch_residues_sum 30008"), HasSubstr("plume_queue_tokens 0"),
                    HasSubstr("plume_queue_wait_seconds_count 31")));
}

TEST_F(Operating, SigtermFinishesWhatWasAdmittedAndLogsNoSequence) {
  Process& server = Serve("");
  EXPECT_EQ(Embed(server.Address()).status, 0);
  HeldCall held(server.Address());
  server.Signal(SIGTERM);
  EXPECT_THAT(Run("while plume health --server " + server.Address() + "; do :; done").err,
              HasSubstr("not ready"));
  EXPECT_THAT(Embed(server.Address()).err, HasSubstr("shutting down"));
  EXPECT_EQ(held.Finish(), HeldCall::kSequences);
  const Process::Ended ended = server.Wait();
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.err, Not(HasSubstr("MKTVRQGW")));
}

TEST_F(Operating, ACallerThatDoesNotReadLosesItsPlaceOnlyWhenItIsNeeded) {
  Process& server = Serve("--max-calls 1 --stall-seconds 1");
  HeldCall slow(server.Address());
  absl::SleepFor(absl::Seconds(2));
  EXPECT_EQ(slow.Finish(), HeldCall::kSequences);

  HeldCall stuck(server.Address());
  EXPECT_EQ(Run("plume embed one.fa --server " + server.Address()).status, 0);
  EXPECT_EQ(stuck.Finish(), -1);

  HeldCall last(server.Address());
  server.Signal(SIGTERM);
  EXPECT_EQ(Run("while plume health --server " + server.Address() + "; do :; done").status, 0);
  EXPECT_EQ(server.Wait().status, 0);
}

TEST_F(Operating, ARequestWithoutTheTokenIsNotBuffered) {
  WriteFile(folder_ / "token", "s3cret");
  const auto peak_after = [&](size_t bytes) {
    Process& server = Serve("--token-file token");
    auto request = InferRequest("lincomb");
    request.add_raw_input_contents(std::string(bytes, 'A'));
    const Connection connection = Must(ConnectTo({server.Address()}));
    grpc::ClientContext tensor_call, protein_call;
    inference::ModelInferResponse response;
    EXPECT_EQ(inference::GRPCInferenceService::NewStub(connection.channel)
                  ->ModelInfer(&tensor_call, request, &response)
                  .error_code(),
              grpc::StatusCode::UNAUTHENTICATED);
    v1::EmbedRequest proteins;
    proteins.add_sequences(request.raw_input_contents(0));
    EXPECT_THAT(Client(connection).Call(protein_call, proteins, [](const Reply& /*reply*/) {}),
                FailsWith("needs its token"));
    server.Signal(SIGTERM);
    return server.Wait().peak_bytes;
  };
  const size_t idle = peak_after(1);
  EXPECT_LT(peak_after(100'000'000), idle + 50'000'000);
}

TEST_F(Operating, LoopbackIsNotSentToAProxy) {
  const std::string address = Serve("").Address();
  // The server itself plays the proxy, and is none.
  const std::string proxied = absl::StrCat("no_proxy= no_grpc_proxy= https_proxy=http://", address,
                                           " plume health --server ");
  EXPECT_EQ(Run(proxied + address).out, "ready\n");
  EXPECT_EQ(Run(proxied + absl::StrReplaceAll(address, {{"127.0.0.1", "localhost"}})).out,
            "ready\n");
}

TEST_F(Operating, CallLimitsHoldOnBothSidesAndTheClientAdapts) {
  const TestService service(
      {.models = {kTinyModel}, .call_limits = {.max_sequences = 2, .max_residues = 6}});
  EXPECT_THAT(service.Call(EmbedRequest(), {"MKT", "MKT"}), IsOk());
  EXPECT_THAT(service.Call(EmbedRequest(), {"MKT", "MKTV"}), FailsWith("--max-call-residues"));
  EXPECT_THAT(service.Call(EmbedRequest(), {"M", "K", "T"}), FailsWith("--max-call-sequences"));

  Run("plume embed many.fa -o out.npz --server " + Serve("--max-call-sequences 3").Address());
  EXPECT_TRUE(EqualsALocalRun("out.npz"));
}

TEST_F(Operating, ABadSettingOrAModelThatCannotComputeStopsTheStart) {
  EXPECT_THAT(Serve("", "PLUME_MAX_CALLS=many").Wait().err, HasSubstr("PLUME_MAX_CALLS=many"));
  EXPECT_THAT(Serve("--tls-cert one.fa").Wait().err, HasSubstr("--tls-key"));
  EXPECT_THAT(Serve("--tls-cert one.fa --tls-key one.fa").Wait().err, HasSubstr("not in PEM"));
  EXPECT_THAT(Serve("--token-file /dev/null").Wait().err, HasSubstr("one token"));
  Checkpoint broken;
  broken.tensors["esm.encoder.layer.0.output.dense.bias"].values[0] = NAN;
  EXPECT_THAT(Serve("", "MODEL=" + broken.Save()).Wait().err, HasSubstr("not finite"));
}

TEST(Exposure, IsWarnedOfBeyondLoopback) {
  for (const char* address : {"127.0.0.1:1", "localhost:1", "[::1]:1"}) {
    EXPECT_EQ(ExposureWarning({.listen = address}), "");
  }
  EXPECT_THAT(ExposureWarning({.listen = "0.0.0.0:1"}), HasSubstr("neither TLS nor a token"));
  EXPECT_THAT(ExposureWarning({.http = "0.0.0.0:1"}), HasSubstr("neither TLS nor a token"));
  EXPECT_EQ(ExposureWarning({.listen = "0.0.0.0:1", .security = {.tls_cert = "c"}}), "");
}

TEST_F(Operating, ATokenGuardsAllButHealth) {
  WriteFile(folder_ / "token", "s3cret\r\n");
  WriteFile(folder_ / "wrong", "s3creT");
  const std::string address = Serve("--token-file token").Address();
  EXPECT_EQ(Embed(address, "--token-file token").status, 0);
  EXPECT_THAT(Embed(address).err, HasSubstr("needs its token"));
  EXPECT_THAT(Embed(address, "--token-file wrong").err, HasSubstr("needs its token"));
  EXPECT_EQ(Run("plume health --server " + address).status, 0);
}

TEST_F(Operating, TlsAndMutualTls) {
  ASSERT_EQ(Run("for n in server client other; do openssl req -x509 -newkey ec -pkeyopt "
                "ec_paramgen_curve:P-256 -nodes -subj /CN=$n -addext subjectAltName=IP:127.0.0.1 "
                "-keyout $n.key -out $n.pem; done")
                .status,
            0);
  const std::string identity = "--tls-cert server.pem --tls-key server.key ";
  const std::string plain = Serve(identity).Address();
  EXPECT_EQ(Embed(plain, "--tls-ca server.pem").status, 0);
  EXPECT_EQ(Embed(plain + "," + Serve(identity).Address(), "--tls-ca server.pem").status, 0);
  EXPECT_EQ(Embed(plain).status, 1);
  EXPECT_EQ(Embed(plain, "--tls-ca other.pem").status, 1);

  const Process& mutual =
      Serve(identity + "--tls-client-ca client.pem --health-listen 127.0.0.1:0");
  const auto as = [&](const std::string& name) {
    return Embed(mutual.Address(), absl::StrCat("--tls-ca server.pem --tls-cert ", name,
                                                ".pem --tls-key ", name, ".key"));
  };
  EXPECT_EQ(as("client").status, 0);
  EXPECT_EQ(as("other").status, 1);
  EXPECT_EQ(Embed(mutual.Address(), "--tls-ca server.pem").status, 1);
  EXPECT_EQ(Run("plume health --server " + mutual.Address("Health")).status, 0);
  EXPECT_EQ(Embed(mutual.Address("Health")).status, 1);
}

TEST_F(Operating, AJobOutlivesOneOfThreeReplicas) {
  const std::string metrics = "--metrics-listen 127.0.0.1:0";
  const std::string all = absl::StrCat(Serve(metrics).Address(), ",", Serve(metrics).Address(), ",",
                                       Serve(metrics).Address());
  // Ten calls' worth, and then comments, so that none of it is left in the reader's buffer.
  std::string first;
  for (int i = 1; i <= 211; ++i)
    absl::StrAppend(&first, ">f", i, "\n", RandomProtein(200, 500 + i), i == 210 ? "-\n" : "\n");
  WriteFile(folder_ / "first.fa", first + std::string(100'000, ';') + "\n");
  Process job(folder_, "exec plume embed <(cat first.fa - many.fa) -o out.npz --server " + all);
  job.AwaitMessage("gaps dropped");
  // The rest comes only once this server is frozen, so it dies with calls that it has not answered.
  servers_[1].Signal(SIGSTOP);
  job.CloseInput();
  const absl::Time deadline = absl::Now() + absl::Seconds(50);
  while (UnreadBytesAt(servers_[1].Address()) < 1000 && absl::Now() < deadline)
    absl::SleepFor(absl::Milliseconds(5));
  EXPECT_GE(UnreadBytesAt(servers_[1].Address()), 1000);
  servers_[1].Signal(SIGKILL);
  EXPECT_EQ(job.Wait().status, 0);
  Run("cat first.fa many.fa >all.fa && mv all.fa many.fa");
  EXPECT_TRUE(EqualsALocalRun("out.npz"));
  for (const size_t survivor : {0, 2}) {
    EXPECT_THAT(Metrics(servers_[survivor]), HasSubstr(R"(code="OK",method="Embed")"));
  }
}

TEST_F(Operating, ReplicasWithDifferentWeightsAreRefused) {
  Checkpoint other;
  other.tensors["lm_head.bias"].values[0] += 1;
  const std::string both = Serve("").Address() + "," + Serve("", "MODEL=" + other.Save()).Address();
  EXPECT_THAT(Run("plume embed many.fa -o out.npz --server " + both).err,
              HasSubstr("different models"));
  EXPECT_FALSE(exists(folder_ / "out.npz"));
}

TEST_F(Operating, AKilledJobResumesWithoutRedoingItsRecords) {
  // Its input never ends, so it cannot finish first.
  Process job(folder_, "exec plume embed <(cat many.fa -) -m $TINY -o out.npz");
  job.AwaitMessage("read as X");
  EXPECT_THAT(Run("plume embed one.fa -m $TINY -o out.npz").err, HasSubstr("another plume"));
  job.Signal(SIGKILL);
  job.Wait();
  Run("truncate -s -5 out.npz.resume");

  const auto resume = [&](const std::string& flags) {
    return Run("plume embed -o out.npz --resume " + flags).err;
  };
  EXPECT_THAT(resume("many.fa -m $TINY --pooling cls"), HasSubstr("other options"));
  EXPECT_THAT(resume("many.fa -m " + Checkpoint().Save()), HasSubstr("another model"));
  EXPECT_THAT(resume("one.fa -m $TINY"), HasSubstr("record 1 of one.fa"));

  const Process& server = Serve("--metrics-listen 127.0.0.1:0");
  const std::string said = resume("many.fa --server " + server.Address());
  const int kept = std::stoi(said.substr(said.find("after ") + 6));
  EXPECT_GE(kept, 59);
  EXPECT_THAT(Metrics(server), HasSubstr(absl::StrCat("batch_sequences_sum ", 400 - kept, "\n")));
  EXPECT_THAT(FilesIn(folder_), ElementsAre("many.fa", "one.fa", "out.npz", "out.npz.json"));
  EXPECT_TRUE(EqualsALocalRun("out.npz"));
}

}  // namespace
}  // namespace plume
