#include <grpcpp/generic/generic_stub.h>

#include <Eigen/Core>
#include <future>

#include "client/rpc/local_service.h"
#include "proto/api.h"
#include "tests/support/checkpoint.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Service, LongProteinsMatchTransformersUnderEachPolicy) {
  const TestService service;
  const Recorded recorded("tiny_outputs");
  ExpectSampledCase(service, recorded, "window", v1::LONG_POLICY_UNSPECIFIED);
  ExpectSampledCase(service, recorded, "full", v1::LONG_POLICY_FULL);
  ExpectSampledCase(service, recorded, "truncate", v1::LONG_POLICY_TRUNCATE);
}

TEST(Service, SaysWhatItDidWithALongProtein) {
  const TestService service;
  const auto call = [&](const std::string& policy, size_t length) {
    return service.One(EmbedRequest("pooling: POOLING_NONE long_policy: LONG_POLICY_" + policy),
                       RandomProtein(length, 1));
  };
  const Reply windowed = call("WINDOW", 1023);
  EXPECT_TRUE(windowed.result.windowed());
  EXPECT_EQ(windowed.result.notices(0).kind(), v1::NOTICE_KIND_WINDOWED);
  EXPECT_THAT(ShapeOf(windowed, "embeddings"), ElementsAre(1023, kTinyWidth));

  const Reply cut = call("TRUNCATE", 1100);
  EXPECT_TRUE(cut.result.truncated());
  EXPECT_EQ(cut.result.input_length(), 1100);
  EXPECT_EQ(Floats(cut, "embeddings"), Floats(call("REFUSE", 1022), "embeddings"));

  EXPECT_THAT(call("REFUSE", 1023).result.error().message(), HasSubstr("1023 residues"));
  EXPECT_FALSE(call("WINDOW", 1022).result.windowed());
  EXPECT_FALSE(call("TRUNCATE", 1022).result.truncated());
}

TEST(Service, ShapesFollowPoolingAndLayers) {
  const TestService service;
  const Reply rows = service.One(EmbedRequest("pooling: POOLING_NONE layers: [-1, 0]"), "AAAAA");
  EXPECT_THAT(ShapeOf(rows, "embeddings"), ElementsAre(2, 5, kTinyWidth));
  EXPECT_THAT(rows.provenance->layers(), ElementsAre(3, 0));

  const Reply mean = service.One(EmbedRequest(), "AAAAA");
  EXPECT_THAT(ShapeOf(mean, "embeddings"), ElementsAre(kTinyWidth));
  const Eigen::VectorXf expected =
      Eigen::MatrixXf::Map(Floats(rows, "embeddings").data(), kTinyWidth, 5).rowwise().mean();
  EXPECT_LT(RelativeError(Floats(mean, "embeddings"), {expected.data(), kTinyWidth}), 1e-6);

  const Reply logits = service.One(EmbedRequest("logits: true omit_embeddings: true"), "AAAAA");
  ASSERT_EQ(logits.result.tensors_size(), 1);
  EXPECT_THAT(ShapeOf(logits, "logits"), ElementsAre(5, 33));
  EXPECT_EQ(logits.result.tensors(0).column_labels(20), "M");
}

TEST(Service, Float16IsTheRoundedResultOrAnError) {
  const auto halves = EmbedRequest("data_type: DATA_TYPE_FLOAT16");
  const TestService service;
  const std::vector<float> floats = Floats(service.One(EmbedRequest(), "MKT"), "embeddings");
  EXPECT_EQ(FromBytes<Eigen::half>(service.One(halves, "MKT").result.tensors(0).data()),
            std::vector<Eigen::half>(floats.begin(), floats.end()));

  Checkpoint large;
  large.tensors["esm.encoder.emb_layer_norm_after.bias"].values[0] = 1e5;
  EXPECT_THAT(TestService({.models = {large.Save()}}).One(halves, "MKT").result.error().message(),
              HasSubstr("float16"));
}

TEST(Service, TopPairsAreTheStrongestOfTheDenseMap) {
  const TestService service;
  constexpr size_t kLength = 53;
  const std::string protein = RandomProtein(kLength, 2);
  const Reply reply =
      service.One(ContactsRequest("dense: true top { length_divisor: 5 }"), protein);
  const std::vector<float> dense = Floats(reply, "contacts");
  std::vector<float> far_apart;
  for (size_t i = 0; i < kLength; ++i) {
    for (size_t j = i + 6; j < kLength; ++j) far_apart.push_back(dense[i * kLength + j]);
  }
  std::ranges::sort(far_apart, std::greater());
  far_apart.resize(10);
  EXPECT_EQ(Floats(reply, "probabilities"), far_apart);
  const auto pairs = ValuesOf<int32_t>(*Must(reply.Find("pairs")));
  for (size_t n = 0; n < 10; ++n) {
    EXPECT_EQ(dense[(pairs[2 * n] - 1) * kLength + pairs[2 * n + 1] - 1], far_apart[n]);
  }

  const auto count = [&](const std::string& top, const std::string& sequence) {
    return ShapeOf(service.One(ContactsRequest("top {" + top + "}"), sequence), "pairs")[0];
  };
  EXPECT_EQ(count("", protein), kLength);
  EXPECT_EQ(count("count: 7", protein), 7);
  EXPECT_EQ(count("count: 4000000000 min_separation: 0", "MKT"), 6);
  EXPECT_EQ(count("", "MKT"), 0);
}

