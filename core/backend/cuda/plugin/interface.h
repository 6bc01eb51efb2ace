// What Plume and its CUDA plug-in say to each other. The plug-in is built by nvcc alone, so both
// sides use nothing here but the standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/backend/encoder_input.h"
#include "core/model/layers.h"

namespace plume::cuda {

struct Outcome {
  enum Code : uint8_t {
    kOk,
    kCancelled,
    kUnsupported,  // The model's shape.
    kNoMemory,     // For the model and one window.
    kTooLong,      // One input, for the workspace.
    kFailed,
    kLost,  // Nothing will work on this GPU until the process ends.
  };

  Code code = kOk;
  std::string message;
};

struct HostNorm {
  std::span<const float> gamma;
  std::span<const float> beta;
  float epsilon = 0;
};

struct HostLinear {
  using UseRows = std::function<void(std::span<const float>)>;

  std::span<const float> bias;  // Empty for a layer that the model lacks.
  size_t inputs = 0;
  // Gives the weights, [outputs, inputs], some whole rows at a time. False if it cannot.
  std::function<bool(const UseRows&)> read;
};

struct HostModel : LayersOf<HostLinear, HostNorm> {
  int width = 0;
  int heads = 0;
  int window_tokens = 0;
  bool token_dropout = false;
  std::span<const float> token_embedding;
  std::span<const float> position_embedding;  // Or else the rotary frequencies.
  std::span<const float> rotary_frequencies;
  std::span<const float> contact_weights;  // Empty for no contact head.
  float contact_bias = 0;
};

// The members of an EncoderOutput, with their layouts. Top pairs come in no order.
enum class Part : uint8_t { kLayer, kSums, kLogits, kContacts, kClasses, kFeatures, kTopPairs };

// Where a part of an input's result is to go. kLayer is asked for once for each layer, in order.
using Place = std::function<void*(size_t input, Part part, size_t rows, size_t columns)>;

struct Request {
  std::span<const EncoderInput* const> inputs;
  Place place;
  std::function<bool()> stop;  // Is looked at before each layer.
};

// Must be destroyed before its GPU.
class Weights {
 public:
  virtual ~Weights() = default;
};

class Gpu {
 public:
  virtual ~Gpu() = default;

  // Also sizes the workspaces anew, from the memory that is left. Waits for running batches.
  virtual Outcome Load(const HostModel& model, std::unique_ptr<Weights>& loaded) = 0;

  // An outcome for each input. Blocks; each stream takes one call at a time.
  virtual std::vector<Outcome> Run(int stream, const Weights& weights, const Request& request) = 0;
};

struct GpuOptions {
  int ordinal = 0;
  int streams = 0;
  size_t batch_tokens = 0;
};

// Raise the first number with any change to what is above. The sizes catch some that forget to.
inline constexpr uint64_t kInterfaceVersion =
    uint64_t{1} << 32U | sizeof(HostModel) << 16U | sizeof(EncoderInput);

struct Plugin {
  uint64_t interface_version;
  int cuda_version;  // 12090 for 12.9
  Outcome (*open)(const GpuOptions& options, std::unique_ptr<Gpu>& opened);
};

}  // namespace plume::cuda

extern "C" __attribute__((visibility("default"))) const plume::cuda::Plugin plume_cuda_plugin;
