#include "core/backend/cpu/contact_accumulator.h"
#include "core/backend/cpu/cpu_backend.h"
#include "core/backend/cuda/cuda_backend.h"
#include "core/contacts/attention_contact_prediction.h"
#include "core/sequences/protein.h"
#include "tests/support/checkpoint.h"
#include "tests/support/each_instruction_set.h"
#include "tests/support/emulated_gpu.h"

namespace plume {
namespace {

EncoderInput Everything(const std::string& sequence) {
  return {.tokens = WithEnds(Must(ParseProtein(sequence, 2000)).residues),
          .layers = {0, 1, 2, 3},
          .logits = true,
          .contacts = true};
}

std::span<const float> Rows(const Matrix& matrix, size_t margin) {
  return {matrix.data() + margin * matrix.cols(), (matrix.rows() - 2 * margin) * matrix.cols()};
}

constexpr const char* kGpu = "EmulatedGpu";

// On each of the CPU's instruction sets, and on the GPU.
class TinyEncoder : public EachInstructionSet {
 protected:
  void SetUp() override {
    if (!on_gpu_) EachInstructionSet::SetUp();
  }

  EncoderResults RunTiny(const std::vector<EncoderInput>& inputs, size_t threads = 2,
                         int layers_before_stop = 100) const {
    const std::unique_ptr<Backend> backend = on_gpu_
                                                 ? Must(CreateCudaBackend({.batch_tokens = 1024}))
                                                 : Must(CpuBackend::Create({.threads = threads}));
    return RunBatch(*backend, Must(LoadFolder(kTinyModel)), inputs, layers_before_stop);
  }

