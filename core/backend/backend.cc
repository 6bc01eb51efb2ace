#include "core/backend/backend.h"

#include <algorithm>
#include <utility>

namespace plume {

std::future<EncoderResults> Compute(Backend& backend, size_t worker, const Encoder& encoder,
                                    std::span<const EncoderInput> inputs,
                                    std::function<bool()> abandoned) {
  const auto promise = std::make_shared<std::promise<EncoderResults>>();
  Batch batch = {&encoder, std::vector<const EncoderInput*>(inputs.size()), std::move(abandoned),
                 [promise](EncoderResults results) { promise->set_value(std::move(results)); }};
  std::ranges::transform(inputs, batch.inputs.begin(), [](const auto& input) { return &input; });
  std::future<EncoderResults> results = promise->get_future();
  backend.Submit(worker, std::move(batch));
  return results;
}

}  // namespace plume
