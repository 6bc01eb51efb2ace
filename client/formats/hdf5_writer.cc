#include <algorithm>
#include <cerrno>
#include <highfive/highfive.hpp>
#include <optional>
#include <utility>

#include "client/formats/array_writer.h"
#include "client/formats/pending_file.h"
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

HighFive::File CreateFile(const std::filesystem::path& path) {
  HighFive::FileAccessProps access;
  // The oldest format that allows large attributes, so that old readers open it too.
  access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18, H5F_LIBVER_V18));
  // Nobody else knows this file's name yet, and cluster file systems often refuse locks.
  H5Pset_file_locking(access.getId(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return HighFive::File(path, HighFive::File::Truncate, access);
}

// One value of each kind for a record, or a list of each for a matrix.
template <typename Text, typename Number, typename Flag>
void Describe(HighFive::DataSet& array, const Text& original_id, const Number& length,
              const Flag& windowed, const Flag& truncated) {
  array.createAttribute("original_id", original_id);
  array.createAttribute("length", length);
  array.createAttribute("windowed", windowed);
  array.createAttribute("truncated", truncated);
}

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

  absl::Status Add(const RecordInfo& record, const Array& array) override {
    return Guarded([&](HighFive::File& file) {
      if (layout_ == ArrayLayout::kMatrix) return AddRow(file, record, array);
      const StoredType type(array.type);
      HighFive::DataSet data =
          file.createDataSet(record.key, HighFive::DataSpace(array.shape), type);
      data.write_raw(array.bytes.data(), type);
      Describe(data, record.original_id, record.length, record.windowed, record.truncated);
      AddAttributes(data, record.details);
    });
  }

  absl::Status Commit(const Metadata& metadata) override {
    PLUME_RETURN_IF_ERROR(Guarded([&](HighFive::File& file) {
      AddAttributes(file, metadata);
      if (layout_ == ArrayLayout::kMatrix) {
        HighFive::DataSet ids = file.createDataSet("ids", Column(&RecordInfo::key));
        Describe(ids, Column(&RecordInfo::original_id), Column(&RecordInfo::length),
                 Column(&RecordInfo::windowed), Column(&RecordInfo::truncated));
      }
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

  void AddRow(HighFive::File& file, const RecordInfo& record, const Array& array) {
    const auto with_rows = [&](size_t rows) {
      std::vector<size_t> shape = array.shape;
      shape.insert(shape.begin(), rows);
      return shape;
    };
    const StoredType type(array.type);
    if (!matrix_) {
      constexpr size_t kChunkBytes = size_t{1} << 16;
      const auto chunk = with_rows(std::max<size_t>(1, kChunkBytes / array.bytes.size()));
      HighFive::DataSetCreateProps growable;
      growable.add(HighFive::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
      const HighFive::DataSpace space(with_rows(0), with_rows(HighFive::DataSpace::UNLIMITED));
      matrix_ = file.createDataSet("embeddings", space, type, growable);
    }
    std::vector<size_t> offset(array.shape.size() + 1);
    offset[0] = rows_.size();
    rows_.push_back(record);
    matrix_->resize(with_rows(rows_.size()));
    matrix_->select(offset, with_rows(1)).write_raw(array.bytes.data(), type);
  }

  template <typename T>
  std::vector<T> Column(T RecordInfo::* field) const {
    std::vector<T> column;
    column.reserve(rows_.size());
    for (const RecordInfo& row : rows_) column.push_back(row.*field);
    return column;
  }

  std::unique_ptr<PendingFile> pending_;
  ArrayLayout layout_;
  std::shared_ptr<bool> close_failed_ = std::make_shared<bool>(false);
  std::optional<HighFive::File> file_;
  std::optional<HighFive::DataSet> matrix_;
  std::vector<RecordInfo> rows_;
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