TEST(Service, ABadSequenceFailsOnlyItself) {
  const TestService service;
  std::vector<std::string> sequences = {"MKT", "MK*T", std::string(70'000, 'A')};
  sequences.resize(2000);
  sequences.emplace_back("mkt*");
  const auto replies = Must(service.Call(EmbedRequest(), sequences));
  EXPECT_EQ(replies[1].result.error().code(), grpc::StatusCode::INVALID_ARGUMENT);
  EXPECT_THAT(replies[1].result.error().message(), HasSubstr("position 3"));
  EXPECT_THAT(replies[2].result.error().message(), HasSubstr("limit of 65536"));
  EXPECT_THAT(replies[3].result.error().message(), HasSubstr("no residues"));
  EXPECT_EQ(Floats(replies.back(), "embeddings"), Floats(replies[0], "embeddings"));
  EXPECT_THAT(Must(service.Call(EmbedRequest(), {})), testing::IsEmpty());
}

TEST(Service, BadOptionsFailTheCall) {
  const TestService service;
  const std::pair<const char*, const char*> cases[] = {
      {"layers: 4", "0 to 3"},         {"layers: -5", "no layer -5"},
      {"layers: [3, -1]", "twice"},    {"omit_embeddings: true", "needs logits"},
      {"pooling: 9", "pooling 9"},     {"long_policy: 9", "long_policy 9"},
      {"data_type: 3", "data_type 3"}, {"model: 'tests/data'", "it has tests/data/tiny"}};
  for (const auto& [fields, message] : cases) {
    EXPECT_THAT(service.Call(EmbedRequest(fields), {"MKT"}), FailsWith(message));
  }
  EXPECT_THAT(service.Call(ContactsRequest("top { count: 0 }"), {"MKT"}), FailsWith("at least 1"));
}

TEST(Service, TheResultLimitHoldsOnBothSidesAndPointsToTop) {
  const TestService service({.models = {kTinyModel}, .limits = {.max_result_mib = 4}});
  EXPECT_FALSE(service.One(ContactsRequest(), RandomProtein(1024, 1)).result.has_error());
  const std::string longer = RandomProtein(1025, 1);
  EXPECT_THAT(service.One(ContactsRequest(), longer).result.error().message(), HasSubstr("--top"));
  EXPECT_FALSE(service.One(ContactsRequest("top {}"), longer).result.has_error());
  EXPECT_TRUE(service.One(ContactsRequest("top {} long_policy: LONG_POLICY_FULL"), longer)
                  .result.has_error());
}

TEST(Service, ListsItsModelsAndRefusesWhatOneLacks) {
  Checkpoint headless;
  headless.Remove("contact_head");
  const std::string name = headless.Save();
  const TestService service({.models = {kTinyModel, name}});
  const auto models = Must(service.client().ListModels()).models();
  ASSERT_EQ(models.size(), 2);
  EXPECT_EQ(models[0].width(), kTinyWidth);
  EXPECT_THAT(models[0].capabilities(), testing::Contains(v1::CAPABILITY_CONTACTS));
  EXPECT_THAT(models[1].capabilities(),
              ElementsAre(v1::CAPABILITY_EMBEDDINGS, v1::CAPABILITY_LOGITS));

  const std::string choice = "model: '" + name + "'";
  EXPECT_THAT(service.Call(ContactsRequest(choice), {"MKT"}), FailsWith("no fitted contact head"));
  EXPECT_EQ(service.One(EmbedRequest(choice), "MKT").provenance->model().name(), name);
}

TEST(Service, LargeResultsReachADefaultClientWithTheSameBitsAsInProcess) {
  const LocalService local(
      Must(Engine::Start({.models = {kTinyModel}, .threads = 1, .batch_tokens = 1}, {})));
  const TestService remote(
      {.models = {kTinyModel}, .threads = 3, .workers = 2, .batch_tokens = 5000});
  const std::vector<std::string> batch = {"MKT", RandomProtein(6000, 1), RandomProtein(300, 2)};
  const auto expect_same = [&](const auto& request, const std::string& large_tensor) {
    const auto replies = Must(remote.Call(request, batch));
    EXPECT_GT(Must(replies[1].Find(large_tensor))->data().size(), 4 << 20);
    for (size_t i = 0; i < batch.size(); ++i) {
      auto single = request;
      single.add_sequences(batch[i]);
      v1::Result alone;
      ASSERT_THAT(local.Call(single, [&](Reply reply) { alone = std::move(reply.result); },
                             IgnoreProgress, {}),
                  IsOk());
      alone.set_index(i);
      EXPECT_TRUE(replies[i].result.SerializeAsString() == alone.SerializeAsString());
    }
  };
  expect_same(EmbedRequest("pooling: POOLING_NONE layers: [0, 1, 2, 3] logits: true"),
              "embeddings");
  expect_same(ContactsRequest("top { count: 600000 }"), "pairs");
}

TEST(Service, ConcurrentCallsGetTheirOwnResults) {
  const TestService service;
  const auto embed = [&](unsigned seed) {
    return Floats(service.One(EmbedRequest(), RandomProtein(20 + 13 * seed, seed)), "embeddings");
  };
  std::vector<std::future<std::vector<float>>> calls(16);
  for (unsigned seed = 0; seed < 16; ++seed)
    calls[seed] = std::async(std::launch::async, embed, seed);
  for (unsigned seed = 0; seed < 16; ++seed) EXPECT_EQ(calls[seed].get(), embed(seed));
}

// Its replies are far more than gRPC buffers, so it cannot end before the test lets it.
v1::PredictContactsRequest EndlessRequest() {
  v1::PredictContactsRequest request;
  for (int i = 0; i < 2000; ++i) request.add_sequences(RandomProtein(1000, i));
  return request;
}

// With room for one call, the next is admitted only once the server has let go of the last.
void ExpectToWorkOn(const TestService& service) {
  absl::StatusOr<std::vector<Reply>> next;
  do {
    next = service.Call(EmbedRequest(), {"MKT"});
  } while (absl::IsResourceExhausted(next.status()));
  EXPECT_EQ(Must(next).at(0).result.residues(), "MKT");
}

TEST(Service, LetsGoOfACallThatIsCancelled) {
  const TestService service({.models = {kTinyModel}, .admission = {.max_calls = 1}});
  grpc::ClientContext context;
  EXPECT_TRUE(absl::IsCancelled(service.client().Call(context, EndlessRequest(),
                                                      [&](const Reply&) { context.TryCancel(); })));
  ExpectToWorkOn(service);
}

TEST(Service, LetsGoOfACallAtItsDeadlineThoughItsCallerHasStoppedReading) {
  const TestService service({.models = {kTinyModel}, .admission = {.max_calls = 1}});
  const v1::PredictContactsRequest request = EndlessRequest();
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(2));
  const auto wait_for_the_server = [&](const Reply& reply) {
    if (reply.result.index() > 0) return;
    ExpectToWorkOn(service);
  };
  EXPECT_TRUE(
      absl::IsDeadlineExceeded(service.client().Call(context, request, wait_for_the_server)));
  ExpectToWorkOn(service);
}

TEST(Api, EveryStreamedResponseIsAPartOfAnyResponse) {
  for (int m = 0; m < PlumeApi().method_count(); ++m) {
    const auto& method = *PlumeApi().method(m);
    EXPECT_EQ(method.server_streaming(), method.name() != "ListModels");
    for (int f = 0; method.server_streaming() && f < method.output_type()->field_count(); ++f) {
      const auto& field = *method.output_type()->field(f);
      const auto* shared = AnyResponse::descriptor()->FindFieldByNumber(field.number());
      ASSERT_NE(shared, nullptr) << field.full_name();
      EXPECT_TRUE(shared->name() == field.name() && shared->type() == field.type() &&
                  shared->message_type() == field.message_type())
          << field.full_name();
    }
  }
}

// One message each way as raw bytes, since the library has no headers for these two services.
std::string RawCall(const TestService& service, const std::string& method,
                    const std::string& bytes) {
  const grpc::Slice slice(bytes);
  const grpc::ByteBuffer request(&slice, 1);
  grpc::ByteBuffer response;
  grpc::ClientContext context;
  std::promise<grpc::Status> status;
  grpc::GenericStub(service.channel())
      .UnaryCall(&context, method, {}, &request, &response,
                 [&](const grpc::Status& ended) { status.set_value(ended); });
  EXPECT_EQ(status.get_future().get().error_code(), grpc::StatusCode::OK);
  grpc::Slice whole;
  EXPECT_TRUE(response.DumpToSingleSlice(&whole).ok());
  return {whole.begin(), whole.end()};
}

TEST(Server, HasStandardHealthAndReflection) {
  const TestService service;
  const std::string serving = "\x08\x01";
  EXPECT_EQ(RawCall(service, "/grpc.health.v1.Health/Check", ""), serving);
  EXPECT_EQ(RawCall(service, "/grpc.health.v1.Health/Check", "\x0a\x15plume.v1.PlumeService"),
            serving);
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(
      RawCall(service, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", list_services),
      HasSubstr("plume.v1.PlumeService"));
  EXPECT_EQ(
      RawCall(service, "/grpc.health.v1.Health/Check", "\x0a\x1einference.GRPCInferenceService"),
      serving);
  const std::string describe_health = "\x22\x15grpc.health.v1.Health";
  EXPECT_THAT(RawCall(service, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                      describe_health),
              HasSubstr("HealthCheckResponse"));
}

TEST(Server, RefusesAnAddressThatIsTakenOrMalformed) {
  const TestService first;
  for (const std::string& address : {first.server().addresses().service, std::string("127.0.0.1"),
                                     std::string("127.0.0.1:70000")}) {
    EXPECT_THAT(Server::Start({{.models = {kTinyModel}}, address}), FailsWith("cannot listen"));
  }
}

}  // namespace
}  // namespace plume
