#include "core/checkpoints/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kMaxHeaderBytes = uint64_t{16} << 20;

absl::StatusOr<std::vector<size_t>> Sizes(const json& entry, const char* field) {
  const auto list = entry.find(field);
  if (list == entry.end() || !list->is_array() ||
      !std::ranges::all_of(*list, &json::is_number_unsigned)) {
    return InvalidArgument("'", field, "' must be a list of whole numbers, none negative");
  }
  return list->get<std::vector<size_t>>();
}

absl::StatusOr<StoredTensor> ParseEntry(const json& entry, std::string_view data) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) {
    return InvalidArgument("'dtype' must be a string such as F32");
  }
  StoredTensor tensor = {.dtype = entry["dtype"]};
  PLUME_ASSIGN_OR_RETURN(size_t bytes, ElementBytes(tensor.dtype));
  PLUME_ASSIGN_OR_RETURN(tensor.shape, Sizes(entry, "shape"));
  PLUME_ASSIGN_OR_RETURN(const std::vector<size_t> offsets, Sizes(entry, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    return InvalidArgument("'data_offsets' must be [begin, end]");
  }
  if (offsets[1] > data.size()) {
    return InvalidArgument("its data ends at byte ", offsets[1], " of only ", data.size(),
                           ": the file is cut short");
  }
  bool overflow = false;
  for (const size_t extent : tensor.shape)
    overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
  if (overflow || bytes != offsets[1] - offsets[0]) {
    return InvalidArgument(offsets[1] - offsets[0], " bytes do not make a ", tensor.dtype,
                           " tensor of shape [", absl::StrJoin(tensor.shape, ", "), "]");
  }
  tensor.bytes = data.substr(offsets[0], bytes);
  return tensor;
}

absl::Status CheckCoverage(const StoredTensors& tensors, std::string_view data) {
  std::vector<std::tuple<const char*, size_t, std::string_view>> by_offset;
  for (const auto& [name, tensor] : tensors) {
    by_offset.emplace_back(tensor.bytes.data(), tensor.bytes.size(), name);
  }
  std::ranges::sort(by_offset);
  for (const auto& [begin, size, name] : by_offset) {
    if (begin != data.data()) {
      return InvalidArgument("tensor '", name, "' does not start where the one before it ends");
    }
    data.remove_prefix(size);
  }
  if (!data.empty()) return InvalidArgument("the last ", data.size(), " bytes are in no tensor");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<size_t> ElementBytes(std::string_view dtype) {
  constexpr std::pair<std::string_view, size_t> kSizes[] = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"U16", 2}, {"I16", 2}, {"F16", 2}, {"BF16", 2},
      {"U32", 4},  {"I32", 4}, {"F32", 4}, {"U64", 8}, {"I64", 8}, {"F64", 8}};
  for (const auto& [name, bytes] : kSizes) {
    if (name == dtype) return bytes;
  }
  return InvalidArgument("dtype '", dtype, "' is not supported");
}

absl::StatusOr<StoredTensors> ParseSafetensors(std::string_view file) {
  uint64_t header_bytes = 0;
  if (file.size() < sizeof(header_bytes)) return InvalidArgument("the file is empty or cut short");
  std::memcpy(&header_bytes, file.data(), sizeof(header_bytes));
  file.remove_prefix(sizeof(header_bytes));
  if (header_bytes > std::min<uint64_t>(file.size(), kMaxHeaderBytes)) {
    return InvalidArgument("it announces a header of ", header_bytes,
                           " bytes: the file is cut short or is not safetensors");
  }
  const json header =
      json::parse(file.substr(0, header_bytes), nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) return InvalidArgument("its header is not the JSON of safetensors");

  const std::string_view data = file.substr(header_bytes);
  StoredTensors tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    absl::StatusOr<StoredTensor> tensor = ParseEntry(entry, data);
    PLUME_RETURN_IF_ERROR(At("tensor '" + name + "'", tensor.status()));
    tensors.emplace(name, *std::move(tensor));
  }
  PLUME_RETURN_IF_ERROR(CheckCoverage(tensors, data));
  return tensors;
}

std::string SafetensorsHeader(const StoredTensors& tensors) {
  json entries = json::object();
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const size_t end = offset + tensor.bytes.size();
    entries[name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = entries.dump();
  text.append(-text.size() % sizeof(uint64_t), ' ');  // Aligns the data.
  const uint64_t size = text.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + text;
}

absl::StatusOr<TensorFile> OpenSafetensors(const std::filesystem::path& path) {
  PLUME_ASSIGN_OR_RETURN(MappedFile mapping, MappedFile::Open(path));
  absl::StatusOr<StoredTensors> tensors = ParseSafetensors(mapping.bytes());
  PLUME_RETURN_IF_ERROR(At(path.string(), tensors.status()));
  return TensorFile{std::move(mapping), *std::move(tensors)};
}

}  // namespace plume
