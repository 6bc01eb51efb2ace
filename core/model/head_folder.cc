#include "core/model/head_folder.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/checkpoints/model_files.h"
#include "core/checkpoints/safetensors.h"

namespace plume {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr const char* kDescription = "head.json";
constexpr const char* kTensors = "head.safetensors";

absl::Status ReadDescription(std::string_view text, StoredHead& head) try {
  head.details = json::parse(text);
  if (head.details.at("format_version") != kFormatVersion) {
    return InvalidArgument("its format_version is not ", kFormatVersion,
                           ", the one that this version of Plume reads");
  }
  head.kind = head.details.at("kind");
  const json& encoder = head.details.at("encoder");
  head.encoder = {encoder.at("name"), encoder.at("revision"), encoder.at("checksum")};
  return absl::OkStatus();
} catch (const json::exception& error) {
  return InvalidArgument("it is damaged: ", error.what());
}

absl::Status ReadTensors(const TensorFile& file, StoredHead& head) {
  for (const auto& [name, tensor] : file.tensors) {
    if (tensor.dtype != "F32" || tensor.shape.size() != 2 || tensor.bytes.empty()) {
      return InvalidArgument("tensor '", name, "' is not a float32 matrix");
    }
    Matrix& values = head.tensors[name] = Matrix(tensor.shape[0], tensor.shape[1]);
    // In pieces, so that the file's pages and their copy are never both in memory.
    constexpr size_t kStep = size_t{8} << 20;
    for (size_t offset = 0; offset < tensor.bytes.size(); offset += kStep) {
      tensor.bytes.copy(reinterpret_cast<char*>(values.data()) + offset, kStep, offset);
      file.mapping.ReleasePages();
    }
    if (!values.allFinite()) return InvalidArgument("tensor '", name, "' is not finite");
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, const std::vector<std::string_view>& pieces) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "we"), std::fclose);
  bool ok = file != nullptr;
  for (const std::string_view piece : pieces) {
    ok = ok && std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size();
  }
  if (ok && std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path.string());
}

absl::Status WriteFiles(const StoredHead& head, const fs::path& folder) {
  json description = head.details;
  description["format_version"] = kFormatVersion;
  description["kind"] = head.kind;
  description["encoder"] = {{"name", head.encoder.name},
                            {"revision", head.encoder.revision},
                            {"checksum", head.encoder.checksum}};
  PLUME_RETURN_IF_ERROR(
      WriteFile(folder / kDescription,
                {description.dump(1, ' ', false, json::error_handler_t::replace), "\n"}));

  StoredTensors tensors;
  std::vector<std::string_view> pieces(1);
  for (const auto& [name, values] : head.tensors) {
    pieces.emplace_back(reinterpret_cast<const char*>(values.data()),
                        values.size() * sizeof(float));
    tensors[name] = {"F32", {View(values).rows, View(values).columns}, pieces.back()};
  }
  const std::string header = SafetensorsHeader(tensors);
  pieces[0] = header;
  return WriteFile(folder / kTensors, pieces);
}

}  // namespace

size_t StoredHead::Columns(const std::string& name) const {
  return tensors.contains(name) ? tensors.at(name).cols() : 0;
}

absl::StatusOr<Matrix> StoredHead::Take(const std::string& name, size_t rows, size_t columns) {
  auto node = tensors.extract(name);
  if (node.empty() || node.mapped().rows() != rows || node.mapped().cols() != columns) {
    return InvalidArgument("tensor '", name, "' is missing, or is not [", rows, ", ", columns, "]");
  }
  return std::move(node.mapped());
}

absl::StatusOr<StoredHead> LoadHead(const fs::path& folder) {
  StoredHead head;
  PLUME_ASSIGN_OR_RETURN(const MappedFile text, MappedFile::Open(folder / kDescription));
  PLUME_RETURN_IF_ERROR(At((folder / kDescription).string(), ReadDescription(text.bytes(), head)));
  PLUME_ASSIGN_OR_RETURN(const TensorFile file, OpenSafetensors(folder / kTensors));
  PLUME_RETURN_IF_ERROR(At((folder / kTensors).string(), ReadTensors(file, head)));
  PLUME_ASSIGN_OR_RETURN(head.checksum, ChecksumOf({folder / kDescription, folder / kTensors}));
  return head;
}

fs::path ScratchPathBeside(const fs::path& folder) {
  // The slash makes "head" and "head/" alike.
  return (fs::absolute(folder) / "").lexically_normal().parent_path().parent_path() /
         absl::StrCat(".plume-head-", std::random_device()());
}

absl::Status CheckHeadDestination(const fs::path& folder) try {
  if (access(ScratchPathBeside(folder).parent_path().c_str(), W_OK) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create " + folder.string());
  }
  if (!fs::exists(folder)) return absl::OkStatus();
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path name = entry.path().filename();
    if (name == kDescription || name == kTensors) continue;
    return InvalidArgument(folder.string(), " holds ", name.string(),
                           ", which is no part of a head; name a new folder");
  }
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return InvalidArgument("cannot use ", folder.string(), ": ", error.code().message());
}

absl::Status SaveHead(const StoredHead& head, const fs::path& folder) try {
  PLUME_RETURN_IF_ERROR(CheckHeadDestination(folder));
  const fs::path destination = fs::weakly_canonical(folder);
  const fs::path draft = ScratchPathBeside(destination);
  const fs::path earlier = ScratchPathBeside(destination);
  const absl::Cleanup discard = [&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  };
  fs::create_directory(draft);
  PLUME_RETURN_IF_ERROR(WriteFiles(head, draft));
  if (fs::exists(destination)) fs::rename(destination, earlier);
  fs::rename(draft, destination);
  fs::remove_all(earlier);
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return absl::DataLossError(absl::StrCat("cannot write ", folder.string(), ": ", error.what()));
}

}  // namespace plume