  const EmulatedGpu gpu_;
  const bool on_gpu_ = GetParam() == kGpu;
  const double state_tolerance_ = on_gpu_ ? kHalfStateTolerance : kStateTolerance;
  const double contact_tolerance_ = on_gpu_ ? kHalfContactTolerance : kContactTolerance;
};

TEST_P(TinyEncoder, MatchesTransformersAtEveryLayer) {
  const Recorded recorded("tiny_outputs");
  const std::vector<std::string> names = {"single", "masked", "ubiquitin", "rare"};
  std::vector<EncoderInput> inputs(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    inputs[i] = Everything(recorded.Text(names[i] + "/sequence"));
  }
  const EncoderResults results = RunTiny(inputs);
  for (size_t i = 0; i < names.size(); ++i) {
    SCOPED_TRACE(names[i]);
    const EncoderOutput output = Must(results[i]);
    const std::vector<float> layers = recorded.Values(names[i] + "/layers");
    const size_t size = layers.size() / (kTinyLayers + 1);
    for (size_t n = 0; n <= kTinyLayers; ++n) {
      EXPECT_LT(RelativeError(Values(output.layers[n]), {&layers[n * size], size}),
                state_tolerance_)
          << "layer " << n;
    }
    EXPECT_LT(RelativeError(Rows(output.logits, 1), recorded.Values(names[i] + "/logits")),
              state_tolerance_);
    EXPECT_LT(LargestDifference(Rows(output.contacts, 0), recorded.Values(names[i] + "/contacts")),
              contact_tolerance_);
    EXPECT_TRUE(output.contacts == output.contacts.transpose());
  }
}

TEST_P(TinyEncoder, GivesTheSameBitsAloneOrInABatchWithAnyThreads) {
  const std::vector<EncoderInput> inputs = {
      Everything(std::string(255, 'A')), Everything(std::string(310, 'Y')), Everything("AAAAA"),
      Everything("KA<mask>ISQ"), Everything(RandomProtein(191, 1))};
  for (const size_t threads : {1, 2, 7}) {
    const EncoderResults together = RunTiny(inputs, threads);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const EncoderOutput alone = Must(RunTiny({inputs[i]}, 3)[0]);
      EXPECT_TRUE(together[i]->layers == alone.layers);
      EXPECT_TRUE(together[i]->logits == alone.logits);
      EXPECT_TRUE(together[i]->contacts == alone.contacts);
    }
  }
}

TEST_P(TinyEncoder, AnOutputDoesNotDependOnWhatElseIsAskedFor) {
  const EncoderInput all = Everything(RandomProtein(90, 2));
  const EncoderOutput expected = Must(RunTiny({all})[0]);
  const std::vector<EncoderInput> parts = {{.tokens = all.tokens, .layers = {2, 0}},
                                           {.tokens = all.tokens, .logits = true},
                                           {.tokens = all.tokens, .contacts = true}};
  const EncoderResults alone = {RunTiny({parts[0]})[0], RunTiny({parts[1]})[0],
                                RunTiny({parts[2]})[0]};
  for (const EncoderResults& results : {alone, RunTiny(parts)}) {
    EXPECT_TRUE(results[0]->layers == std::vector({expected.layers[2], expected.layers[0]}));
    EXPECT_TRUE(results[1]->logits == expected.logits);
    EXPECT_TRUE(results[2]->contacts == expected.contacts);
  }
}

TEST_P(TinyEncoder, ASingleTokensLogitsAreItsRowOfAllLogits) {
  const EncoderInput whole = Everything(RandomProtein(90, 1));
  const EncoderInput single = {.tokens = whole.tokens, .logits = true, .only_token = 70};
  const EncoderResults mixed = RunTiny({single, whole});
  EXPECT_TRUE(Must(mixed[0]).logits == Must(mixed[1]).logits.row(70));
  EXPECT_TRUE(Must(RunTiny({single, single})[1]).logits == Must(mixed[0]).logits);
}

TEST_P(TinyEncoder, ReturnsOnlyTheReductionsThatAreAskedFor) {
  const EncoderInput whole = Everything(RandomProtein(90, 1));
  EncoderInput reduced = {.tokens = whole.tokens,
                          .layers = {3, 1},
                          .token_weights = std::vector<double>(92),
                          .top_pairs = PairChoice{1, 6}};
  reduced.token_weights[5] = 2;
  reduced.token_weights[90] = -1;
  const EncoderResults results = RunTiny({whole, reduced});
  const EncoderOutput all = Must(results[0]);
  const EncoderOutput few = Must(results[1]);
  EXPECT_TRUE(few.layers.empty() && few.contacts.size() == 0 && few.logits.size() == 0);
  for (const size_t slot : {0, 1}) {
    const Eigen::MatrixXd rows = all.layers[reduced.layers[slot]].cast<double>();
    EXPECT_TRUE(few.sums.col(slot).transpose() == 2 * rows.row(4) - rows.row(89));
  }
  const Matrix far_apart = all.contacts.topRightCorner(84, 84).triangularView<Eigen::Upper>();
  int32_t i = 0, j = 0;
  const float strongest = far_apart.maxCoeff(&i, &j);
  EXPECT_THAT(few.top_pairs, testing::ElementsAre(testing::FieldsAre(i, j + 6, strongest)));
}

TEST_P(TinyEncoder, StopsBetweenLayersAndRunsNoneThatIsNotNeeded) {
  EncoderInput input = Everything("MKT");
  EXPECT_TRUE(absl::IsCancelled(RunTiny({input}, 1, /*layers_before_stop=*/2)[0].status()));
  input = {.tokens = input.tokens, .layers = {2}};
  EXPECT_THAT(RunTiny({input}, 1, /*layers_before_stop=*/2)[0], IsOk());
}

PLUME_ON_EACH_INSTRUCTION_SET(TinyEncoder);
INSTANTIATE_TEST_SUITE_P(Cuda, TinyEncoder, testing::Values(kGpu), AsTestName);

class Accumulator : public EachInstructionSet {};

// The running sums of the forward pass against the library call on whole maps.
TEST_P(Accumulator, AccumulatedContactsEqualTheLibraryCall) {
  constexpr size_t kTokens = 70;
  const std::vector<float> weights = {3, -2};
  const std::vector<Matrix> keys = {3 * Matrix::Random(kTokens, 8), 3 * Matrix::Random(kTokens, 8)};
  const Matrix queries = 2 * Matrix::Random(kTokens, 8);
  ContactAccumulator accumulator(kTokens);
  accumulator.BeginLayer(weights);
  Matrix maps(2 * kTokens, kTokens);
  Matrix unused(kTokens, 8);
  for (size_t head = 0; head < 2; ++head) {
    const Matrix numerators = (queries * keys[head].transpose() / std::sqrt(8.0F)).array().exp();
    maps.middleRows(head * kTokens, kTokens) =
        numerators.array().colwise() / numerators.rowwise().sum().array();
    for (size_t block = 0; block < 2; ++block) {
      const MapSums sums = accumulator.SumsFor(head, block);
      const size_t first = block * kQueryBlock;
      const size_t count = std::min(kQueryBlock, kTokens - first);
      AttendBlock({View(queries).Rows(first, count), View(keys[head]), View(queries)}, first,
                  View(unused), &sums);
    }
  }
  accumulator.EndLayer();

  std::vector<int64_t> tokens(kTokens, 5);
  tokens.front() = kClsToken;
  tokens.back() = kEosToken;
  const std::vector<uint8_t> present(kTokens, 1);
  const auto whole =
      Must(AttentionContactPrediction<float>({{maps.data(), {1, 1, 2, kTokens, kTokens}},
                                              {tokens.data(), {1, kTokens}},
                                              {present.data(), {1, kTokens}},
                                              {weights.data(), {2}},
                                              -0.5}));
  const Matrix expected = Matrix::Map(whole.probabilities.values.data(), kTokens, kTokens)
                              .block(1, 1, kTokens - 2, kTokens - 2);
  ThreadPool pool(2);
  EXPECT_LT(LargestDifference(Rows(accumulator.Probabilities(-0.5, pool), 0), Rows(expected, 0)),
            1e-5);
}

PLUME_ON_EACH_INSTRUCTION_SET(Accumulator);

}  // namespace
}  // namespace plume
