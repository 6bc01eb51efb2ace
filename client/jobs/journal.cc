// The first entry is the version, the model and the options. Each of the others has:
//
//              version 1                    version 2
//   field 0    the sequence                 a Reference
//   field 1    the v1::Provenance           the same, or nothing if it is the last one again
//   field 2    the v1::Result               the same, less the data that the Reference points to

#include "client/jobs/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/crc/crc32c.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr const char* kVersion1 = "plume journal 1";
constexpr const char* kVersion2 = "plume journal 2";

struct Reference {
  uint64_t sequence_digest = 0;
  uint64_t offset = 0;
  uint32_t bytes = 0;  // 0 if the result is whole as it is.
  uint32_t checksum = 0;
  uint64_t tensor = 0;  // Its place among the result's.
};

uint32_t Checksum(std::string_view bytes) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

uint64_t Digest(std::string_view sequence) { return sequence.size() << 32U | Checksum(sequence); }

// False if the data never reached the store.
bool Restore(const Reference& reference, std::istream& store, v1::Result& result) {
  if (reference.bytes == 0) return true;
  if (reference.tensor >= result.tensors_size()) return false;
  std::string& data = *result.mutable_tensors(reference.tensor)->mutable_data();
  data.resize(reference.bytes);
  store.seekg(static_cast<std::streamoff>(reference.offset));
  return store.read(data.data(), reference.bytes) && Checksum(data) == reference.checksum;
}

}  // namespace

bool Journal::Entry::IsFor(std::string_view sequence) const {
  return Digest(sequence) == sequence_digest;
}

Journal::Journal(const std::string& output, PendingFile* store)
    : path_(output + ".resume"),
      store_(store),
      store_path_(store != nullptr ? store->destination().string() + ".resume.data" : "") {}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const std::string& output, bool resume,
                                                       const std::string& model,
                                                       const std::string& options,
                                                       PendingFile* store) {
  std::unique_ptr<Journal> journal(new Journal(output, store));
  const std::string& path = journal->path_;
  journal->lock_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (journal->lock_ < 0) return absl::ErrnoToStatus(errno, "cannot write " + path);
  if (flock(journal->lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::FailedPreconditionError("another plume is writing " + output);
  }
  const JournalFields header = {kVersion2, model, options};
  if (resume) PLUME_RETURN_IF_ERROR(journal->OpenEarlier(header));
  journal->worth_keeping_ = journal->earlier_.is_open();

  PendingFile::RemoveLeftovers(path);
  PLUME_ASSIGN_OR_RETURN(journal->pending_, PendingFile::Create(path));
  journal->pending_->Open([&](const auto& hidden) { journal->file_.open(hidden); });
  WriteJournalFields(header, journal->file_);
  return journal;
}

absl::Status Journal::OpenEarlier(JournalFields header) {
  std::ifstream file(path_);
  earlier_bytes_ = lseek(lock_, 0, SEEK_END);
  const std::optional<JournalFields> found = ReadJournalFields(file, earlier_bytes_);
  if (!found) return absl::OkStatus();
  earlier_is_version_1_ = (*found)[0] == kVersion1;
  if (earlier_is_version_1_) header[0] = kVersion1;
  if (*found != header) {
    constexpr std::array<const char*, 3> kDifferences = {"a later version of Plume",
                                                         "another model", "other options"};
    return absl::FailedPreconditionError(
        absl::StrCat(path_, " is from a run with ",
                     kDifferences[std::ranges::mismatch(header, *found).in1 - header.begin()],
                     "; repeat that command, or drop --resume to start again"));
  }
  earlier_ = std::move(file);
  earlier_store_.open(store_path_);
  return absl::OkStatus();
}

Journal::~Journal() {
  if (!worth_keeping_) {
    unlink(store_path_.c_str());
    unlink(path_.c_str());
  }
  close(lock_);
}

absl::StatusOr<std::optional<Journal::Entry>> Journal::Replay() {
  const std::optional<JournalFields> fields = ReadJournalFields(earlier_, earlier_bytes_);
  if (!fields) return std::nullopt;
  const auto& [first, provenance, result] = *fields;
  Reference reference = {.sequence_digest = Digest(first)};
  if (!earlier_is_version_1_) first.copy(reinterpret_cast<char*>(&reference), sizeof(reference));

  auto changed = std::make_shared<v1::Provenance>();
  Entry entry = {reference.sequence_digest};
  if (!changed->ParseFromString(provenance) || !entry.reply.result.ParseFromString(result)) {
    return absl::DataLossError(path_ + " is damaged; drop --resume to start again");
  }
  if (!provenance.empty()) replayed_provenance_ = std::move(changed);
  entry.reply.provenance = replayed_provenance_;
  if (!Restore(reference, earlier_store_, entry.reply.result)) return std::nullopt;
  return entry;
}

// Between the two renames the old entries point into the new store. Their checksums tell whether
// that still holds.
absl::Status Journal::TakeOver() {
  earlier_.close();
  earlier_store_.close();
  if (store_ != nullptr && entries_ > 0) PLUME_RETURN_IF_ERROR(store_->KeepAs(store_path_));
  if (entries_ == 0) unlink(store_path_.c_str());
  PLUME_RETURN_IF_ERROR(pending_->KeepAs(pending_->destination()));
  taken_over_ = true;
  worth_keeping_ = entries_ > 0;
  return absl::OkStatus();
}

absl::Status Journal::Append(std::string_view sequence, Reply& reply,
                             std::optional<StoredTensor> stored) {
  Reference reference = {.sequence_digest = Digest(sequence)};
  auto& tensors = *reply.result.mutable_tensors();
  std::string data;
  if (stored) {
    reference.tensor =
        std::ranges::find(tensors, stored->name, &v1::Tensor::name) - tensors.begin();
    data.swap(*tensors[reference.tensor].mutable_data());
    reference.offset = stored->offset;
    reference.bytes = data.size();
    reference.checksum = Checksum(data);
  }
  reply.result.SerializeToString(&fields_[2]);
  if (stored) data.swap(*tensors[reference.tensor].mutable_data());

  fields_[0].assign(reinterpret_cast<const char*>(&reference), sizeof(reference));
  fields_[1].clear();
  if (reply.provenance != nullptr && reply.provenance != last_provenance_) {
    last_provenance_ = reply.provenance;
    last_provenance_->SerializeToString(&fields_[1]);
  }
  WriteJournalFields(fields_, file_);
  if (!file_) return pending_->WriteError();
  if (entries_++ > 0 || !taken_over_) return absl::OkStatus();
  worth_keeping_ = true;
  return store_ != nullptr ? store_->KeepAs(store_path_) : absl::OkStatus();
}

absl::Status Journal::Flush() { return file_.flush() ? absl::OkStatus() : pending_->WriteError(); }

}  // namespace plume
