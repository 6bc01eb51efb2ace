// One ModelInfer call, checked against the model's signature.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/base/still_waiting.h"
#include "core/base/tensor.h"
#include "inference/open_inference.pb.h"

namespace plume {

// FP32 or FP64, the same for every such tensor of a call.
inline constexpr const char* kAnyFloat = "FP32|FP64";

// One to eight axes, the same for every such tensor of a call.
inline constexpr const char* kAnyAxes = "*";

// Those, with the axis O in place of the last.
inline constexpr const char* kAnyAxesThenO = "*O";

struct TensorSpec {
  std::string name;
  std::string datatype;
  // A letter per axis. Axes with the same letter have the same length in all tensors of a call.
  std::string axes;
  bool optional = false;
};

using AxisLengths = std::map<char, size_t>;

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  AxisLengths fixed_axes;
  std::vector<std::string> parameters;  // Strings, all optional.
  std::vector<std::string> integer_parameters;
};

class TensorCall {
 public:
  // Refuses unknown, repeated, missing and misshapen tensors, and a reply of over `max_reply_mib`.
  // The request, signature and response must outlive the call.
  static absl::StatusOr<TensorCall> Parse(const inference::ModelInferRequest& request,
                                          const Signature& signature, size_t max_reply_mib,
                                          inference::ModelInferResponse& response);

  bool Has(const std::string& input) const { return inputs_.contains(input); }
  bool Wants(const std::string& output) const;
  bool is_double() const { return float_type_ == "FP64"; }
  size_t Length(char axis) const { return axes_.at(axis); }
  std::string Parameter(const std::string& name, const std::string& otherwise) const;
  std::optional<int64_t> Integer(const std::string& name) const;

  const std::vector<size_t>& ShapeOf(const std::string& input) const {
    return inputs_.at(input).shape;
  }

  template <typename T>
  std::span<const T> Values(const std::string& input) const {
    return {static_cast<const T*>(inputs_.at(input).data), inputs_.at(input).count};
  }

  // T must be the input's type, with uint8_t for BOOL.
  template <typename T, size_t kRank>
  TensorView<T, kRank> Input(const std::string& name) const {
    const Given& given = inputs_.at(name);
    CHECK_EQ(given.shape.size(), kRank);
    Shape<kRank> shape = {};
    for (size_t axis = 0; axis != kRank; ++axis) shape[axis] = given.shape[axis];
    return {static_cast<const T*>(given.data), shape};
  }

  // A matrix, or a vector as one column.
  template <typename Real>
  MatrixOf<Real> AsMatrix(const std::string& input) const {
    const std::vector<size_t>& shape = ShapeOf(input);
    return MatrixOf<Real>::Map(Values<Real>(input).data(), shape[0],
                               shape.size() > 1 ? shape[1] : 1);
  }

  const std::vector<std::string_view>& Strings(const std::string& name) const {
    return inputs_.at(name).strings;
  }

  // For an axis that only outputs have. Checks the reply's size again.
  absl::Status SetLength(char axis, size_t length);

  // The output's place in the reply, at first all zeros. Null if it is not wanted.
  template <typename T>
  T* Output(const std::string& name) {
    return static_cast<T*>(OutputBytes(name));
  }

  template <typename Values>
  void SetOutput(const std::string& name, const Values& values) {
    if (auto* to = Output<typename Values::value_type>(name)) std::ranges::copy(values, to);
  }

  void SetReplyParameter(const std::string& name, const std::string& value);

  // Cheap enough to ask for every row.
  std::function<absl::Status()> still_waiting = AlwaysWaiting;

 private:
  struct Given {
    std::vector<size_t> shape;
    const void* data = nullptr;
    size_t count = 0;
    std::vector<std::string_view> strings;
  };

  TensorCall(const inference::ModelInferRequest& request, const Signature& signature,
             size_t max_reply_mib, inference::ModelInferResponse& response);

  absl::Status ReadInput(int index);
  absl::Status BindType(const TensorSpec& spec, const std::string& datatype);
  absl::StatusOr<size_t> BindShape(const TensorSpec& spec, const std::vector<size_t>& shape);
  absl::Status ChooseOutputs();
  absl::Status CheckReplySize() const;
  std::string AxesOf(const TensorSpec& spec) const {
    if (spec.axes == kAnyAxesThenO) return any_axes_.substr(0, any_axes_.size() - 1) + 'O';
    return spec.axes == kAnyAxes ? any_axes_ : spec.axes;
  }
  std::string TypeOf(const TensorSpec& spec) const;
  void* OutputBytes(const std::string& name);

  const inference::ModelInferRequest* request_;
  const Signature* signature_;
  size_t max_reply_mib_;
  inference::ModelInferResponse* response_;
  std::map<std::string, Given> inputs_;
  std::vector<const TensorSpec*> outputs_;
  AxisLengths axes_;
  std::string float_type_;
  std::string any_axes_;
};

}  // namespace plume
