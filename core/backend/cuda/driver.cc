#include "core/backend/cuda/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr int kOldestCapability = 80;
constexpr int kOldestCuda = 12000;

template <typename... Parts>
absl::Status Unusable(const Parts&... parts) {
  return Concerning({"device"}, absl::FailedPreconditionError(absl::StrCat(parts...)));
}

// The functions and numbers are those of cuda.h, where each gives 0 for success.
class Driver {
 public:
  explicit Driver(void* library) : library_(library) {}

  template <typename... Arguments>
  absl::Status Call(const char* name, Arguments... arguments) const {
    const int error = Find<Arguments...>(name)(arguments...);
    if (error == 0) return absl::OkStatus();
    const char* text = nullptr;
    Find<int, const char**>("cuGetErrorString")(error, &text);
    return Unusable("the NVIDIA driver offers no GPU: ", text != nullptr ? text : "", " (error ",
                    error, "); check nvidia-smi and CUDA_VISIBLE_DEVICES, or choose cpu");
  }

  absl::StatusOr<GpuCard> Describe(int ordinal) const {
    constexpr int kMajor = 75;
    constexpr int kMinor = 76;
    int device = 0;
    int major = 0;
    int minor = 0;
    std::array<char, 256> name = {};
    PLUME_RETURN_IF_ERROR(Call("cuDeviceGet", &device, ordinal));
    PLUME_RETURN_IF_ERROR(Call("cuDeviceGetName", name.data(), int{name.size() - 1}, device));
    PLUME_RETURN_IF_ERROR(Call("cuDeviceGetAttribute", &major, kMajor, device));
    PLUME_RETURN_IF_ERROR(Call("cuDeviceGetAttribute", &minor, kMinor, device));
    return GpuCard{ordinal, name.data(), 10 * major + minor};
  }

 private:
  template <typename... Arguments>
  int (*Find(const char* name) const)(Arguments...) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  }

  void* library_;
};

absl::StatusOr<UsableGpus> AllGpus() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    return Unusable(
        "there is no NVIDIA driver (libcuda.so.1); install one, start the container with its GPUs, "
        "or choose cpu");
  }
  const Driver driver(library);
  UsableGpus gpus;
  int count = 0;
  PLUME_RETURN_IF_ERROR(driver.Call("cuInit", 0U));
  PLUME_RETURN_IF_ERROR(driver.Call("cuDriverGetVersion", &gpus.cuda_version));
  PLUME_RETURN_IF_ERROR(driver.Call("cuDeviceGetCount", &count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    PLUME_ASSIGN_OR_RETURN(gpus.cards.emplace_back(), driver.Describe(ordinal));
  }
  if (count == 0) return Unusable("the NVIDIA driver offers no GPU; choose cpu");
  return gpus;
}

absl::Status CheckCard(const GpuCard& card, const GpuCard& first) {
  if (card.capability < kOldestCapability) {
    return Unusable(card.Place(), " has compute capability ", card.capability / 10, ".",
                    card.capability % 10,
                    ", and Plume needs 8.0 or more (A100, RTX 30, L4 and later); choose cpu");
  }
  if (card.name == first.name) return absl::OkStatus();
  return Unusable(first.Place(), " and ", card.Place(),
                  " would give different bits; choose GPUs of one kind");
}

}  // namespace

std::string GpuCard::Place() const { return absl::StrCat("cuda:", ordinal, " (", name, ")"); }

// A driver runs whatever was built for its major version, or an earlier one.
absl::Status UsableGpus::CheckDriverFor(int built_for) const {
  if (cuda_version / 1000 >= built_for / 1000) return absl::OkStatus();
  return Unusable("the NVIDIA driver supports CUDA ", cuda_version / 1000, ".",
                  cuda_version % 1000 / 10, ", and the plug-in needs ", built_for / 1000,
                  "; update the driver",
                  cuda_version >= kOldestCuda ? ", or build the plug-in with an older nvcc" : "");
}

absl::StatusOr<UsableGpus> FindGpus(std::span<const int> ordinals) {
  PLUME_ASSIGN_OR_RETURN(const UsableGpus all, AllGpus());
  UsableGpus chosen = {all.cuda_version};
  for (const int ordinal : ordinals) {
    if (ordinal >= all.cards.size()) {
      const auto place = [](std::string* text, const GpuCard& card) { *text += card.Place(); };
      return Unusable("there is no cuda:", ordinal, ", only ",
                      absl::StrJoin(all.cards, ", ", place));
    }
    chosen.cards.push_back(all.cards[ordinal]);
  }
  if (ordinals.empty()) {
    const auto is_new = [](const GpuCard& card) { return card.capability >= kOldestCapability; };
    const auto found = std::ranges::find_if(all.cards, is_new);
    chosen.cards = {found != all.cards.end() ? *found : all.cards[0]};
  }
  for (const GpuCard& card : chosen.cards) PLUME_RETURN_IF_ERROR(CheckCard(card, chosen.cards[0]));
  PLUME_RETURN_IF_ERROR(chosen.CheckDriverFor(kOldestCuda));
  return chosen;
}

}  // namespace plume
