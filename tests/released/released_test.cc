// Downloads facebook/esm2_t6_8M_UR50D (31 MB) unless it is cached.

#include <Eigen/Core>

#include "tests/support/each_instruction_set.h"
#include "tests/support/emulated_gpu.h"
#include "tests/support/service.h"

namespace plume {
namespace {

double Cosine(const std::vector<float>& a, const std::vector<float>& b) {
  const auto unit = [](const std::vector<float>& values) -> Eigen::VectorXd {
    return Eigen::VectorXf::Map(values.data(), values.size()).cast<double>().normalized();
  };
  return unit(a).dot(unit(b));
}

class Released : public EachInstructionSet {
 protected:
  TestService service_{{.models = {"facebook/esm2_t6_8M_UR50D"}}};
  Recorded recorded_{"esm2_8m_outputs"};
};

TEST_P(Released, UbiquitinMatchesTransformers) {
  ExpectSampledCase(service_, recorded_, "ubiquitin", v1::LONG_POLICY_UNSPECIFIED);
}

// Far positions show whether the stored rotary frequencies are used.
TEST_P(Released, ALongProteinMatchesTransformersWindowByWindow) {
  ExpectSampledCase(service_, recorded_, "window", v1::LONG_POLICY_WINDOW);
}

TEST_P(Released, BatchMatesChangeNoBit) {
  const std::string ubiquitin = recorded_.Text("ubiquitin/sequence");
  const auto replies =
      Must(service_.Call(ContactsRequest(), {RandomProtein(201, 1), ubiquitin, "MKT"}));
  EXPECT_EQ(Floats(replies[1], "contacts"),
            Floats(service_.One(ContactsRequest(), ubiquitin), "contacts"));
  EXPECT_EQ(replies[1].provenance->model().revision().size(), 40);
}

TEST_P(Released, Int8KeepsTheDocumentedCosineToTransformers) {
  const TestService service(
      {.models = {"facebook/esm2_t6_8M_UR50D"}, .precision = Precision::kInt8});
  for (const std::string name : {"ubiquitin", "window"}) {
    const std::vector<float> ours =
        Floats(service.One(EmbedRequest(), recorded_.Text(name + "/sequence")), "embeddings");
    const std::vector<float> theirs = recorded_.Values(name + "/mean");
    EXPECT_GT(Cosine(ours, theirs), 0.999) << name;
    EXPECT_GT(RelativeError(ours, theirs), kStateTolerance) << "it was computed in float32";
  }
}

PLUME_ON_EACH_INSTRUCTION_SET(Released);

TEST(ReleasedPolicies, FullAndTruncateMatchTransformers) {
  const TestService service({.models = {"facebook/esm2_t6_8M_UR50D"}});
  const Recorded recorded("esm2_8m_outputs");
  ExpectSampledCase(service, recorded, "full", v1::LONG_POLICY_FULL);
  ExpectSampledCase(service, recorded, "truncate", v1::LONG_POLICY_TRUNCATE);
}

TEST(ReleasedOnGpu, UbiquitinMatchesTransformers) {
  const EmulatedGpu gpu({{"EMULATED_MIB", "256"}, {"EMULATED_GPUS", "80"}});
  const TestService service(
      {.models = {"facebook/esm2_t6_8M_UR50D"}, .device = {Device::Kind::kCuda}});
  const Recorded recorded("esm2_8m_outputs");
  ExpectSampledCase(service, recorded, "ubiquitin", v1::LONG_POLICY_UNSPECIFIED,
                    kHalfStateTolerance, kHalfContactTolerance);
  const Reply mean = service.One(EmbedRequest(), recorded.Text("ubiquitin/sequence"));
  EXPECT_LT(1 - Cosine(Floats(mean, "embeddings"), recorded.Values("ubiquitin/mean")),
            kHalfMeanTolerance);
}

}  // namespace
}  // namespace plume
