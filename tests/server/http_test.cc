// What is particular to HTTP, on real server processes. The tests of the calls run over it too.

#include <atomic>
#include <csignal>
#include <deque>
#include <future>

#include "absl/strings/str_cat.h"
#include "tests/support/http_client.h"
#include "tests/support/process.h"

namespace plume {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kOneProtein = R"({"sequences": ["MKT"]})";

MATCHER_P2(Answers, code, text, absl::StrCat("is ", code, " with '", text, "'")) {
  *result_listener << arg.head << arg.body.substr(0, 300);
  return arg.code == code && (arg.head + arg.body).find(text) != std::string::npos;
}

class Http : public InFolder {
 protected:
  Process& Serve(const std::string& flags) {
    Process& server =
        servers_.emplace_back(folder_,
                              "exec plume-server -m $TINY --threads 1 --listen 127.0.0.1:0 --http "
                              "127.0.0.1:0 --metrics-listen 127.0.0.1:0 " +
                                  flags);
    url_ = (flags.starts_with("--tls") ? "https://" : "http://") + server.Address("HTTP");
    return server;
  }

  HttpAnswer Ask(const std::string& path, const std::string& body = "",
                 const std::vector<std::string>& headers = {}) const {
    return Fetch({url_ + path, body, headers});
  }

  std::string Metrics() const {
    return Fetch({servers_.back().Address("Metrics") + "/metrics"}).body;
  }

  // A call of minutes. Its client leaves once `leave_` is set.
  void StartLongCall(HttpAsk ask = {}) {
    ask.url = url_ + "/v1/score-proteins";
    ask.body = R"({"sequences": ["MKT")";
    for (int i = 0; i < 500; ++i) absl::StrAppend(&ask.body, ",\"", RandomProtein(1000, i), "\"");
    ask.body += "]}";
    ask.give_up = [this] { return leave_.load(); };
    long_call_ = std::async(std::launch::async, [ask] { Fetch(ask); });
    AwaitMetric("plume_batch_residues_count", /*above=*/0);
  }

