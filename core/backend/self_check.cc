#include "core/backend/self_check.h"

#include <algorithm>
#include <random>

#include "core/base/status.h"
#include "core/sequences/protein.h"

namespace plume {
namespace {

constexpr size_t kBlocks = 2;
constexpr double kMostRelativeError = 0.01;
constexpr double kMostProbabilityError = 0.02;

// Every attention head gets a contact weight, which those of the first blocks seldom have.
Transformer FirstBlocks(Transformer model) {
  model.info.layers = std::min(model.info.layers, kBlocks);
  model.blocks.resize(model.info.layers);
  model.info.contacts = absl::OkStatus();
  model.contact_head = {.bias = -0.5};
  for (size_t i = 0; i < model.info.layers * model.info.heads; ++i) {
    model.contact_head.weights.push_back(i % 2 == 0 ? 2 : -1);
  }
  return model;
}

// The longest spans several tiles of queries and of keys.
std::vector<EncoderInput> Probes(const ModelInfo& model) {
  constexpr Token kFirstAminoAcid = 4;
  std::minstd_rand random;
  std::vector<EncoderInput> inputs;
  for (const size_t length : {1, 23, 139}) {
    std::vector<Token> residues(std::min(length, model.window_residues));
    for (Token& residue : residues) residue = kFirstAminoAcid + random() % kAminoAcids.size();
    inputs.push_back({.tokens = WithEnds(residues),
                      .layers = {1, model.layers},
                      .logits = model.logits.ok(),
                      .contacts = true,
                      .classes = model.classifier.ok(),
                      .top_pairs = PairChoice{20, 3}});
  }
  inputs[1].token_weights.assign(inputs[1].tokens.size(), 1);
  inputs[1].feature_pairs = {{0, 1}, {1, 3}};
  inputs[1].contacts = false;
  inputs[1].top_pairs.reset();
  return inputs;
}

Eigen::VectorXf Probabilities(const std::vector<Contact>& pairs) {
  Eigen::VectorXf values(pairs.size());
  std::ranges::transform(pairs, values.begin(), &Contact::probability);
  return values;
}

absl::Status Compare(const EncoderOutput& actual, const EncoderOutput& expected) {
  absl::Status status;
  const auto check = [&](const char* what, double error, double most) {
    if (error <= most) return;
    status.Update(absl::InternalError(absl::StrCat("its ", what, " differ from the CPU's by ",
                                                   error, ", over the limit of ", most)));
  };
  const auto relative = [&](const char* what, const auto& a, const auto& b) {
    check(what, (a - b).norm() / std::max<double>(b.norm(), 1), kMostRelativeError);
  };
  const auto absolute = [&](const char* what, const auto& a, const auto& b) {
    if (b.size() > 0) check(what, (a - b).cwiseAbs().maxCoeff(), kMostProbabilityError);
  };
  for (size_t i = 0; i < expected.layers.size(); ++i) {
    relative("states", actual.layers[i], expected.layers[i]);
  }
  relative("pooled states", actual.sums, expected.sums);
  relative("logits", actual.logits, expected.logits);
  relative("classes", actual.classes, expected.classes);
  absolute("contacts", actual.contacts, expected.contacts);
  absolute("contact features", actual.features, expected.features);
  absolute("strongest pairs", Probabilities(actual.top_pairs), Probabilities(expected.top_pairs));
  return status;
}

}  // namespace

absl::Status SelfCheck(Backend& checked, Backend& reference, const Transformer& model) {
  const Transformer first_blocks = FirstBlocks(model);
  const std::vector<EncoderInput> inputs = Probes(first_blocks.info);
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Encoder> encoder, checked.Load(first_blocks));
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Encoder> trusted, reference.Load(first_blocks));
  const EncoderResults expected = Compute(reference, 0, *trusted, inputs).get();
  for (size_t worker = 0; worker < checked.capacity().workers; ++worker) {
    const EncoderResults actual = Compute(checked, worker, *encoder, inputs).get();
    for (size_t i = 0; i < inputs.size(); ++i) {
      PLUME_RETURN_IF_ERROR(expected[i].status());
      const absl::Status status =
          actual[i].ok() ? Compare(*actual[i], *expected[i]) : actual[i].status();
      PLUME_RETURN_IF_ERROR(Concerning({"device"}, At("the GPU failed its self-check", status)));
    }
  }
  return absl::OkStatus();
}

}  // namespace plume
