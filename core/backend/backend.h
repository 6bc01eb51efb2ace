// The boundary to a device: load a model, submit batches to its workers, and be called back.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/batch.h"
#include "core/model/transformer.h"

namespace plume {

// A model's weights on a device, once for all of its workers. Only the back end that loaded it can
// look inside.
class Encoder {
 public:
  virtual ~Encoder() = default;
};

struct Batch {
  const Encoder* encoder = nullptr;
  // They ask only for what the model offers, and last until `done` is called.
  std::vector<const EncoderInput*> inputs;
  // Once this is true the back end may give up, with CANCELLED for every input.
  std::function<bool()> abandoned;
  // Is called once, on a thread of the back end, with a result for each input. It may submit more.
  // A result depends on neither the other inputs nor the worker, and is an error if not finite.
  // ABORTED and UNAVAILABLE are not the input's fault: the batch failed, or the whole device.
  std::function<void(EncoderResults)> done;
};

// What keeps a back end busy. All queues before it are sized from this.
struct Capacity {
  size_t workers = 1;
  size_t depth = 1;         // The batches that a worker should hold, with the one that it computes.
  size_t batch_tokens = 0;  // The most in a batch, unless it is a single sequence.

  size_t tokens_at_once() const { return workers * depth * batch_tokens; }
};

// Makes its workers when it is created. Thread-safe.
class Backend {
 public:
  // No batch may be in progress.
  virtual ~Backend() = default;

  virtual Capacity capacity() const = 0;

  // Such as "AVX2". With the precision, it decides the last bits of a result.
  virtual std::string instruction_set() const = 0;

  // Reads the weights. Nothing refers to `model` or its files afterwards.
  virtual absl::StatusOr<std::unique_ptr<Encoder>> Load(const Transformer& model) = 0;

  // Returns at once. A worker finishes its batches in order.
  virtual void Submit(size_t worker, Batch batch) = 0;
};

// Submits one batch, for a caller that has no scheduler. `inputs` must last until its results come.
std::future<EncoderResults> Compute(
    Backend& backend, size_t worker, const Encoder& encoder, std::span<const EncoderInput> inputs,
    std::function<bool()> abandoned = [] { return false; });

}  // namespace plume
