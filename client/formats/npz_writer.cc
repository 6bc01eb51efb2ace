#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/formats/array_writer.h"
#include "client/formats/pending_file.h"
#include "client/formats/zip_writer.h"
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
      rows_file_->Open([&](const auto& hidden) { rows_.open(hidden); });
    }
    json_file_->Open([&](const auto& hidden) { json_.open(hidden); });
    json_ << "{\n\"records\": {";
    zip_file_->Open([&](const auto& hidden) { zip_out_.open(hidden); });
    return Check(zip_out_.good());
  }

  absl::StatusOr<uint64_t> Add(const RecordInfo& record, const Array& array) override {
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
      (keys_ += record.key) += '\0';
      longest_key_ = std::max(longest_key_, record.key.size());
      row_shape_ = array.shape;
      PLUME_RETURN_IF_ERROR(
          Check(!rows_.write(array.bytes.data(), std::ssize(array.bytes)).fail()));
      return row_count_++ * array.bytes.size();
    }
    const auto read = [&](size_t offset, std::span<char> piece) {
      std::ranges::copy(array.bytes.subspan(offset, piece.size()), piece.data());
      return true;
    };
    PLUME_RETURN_IF_ERROR(Check(
        zip_.Add(record.key + ".npy", NpyHeader(type_, array.shape), array.bytes.size(), read)));
    return zip_.body_offset();
  }

  absl::Status Flush() override {
    return Check(!(rows_file_ != nullptr ? rows_.flush() : zip_out_.flush()).fail());
  }

  PendingFile& store() override { return rows_file_ != nullptr ? *rows_file_ : *zip_file_; }

  absl::Status Commit(const Metadata& metadata) override {
    if (rows_file_ != nullptr) {
      PLUME_RETURN_IF_ERROR(WriteIds());
      PLUME_RETURN_IF_ERROR(WriteRows());
    }
    PLUME_RETURN_IF_ERROR(Check(zip_.Finish()));
    zip_out_.close();
    PLUME_RETURN_IF_ERROR(Check(zip_out_.good()));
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

  // As fixed-width UTF-32, the one string type that NumPy loads without pickle. Keys are ASCII.
  absl::Status WriteIds() {
    const char* next = keys_.data();
    const auto read = [&](size_t offset, std::span<char> piece) {
      for (char& byte : piece) {
        byte = offset % 4 == 0 && *next != '\0' ? *next++ : '\0';
        if (++offset % (4 * longest_key_) == 0) ++next;
      }
      return true;
    };
    return Check(zip_.Add("ids.npy", NpyHeader(absl::StrCat("U", longest_key_), {row_count_}),
                          4 * longest_key_ * row_count_, read));
  }

  absl::Status WriteRows() {
    PLUME_RETURN_IF_ERROR(Check(!rows_.flush().fail()));
    const size_t bytes = rows_.tellp();
    row_shape_.insert(row_shape_.begin(), row_count_);
    rows_.seekg(0);
    const auto read = [&](size_t /*offset*/, std::span<char> piece) {
      return !rows_.read(piece.data(), std::ssize(piece)).fail();
    };
    return Check(zip_.Add("embeddings.npy", NpyHeader(type_, row_shape_), bytes, read));
  }

  std::unique_ptr<PendingFile> zip_file_;
  std::unique_ptr<PendingFile> json_file_;
  std::ofstream zip_out_;
  ZipWriter zip_{zip_out_};
  std::ofstream json_;
  bool empty_ = true;
  std::string type_;

  // For a matrix only.
  std::unique_ptr<PendingFile> rows_file_;
  std::fstream rows_;
  size_t row_count_ = 0;
  std::string keys_;  // Each with a NUL after it.
  size_t longest_key_ = 0;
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
