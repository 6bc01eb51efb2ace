#include "core/checkpoints/torch_archive.h"

#include <zip.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/checkpoints/pickle.h"
#include "core/checkpoints/safetensors.h"

namespace plume {
namespace {

constexpr size_t kMaxPickleBytes = size_t{16} << 20;

class Archive {
 public:
  static absl::StatusOr<Archive> Open(std::string_view file) {
    if (file.starts_with("\x80")) {
      return InvalidArgument(
          "it is in the format of PyTorch before 1.6; load it and save it with a later version");
    }
    zip_source_t* source = zip_source_buffer_create(file.data(), file.size(), 0, nullptr);
    zip_t* zip = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr);
    if (zip == nullptr) zip_source_free(source);
    Archive archive(zip, file.size());
    const char* first = zip == nullptr ? nullptr : zip_get_name(zip, 0, ZIP_FL_ENC_RAW);
    if (first == nullptr) {
      return InvalidArgument("it is cut short, or is not the zip archive that torch.save writes");
    }
    archive.folder_ = first;
    archive.folder_.resize(archive.folder_.find('/') + 1);
    return archive;
  }

  // Only of stored entries, so that nothing read is larger than the file.
  absl::StatusOr<size_t> Size(const std::string& name) const {
    zip_stat_t entry;
    if (zip_stat(zip_.get(), (folder_ + name).c_str(), ZIP_FL_ENC_RAW, &entry) != 0) {
      return absl::NotFoundError("the archive has no " + absl::CHexEscape(name));
    }
    if (entry.comp_method != ZIP_CM_STORE || entry.size > file_bytes_) {
      return InvalidArgument("the archive's ", absl::CHexEscape(name),
                             " is compressed or damaged; use the file as torch.save wrote it");
    }
    return entry.size;
  }

  absl::Status Read(const std::string& name, size_t first, size_t count, std::string& out) const {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry(
        zip_fopen(zip_.get(), (folder_ + name).c_str(), ZIP_FL_ENC_RAW), zip_fclose);
    out.resize(count);
    char next = 0;
    // Reading on past an entry's end is what makes libzip compare its checksum.
    if (entry == nullptr ||
        (first > 0 && zip_fseek(entry.get(), static_cast<int64_t>(first), SEEK_SET) != 0) ||
        std::cmp_not_equal(zip_fread(entry.get(), out.data(), count), count) ||
        zip_fread(entry.get(), &next, 1) < 0) {
      return absl::DataLossError("the archive's " + absl::CHexEscape(name) + " is damaged");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> ReadSmall(const std::string& name) const {
    PLUME_ASSIGN_OR_RETURN(const size_t size, Size(name));
    if (size > kMaxPickleBytes)
      return InvalidArgument(name, " has over ", kMaxPickleBytes, " bytes");
    std::string bytes;
    PLUME_RETURN_IF_ERROR(Read(name, 0, size, bytes));
    return bytes;
  }

 private:
  Archive(zip_t* zip, size_t file_bytes) : zip_(zip, zip_discard), file_bytes_(file_bytes) {}

  std::shared_ptr<zip_t> zip_;
  size_t file_bytes_;
  std::string folder_;  // That of every entry, named after the file as it was first saved.
};

bool IsRowMajor(const PickledTensor& tensor) {
  size_t stride = 1;
  for (size_t axis = tensor.shape.size(); axis-- > 0; stride *= tensor.shape[axis]) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

std::string ToRowMajor(const PickledTensor& tensor, std::string_view extent, size_t element_bytes) {
  std::string values;
  values.reserve(tensor.elements * element_bytes);
  for (size_t element = 0; element < tensor.elements; ++element) {
    size_t offset = 0;
    for (size_t axis = tensor.shape.size(), rest = element; axis-- > 0;
         rest /= tensor.shape[axis]) {
      offset += rest % tensor.shape[axis] * tensor.strides[axis];
    }
    values += extent.substr(offset * element_bytes, element_bytes);
  }
  return values;
}

absl::StatusOr<LazyTensor> Locate(const Archive& archive, const PickledTensor& tensor) {
  const std::string entry = "data/" + tensor.storage;
  PLUME_ASSIGN_OR_RETURN(const size_t element_bytes, ElementBytes(tensor.dtype));
  PLUME_ASSIGN_OR_RETURN(const size_t bytes, archive.Size(entry));
  if (bytes / element_bytes < tensor.storage_elements) {
    return InvalidArgument("its storage has ", bytes, " bytes, too few for ",
                           tensor.storage_elements, " elements of ", tensor.dtype);
  }
  return LazyTensor{tensor.dtype, tensor.shape,
                    [=](std::string& buffer) -> absl::StatusOr<std::string_view> {
                      PLUME_RETURN_IF_ERROR(archive.Read(entry, tensor.offset * element_bytes,
                                                         tensor.extent * element_bytes, buffer));
                      if (!IsRowMajor(tensor)) buffer = ToRowMajor(tensor, buffer, element_bytes);
                      return buffer;
                    }};
}

}  // namespace

absl::StatusOr<LazyTensors> ParseTorchArchive(std::string_view file) {
  PLUME_ASSIGN_OR_RETURN(const Archive archive, Archive::Open(file));
  if (archive.ReadSmall("byteorder").value_or("little") != "little") {
    return InvalidArgument("it was saved on a big-endian machine; convert it to safetensors");
  }
  PLUME_ASSIGN_OR_RETURN(const std::string pickle, archive.ReadSmall("data.pkl"));
  PLUME_ASSIGN_OR_RETURN(const auto pickled, ParsePickledTensors(pickle));
  LazyTensors tensors;
  for (const auto& [name, description] : pickled) {
    absl::StatusOr<LazyTensor> tensor = Locate(archive, description);
    PLUME_RETURN_IF_ERROR(At("tensor '" + absl::CHexEscape(name) + "'", tensor.status()));
    tensors.emplace(name, *std::move(tensor));
  }
  return tensors;
}

}  // namespace plume
