#include <algorithm>
#include <cerrno>
#include <highfive/highfive.hpp>
#include <optional>
#include <utility>

#include "client/formats/array_writer.h"
#include "client/formats/hdf5_matrix.h"
#include "core/base/status.h"

namespace plume {
namespace {

class StoredType : public HighFive::DataType {
 public:
  explicit StoredType(ElementType type) {
    const hid_t floats = type == ElementType::kFloat16 ? H5T_IEEE_F16LE : H5T_IEEE_F32LE;
    _hid = H5Tcopy(type == ElementType::kInt32 ? H5T_STD_I32LE : floats);
  }
};

template <typename Object>
void AddAttributes(Object& object, const Metadata& metadata) {
  for (const auto& [name, value] : metadata) {
    std::visit([&](const auto& held) { object.createAttribute(name, held); }, value);
  }
}

// So that equal results are equal files.
template <typename Properties>
Properties Undated() {
  auto properties = Properties::Empty();
  H5Pset_obj_track_times(properties.getId(), false);
  return properties;
}

std::unique_ptr<HighFive::File> CreateFile(const std::filesystem::path& path) {
  HighFive::FileAccessProps access;
  // The oldest format that allows large attributes, so that old readers open it too.
  access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18, H5F_LIBVER_V18));
  // Nobody else knows this file's name yet, and cluster file systems often refuse locks.
  H5Pset_file_locking(access.getId(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  // With its buffer for small writes, HDF5 would first read each place that it is about to fill.
  H5Pset_sieve_buf_size(access.getId(), 0);
  // A finished array's header would otherwise push the index of names out of the cache.
  H5Pset_evict_on_close(access.getId(), true);
  return std::make_unique<HighFive::File>(path, HighFive::File::Truncate,
                                          Undated<HighFive::FileCreateProps>(), access);
}

// What every record has: one value of each for an array, or a list of each for a matrix. The types
// are made once, which would otherwise take as long as writing them.
class RecordAttributes {
 public:
  // A flag is one byte.
  void Write(const HighFive::DataSet& array, const HighFive::DataSpace& space,
             const char* const* original_ids, const int64_t* lengths, const void* windowed,
             const void* truncated) const {
    const auto write = [&](const char* name, const HighFive::DataType& type, const void* values) {
      const hid_t attribute =
          H5Acreate2(array.getId(), name, type.getId(), space.getId(), H5P_DEFAULT, H5P_DEFAULT);
      const herr_t written = H5Awrite(attribute, type.getId(), values);
      if (H5Aclose(attribute) < 0 || written < 0) throw HighFive::AttributeException(name);
    };
    write("original_id", text_, static_cast<const void*>(original_ids));
    write("length", number_, lengths);
    write("windowed", flag_, windowed);
    write("truncated", flag_, truncated);
  }

  const HighFive::DataType& text() const { return text_; }

 private:
  HighFive::DataType text_ = HighFive::create_datatype<std::string>();
  HighFive::DataType number_ = HighFive::create_datatype<int64_t>();
  HighFive::DataType flag_ = HighFive::create_datatype<bool>();
};

// A matrix's records, in as few bytes as they can wait for the end in.
class RecordColumns {
 public:
  void Add(const RecordInfo& record) {
    (keys_ += record.key) += '\0';
    (original_ids_ += record.original_id) += '\0';
    lengths_.push_back(record.length);
    windowed_.push_back(record.windowed ? 1 : 0);
    truncated_.push_back(record.truncated ? 1 : 0);
  }

  void Write(HighFive::File& file, const RecordAttributes& attributes,
             const HighFive::DataSetCreateProps& layout) const {
    const HighFive::DataSpace list({lengths_.size()});
    HighFive::DataSet ids = file.createDataSet("ids", list, attributes.text(), layout);
    ids.write_raw(Starts(keys_).data(), attributes.text());
    attributes.Write(ids, list, Starts(original_ids_).data(), lengths_.data(), windowed_.data(),
                     truncated_.data());
  }

 private:
  std::vector<const char*> Starts(const std::string& texts) const {
    std::vector<const char*> starts;
    starts.reserve(lengths_.size());
    for (size_t at = 0; at < texts.size(); at = texts.find('\0', at) + 1)
      starts.push_back(&texts[at]);
    return starts;
  }

  std::string keys_;  // Each with a NUL after it, as are the next.
  std::string original_ids_;
  std::vector<int64_t> lengths_;
  std::vector<uint8_t> windowed_;
  std::vector<uint8_t> truncated_;
};

class Hdf5Writer final : public ArrayWriter {
 public:
  Hdf5Writer(std::unique_ptr<PendingFile> pending, ArrayLayout layout)
      : pending_(std::move(pending)), layout_(layout) {
    // HDF5 does some of its writing as an object closes, where HighFive only logs a failure.
    HighFive::register_logging_callback(
        [failed = close_failed_](HighFive::LogSeverity severity, const auto&... /*details*/) {
          if (severity == HighFive::LogSeverity::Error) *failed = true;
        });
  }

  absl::StatusOr<uint64_t> Add(const RecordInfo& record, const Array& array) override {
    uint64_t offset = 0;
    PLUME_RETURN_IF_ERROR(Guarded([&](HighFive::File& file) {
      if (!type_) type_ = std::make_unique<StoredType>(array.type);
      offset = layout_ == ArrayLayout::kMatrix ? AddRow(file, record, array)
                                               : AddArray(file, record, array);
    }));
    return offset;
  }

  absl::Status Flush() override {
    return matrix_ ? Guarded([&](HighFive::File& /*file*/) { matrix_->Flush(); })
                   : absl::OkStatus();
  }

  PendingFile& store() override { return *pending_; }

  absl::Status Commit(const Metadata& metadata) override {
    PLUME_RETURN_IF_ERROR(Guarded([&](HighFive::File& file) {
      if (matrix_) {
        matrix_->Finish();
        columns_.Write(file, attributes_, undated_);
      }
      AddAttributes(file, metadata);
      matrix_.reset();
      file_.reset();
    }));
    return PendingFile::Commit({pending_.get()});
  }

 private:
  template <typename Step>
  absl::Status Guarded(const Step& step) {
    errno = 0;
    try {
      if (!file_) pending_->Open([&](const auto& hidden) { file_ = CreateFile(hidden); });
      step(*file_);
      return *close_failed_ ? pending_->WriteError() : absl::OkStatus();
    } catch (const HighFive::Exception& error) {
      return absl::DataLossError(
          absl::StrCat(pending_->WriteError().message(), " (HDF5: ", error.what(), ")"));
    }
  }

  uint64_t AddArray(HighFive::File& file, const RecordInfo& record, const Array& array) {
    HighFive::DataSet data = file.createDataSet(record.key, HighFive::DataSpace(array.shape),
                                                *type_, undated_, {}, /*parents=*/false);
    const char* const original_id = record.original_id.c_str();
    attributes_.Write(data, scalar_, &original_id, &record.length, &record.windowed,
                      &record.truncated);
    AddAttributes(data, record.details);
    if (array.bytes.empty()) return 0;
    data.write_raw(array.bytes.data(), *type_);
    return data.getOffset();
  }

  uint64_t AddRow(HighFive::File& file, const RecordInfo& record, const Array& array) {
    if (!matrix_) matrix_.emplace(file, "embeddings", *type_, array.shape);
    columns_.Add(record);
    return matrix_->Append(array.bytes);
  }

  std::unique_ptr<PendingFile> pending_;
  ArrayLayout layout_;
  std::shared_ptr<bool> close_failed_ = std::make_shared<bool>(false);
  std::unique_ptr<HighFive::File> file_;
  std::unique_ptr<StoredType> type_;
  const HighFive::DataSetCreateProps undated_ = Undated<HighFive::DataSetCreateProps>();
  const HighFive::DataSpace scalar_ = HighFive::DataSpace::Scalar();
  RecordAttributes attributes_;
  std::optional<Hdf5Matrix> matrix_;
  RecordColumns columns_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ArrayWriter>> CreateHdf5Writer(const std::filesystem::path& path,
                                                              ArrayLayout layout) {
  // Errors are reported once, as a status. HDF5's exit handler crashes on a file that failed to
  // close.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  PLUME_ASSIGN_OR_RETURN(auto pending, PendingFile::Create(path));
  return std::make_unique<Hdf5Writer>(std::move(pending), layout);
}

}  // namespace plume
