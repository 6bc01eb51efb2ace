#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/formats/array_writer.h"
#include "client/formats/pending_file.h"
#include "core/base/status.h"

namespace plume {
namespace {

using nlohmann::json;

// Version 1.0 of NumPy's format: a magic string, a length, and a dictionary padded to 64 bytes.
std::string NpyHeader(std::string_view type, const std::vector<size_t>& shape) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  std::string text = absl::StrCat("{'descr': '<", type, "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(shape, ", "), ",)}");
  text.append(63 - (kMagic.size() + 2 + text.size()) % 64, ' ') += '\n';
  const char length[] = {static_cast<char>(text.size() % 256),
                         static_cast<char>(text.size() / 256)};
  return absl::StrCat(kMagic, std::string_view(length, 2), text);
}

std::string Dump(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

class NpzWriter final : public ArrayWriter {
 public:
  absl::Status Open(const std::filesystem::path& path, ArrayLayout layout) {
    PLUME_ASSIGN_OR_RETURN(zip_file_, PendingFile::Create(path));
    PLUME_ASSIGN_OR_RETURN(json_file_, PendingFile::Create(path.string() + ".json"));
    if (layout == ArrayLayout::kMatrix) {
      PLUME_ASSIGN_OR_RETURN(rows_file_, PendingFile::Create(path));
      rows_.open(rows_file_->path(), std::ios::in | std::ios::out | std::ios::binary);
    }
    json_.open(json_file_->path());
    json_ << "{\n\"records\": {";
    archive_write_set_format_zip(zip_.get());
    archive_write_zip_set_compression_store(zip_.get());
    return Check(archive_write_open_filename(zip_.get(), zip_file_->path().c_str()) == ARCHIVE_OK);
  }

  absl::Status Add(const RecordInfo& record, const Array& array) override {
    json fields = {{"original_id", record.original_id},
                   {"length", record.length},
                   {"windowed", record.windowed},
                   {"truncated", record.truncated}};
    for (const auto& [name, value] : record.details) {
      std::visit([&](const auto& held) { fields[name] = held; }, value);
    }
    json_ << (std::exchange(empty_, false) ? "\n  " : ",\n  ") << Dump(record.key) << ": "
          << Dump(fields);
    if (!json_) return json_file_->WriteError();

    type_ = array.type == ElementType::kFloat16 ? "f2" : "f4";
    if (array.type == ElementType::kInt32) type_ = "i4";
    if (rows_file_ != nullptr) {
      // An entry's size comes before its data, so the rows wait in a file until all are known.
      keys_.push_back(record.key);
      row_shape_ = array.shape;
      return Check(!rows_.write(array.bytes.data(), std::ssize(array.bytes)).fail());
    }
    PLUME_RETURN_IF_ERROR(Begin(record.key, type_, array.shape, array.bytes.size()));
    return Write(array.bytes);
  }

  absl::Status Commit(const Metadata& metadata) override {
    if (rows_file_ != nullptr) {
      PLUME_RETURN_IF_ERROR(WriteIds());
      PLUME_RETURN_IF_ERROR(WriteRows());
    }
    PLUME_RETURN_IF_ERROR(Check(archive_write_close(zip_.get()) == ARCHIVE_OK));
    json_ << "\n}";
    for (const auto& [name, value] : metadata) {
      json_ << ",\n"
            << Dump(name) << ": " << std::visit([](const auto& held) { return Dump(held); }, value);
    }
    json_ << "\n}\n";
    json_.close();
    if (!json_) return json_file_->WriteError();
    return PendingFile::Commit({json_file_.get(), zip_file_.get()});
  }

 private:
  absl::Status Check(bool ok) const { return ok ? absl::OkStatus() : zip_file_->WriteError(); }

  absl::Status Begin(const std::string& name, std::string_view type,
                     const std::vector<size_t>& shape, size_t bytes) {
    const std::string header = NpyHeader(type, shape);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), (name + ".npy").c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<int64_t>(header.size() + bytes));
    PLUME_RETURN_IF_ERROR(Check(archive_write_header(zip_.get(), entry.get()) == ARCHIVE_OK));
    return Write(header);
  }

  absl::Status Write(std::span<const char> bytes) {
    return Check(
        std::cmp_equal(archive_write_data(zip_.get(), bytes.data(), bytes.size()), bytes.size()));
  }

  // As fixed-width UTF-32, the one string type that NumPy loads without pickle. Keys are ASCII.
  absl::Status WriteIds() {
    const size_t width = std::ranges::max(keys_, {}, &std::string::size).size();
    PLUME_RETURN_IF_ERROR(
        Begin("ids", absl::StrCat("U", width), {keys_.size()}, 4 * width * keys_.size()));
    for (const std::string& key : keys_) {
      std::string wide(4 * width, '\0');
      for (size_t i = 0; i < key.size(); ++i) wide[4 * i] = key[i];
      PLUME_RETURN_IF_ERROR(Write(wide));
    }
    return absl::OkStatus();
  }

  absl::Status WriteRows() {
    PLUME_RETURN_IF_ERROR(Check(!rows_.flush().fail()));
    const size_t bytes = rows_.tellp();
    row_shape_.insert(row_shape_.begin(), keys_.size());
    PLUME_RETURN_IF_ERROR(Begin("embeddings", type_, row_shape_, bytes));
    std::string row(bytes / keys_.size(), '\0');
    rows_.seekg(0);
    for (size_t i = 0; i < keys_.size(); ++i) {
      PLUME_RETURN_IF_ERROR(
          Check(!rows_.read(row.data(), static_cast<std::streamsize>(row.size())).fail()));
      PLUME_RETURN_IF_ERROR(Write(row));
    }
    return absl::OkStatus();
  }

  std::unique_ptr<PendingFile> zip_file_;
  std::unique_ptr<PendingFile> json_file_;
  std::unique_ptr<archive, int (*)(archive*)> zip_ = {archive_write_new(), archive_write_free};
  std::ofstream json_;
  bool empty_ = true;
  std::string type_;

  // For a matrix only.
  std::unique_ptr<PendingFile> rows_file_;
  std::fstream rows_;
  std::vector<std::string> keys_;
  std::vector<size_t> row_shape_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ArrayWriter>> CreateNpzWriter(const std::filesystem::path& path,
                                                             ArrayLayout layout) {
  auto writer = std::make_unique<NpzWriter>();
  PLUME_RETURN_IF_ERROR(writer->Open(path, layout));
  return writer;
}

}  // namespace plume
