#include "core/checkpoints/torch_archive.h"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>
#include <zlib.h>

#include <memory>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/checkpoints/pickle.h"
#include "core/checkpoints/safetensors.h"

namespace plume {
namespace {

constexpr size_t kMaxPickleBytes = size_t{16} << 20;

struct Entry {
  // A part of a storage is not checked: many tensors may share one that is gigabytes long. A
  // checksum of 0 is what torch.save writes when told not to compute any.
  absl::StatusOr<std::string_view> Read(size_t first, size_t count) const {
    if (count < bytes.size() || checksum == 0 ||
        crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) == checksum) {
      return bytes.substr(first, count);
    }
    return absl::DataLossError("the archive's " + name + " is damaged");
  }

  std::string name;
  std::string_view bytes;
  uint32_t checksum;
};

class Archive {
 public:
  static absl::StatusOr<Archive> Open(std::string_view file) {
    if (file.starts_with("\x80")) {
      return InvalidArgument(
          "it is in the format of PyTorch before 1.6; load it and save it with a later version");
    }
    Archive archive;
    mz_zip_archive_file_stat first;
    if (mz_zip_reader_init_mem(archive.zip_.get(), file.data(), file.size(), 0) == 0 ||
        mz_zip_reader_file_stat(archive.zip_.get(), 0, &first) == 0) {
      return InvalidArgument("it is cut short, or is not the zip archive that torch.save writes");
    }
    archive.folder_ = first.m_filename;
    archive.folder_.resize(archive.folder_.find('/') + 1);
    return archive;
  }

  // Only stored entries, so that nothing read is larger than the file.
  absl::StatusOr<Entry> Find(const std::string& name) const {
    const int index = mz_zip_reader_locate_file(zip_.get(), (folder_ + name).c_str(), nullptr, 0);
    mz_zip_archive_file_stat stat;
    if (index < 0 || mz_zip_reader_file_stat(zip_.get(), index, &stat) == 0) {
      return absl::NotFoundError("the archive has no " + absl::CHexEscape(name));
    }
    Entry entry = {.name = absl::CHexEscape(name), .checksum = stat.m_crc32};
    // From an archive in memory, the raw data comes in one piece and in place.
    const auto point = [](void* to, mz_uint64 /*offset*/, const void* data, size_t size) {
      *static_cast<std::string_view*>(to) = {static_cast<const char*>(data), size};
      return size;
    };
    if (stat.m_method != 0 || stat.m_comp_size > zip_->m_archive_size ||
        mz_zip_reader_extract_to_callback(zip_.get(), index, point, &entry.bytes,
                                          MZ_ZIP_FLAG_COMPRESSED_DATA) == 0) {
      return InvalidArgument("the archive's ", entry.name,
                             " is compressed or damaged; use the file as torch.save wrote it");
    }
    return entry;
  }

  absl::StatusOr<std::string_view> ReadSmall(const std::string& name) const {
    PLUME_ASSIGN_OR_RETURN(const Entry entry, Find(name));
    if (entry.bytes.size() > kMaxPickleBytes)
      return InvalidArgument(name, " has over ", kMaxPickleBytes, " bytes");
    return entry.Read(0, entry.bytes.size());
  }

 private:
  struct Close {
    void operator()(mz_zip_archive* zip) const {
      mz_zip_reader_end(zip);
      delete zip;
    }
  };

  std::unique_ptr<mz_zip_archive, Close> zip_{new mz_zip_archive()};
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
  PLUME_ASSIGN_OR_RETURN(const size_t element_bytes, ElementBytes(tensor.dtype));
  PLUME_ASSIGN_OR_RETURN(const Entry entry, archive.Find("data/" + tensor.storage));
  const size_t bytes = entry.bytes.size();
  if (bytes / element_bytes < tensor.storage_elements) {
    return InvalidArgument("its storage has ", bytes, " bytes, too few for ",
                           tensor.storage_elements, " elements of ", tensor.dtype);
  }
  return LazyTensor{tensor.dtype, tensor.shape,
                    [=](std::string& buffer) -> absl::StatusOr<std::string_view> {
                      PLUME_ASSIGN_OR_RETURN(
                          const std::string_view extent,
                          entry.Read(tensor.offset * element_bytes, tensor.extent * element_bytes));
                      if (IsRowMajor(tensor)) return extent;
                      return buffer = ToRowMajor(tensor, extent, element_bytes);
                    }};
}

}  // namespace

absl::StatusOr<LazyTensors> ParseTorchArchive(std::string_view file) {
  PLUME_ASSIGN_OR_RETURN(const Archive archive, Archive::Open(file));
  if (archive.ReadSmall("byteorder").value_or("little") != "little") {
    return InvalidArgument("it was saved on a big-endian machine; convert it to safetensors");
  }
  PLUME_ASSIGN_OR_RETURN(const std::string_view pickle, archive.ReadSmall("data.pkl"));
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