  void AwaitMetric(const std::string& name, int above) const {
    const auto value = [&] {
      const std::string all = Metrics();
      const size_t at = all.find("\n" + name + " ");
      return at == std::string::npos ? 0 : std::stoi(all.substr(at + name.size() + 2));
    };
    // There are no metrics if the server has died.
    while (value() <= above && !Metrics().empty())
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  std::deque<Process> servers_;
  std::string url_;
  std::atomic<bool> leave_ = false;
  std::future<void> long_call_;
};

TEST_F(Http, IsOffUnlessAskedForAndRefusesAPortThatIsTaken) {
  Process plain(folder_, "exec plume-server -m $TINY --listen 127.0.0.1:0");
  plain.Address();
  plain.Signal(SIGTERM);
  EXPECT_THAT(plain.Wait().err, testing::Not(HasSubstr("HTTP")));
  EXPECT_THAT(
      Run("plume-server -m $TINY --listen 127.0.0.1:0 --http " + Serve("").Address("HTTP")).err,
      HasSubstr("cannot listen"));
}

TEST_F(Http, AFullServerRefusesBothTransportsUntilTheCallerLeaves) {
  WriteFile(folder_ / "one.fa", ">a\nMKT\n");
  const std::string grpc =
      "plume embed one.fa --retry-seconds 0 --server " + Serve("--max-calls 1").Address();
  StartLongCall();
  EXPECT_THAT(Ask("/v1/embed", kOneProtein),
              AllOf(Answers(429, "Retry-After: 1"), Answers(429, "--max-calls")));
  EXPECT_THAT(Ask("/v1/embeddings", R"({"input": "MKT"})"), Answers(429, "RESOURCE_EXHAUSTED"));
  EXPECT_THAT(Run(grpc).err, HasSubstr("--max-calls"));
  EXPECT_THAT(Ask("/v2/health/ready"), Answers(200, "true"));

  leave_ = true;
  AwaitMetric(R"(plume_calls_total{code="CANCELLED",method="ScoreProteins"})", 0);
  EXPECT_THAT(Ask("/v1/embed", kOneProtein), Answers(200, R"("residues":"MKT")"));
  EXPECT_THAT(Metrics(),
              HasSubstr(R"(plume_calls_total{code="RESOURCE_EXHAUSTED",method="Embed"} 2)"));
}

TEST_F(Http, AServerThatStopsTurnsCallsAwayAndWaitsForThoseItHas) {
  Process& server = Serve("");
  StartLongCall();
  server.Signal(SIGTERM);
  while (Ask("/v2/health/ready").code == 200) continue;
  while (Ask("/v1/embed", kOneProtein).code == 200) continue;
  EXPECT_THAT(Ask("/v1/embed", kOneProtein),
              AllOf(Answers(503, "shutting down"), Answers(503, "Retry-After")));
  leave_ = true;
  EXPECT_EQ(server.Wait().status, 0);
}

TEST_F(Http, BadRequestsAreToldWhatIsWrong) {
  Serve("--max-message-mib 1 --max-call-sequences 2");
  const std::string infer = "/v2/models/lincomb/infer";
  const auto tensor = [](const std::string& fields) {
    return R"({"inputs": [{"name": "a", "datatype": "FP32", )" + fields + "}]}";
  };
  const std::string nested = std::string(5000, '[') + std::string(5000, ']');
  const std::tuple<std::string, std::string, int, const char*> cases[] = {
      {"/v1/embed", "MKT", 400, "INVALID_ARGUMENT"},
      {"/v1/embed", R"({"sequence": ["MKT"]})", 400, "sequence"},
      {"/v1/embed", R"({"sequences": ["MKT"], "pooling": "mean"})", 400, "mean"},
      {"/v1/embed", "{\"sequences\": [\"\xFF\"]}", 400, "UTF-8"},
      {"/v1/embed", R"({"sequences": ["M", "K", "T"]})", 413, "--max-call-sequences"},
      {"/v1/embed", std::string(1'100'000, ' '), 413, "--max-message-mib"},
      {"/v1/embed", std::string(20'000, '['), 413, "values"},
      {"/v1/embed", R"({"pooling": "none"})", 400, "pooling (POOLING_MEAN, "},
      {"/v1/embed?pooling=cls", kOneProtein, 400, "options go in the JSON"},
      {"/v1/embed", "", 405, "Allow: POST"},
      {"/v1/fold", kOneProtein, 404, "/openapi.json"},
      {"/v1/predict-contacts", R"({"sequences": [")" + RandomProtein(600, 1) + "\"]}", 413,
       "the reply would be over"},
      {"/v1/embeddings", R"({"input": [[1, 2]]})", 400, "check_embedding_ctx_length"},
      {"/v1/embeddings", R"({"input": ["MKT", "M*T"]})", 400, "input 1"},
      {"/v1/embeddings", R"({"input": "MKT", "dimensions": 8})", 400, "48"},
      {"/v1/embeddings", R"({"input": "MKT", "model": "ada"})", 404, "no model 'ada'"},
      {"/v1/embeddings", R"({"input": )" + nested + "}", 400, "as text"},
      {"/v1/embeddings", "[]", 400, "JSON object"},
      {infer, "{", 400, "not JSON"},
      {infer, tensor(R"("shape": [1.5], "data": [1])"), 400, "whole numbers"},
      {infer, tensor(R"("shape": [1], "data": ["1"])"), 400, "FP32 values"},
      {infer, tensor(R"("shape": [1], "data": )" + nested), 400, "FP32 values"},
      {infer, tensor(R"("shape": [1], "parameters": {"binary_data_size": 4})"), 400, "0 bytes"},
      {"/v2/models/none/infer", R"({"inputs": []})", 404, "no model 'none'"}};
  for (const auto& [path, body, code, text] : cases)
    EXPECT_THAT(Ask(path, body), Answers(code, text)) << path << " " << body.substr(0, 80);
  EXPECT_THAT(Ask("/v1/embed", std::string(1'100'000, ' '), {"Transfer-Encoding: chunked"}),
              Answers(413, "--max-message-mib"));
  EXPECT_THAT(Ask("/v1/embed", kOneProtein, {"Content-Encoding: gzip"}),
              Answers(400, "uncompressed"));
  EXPECT_THAT(Ask("/v1/embed", absl::StrCat("\xEF\xBB\xBF", kOneProtein)), Answers(200, "MKT"));
}

TEST_F(Http, ARequestThatNeverEndsLosesItsPlace) {
  Serve("--stall-seconds 1");
  EXPECT_THAT(Ask("/v1/embed", "{", {"Content-Length: 100"}), Answers(408, "not in time"));
}

TEST_F(Http, ATokenGuardsAllButHealthAndThePage) {
  WriteFile(folder_ / "token", "s3cret");
  const auto peak_after = [&](size_t bytes) {
    Process& server = Serve("--token-file token");
    Ask("/v1/embed", std::string(bytes, ' '), {"Expect:"});
    Ask("/nowhere", std::string(bytes, ' '), {"Expect:"});
    server.Signal(SIGTERM);
    return server.Wait().peak_bytes;
  };
  const size_t idle = peak_after(1);
  EXPECT_LT(peak_after(100'000'000), idle + 50'000'000);

  Serve("--token-file token");
  for (const char* path : {"/v1/embed", "/v1/embeddings", "/v2/models/lincomb/infer"}) {
    EXPECT_THAT(Ask(path, "{}", {"Authorization: Bearer s3creT"}),
                Answers(401, "WWW-Authenticate: Bearer"));
  }
  for (const char* path : {"/v1/models", "/v2", "/v2/models/lincomb"})
    EXPECT_THAT(Ask(path), Answers(401, "needs its token"));
  for (const char* path : {"/", "/openapi.json", "/v2/health/live"}) EXPECT_EQ(Ask(path).code, 200);
  EXPECT_THAT(Ask("/v1/embed", kOneProtein, {"Authorization: Bearer s3cret"}), Answers(200, "MKT"));
}

TEST_F(Http, TlsWithAChainAndMutualTls) {
  Succeed(R"(new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
             -nodes -subj /CN=$name -addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.pem "$@"; }
             new root && new middle -CA root.pem -CAkey root.key && new leaf -CA middle.pem -CAkey middle.key &&
             new client && new other && cat leaf.pem middle.pem >chain.pem)");
  const auto as = [&](const std::string& name) {
    return HttpAsk{url_ + "/v1/embed",
                   kOneProtein,
                   {},
                   folder_ / "root.pem",
                   name.empty() ? "" : folder_ / name};
  };
  const std::string identity = "--tls-cert chain.pem --tls-key leaf.key ";
  EXPECT_EQ(Fetch({"http://" + Serve(identity).Address("HTTP")}).code, 0);
  EXPECT_THAT(Fetch(as("")), Answers(200, "MKT"));

  Serve(identity + "--tls-client-ca client.pem");
  StartLongCall(as("client"));
  leave_ = true;
  AwaitMetric(R"(plume_calls_total{code="CANCELLED",method="ScoreProteins"})", 0);
  EXPECT_THAT(Fetch(as("client")), Answers(200, "MKT"));
  EXPECT_EQ(Fetch(as("other")).code, 0);
  EXPECT_EQ(Fetch(as("")).code, 0);
}

}  // namespace
}  // namespace plume
