#include "client/jobs/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "absl/crc/crc32c.h"
#include "core/base/status.h"

namespace plume {
namespace {

// The first entry is this, the model and the options. The others are a sequence, and its provenance
// and result as protobuf messages.
constexpr std::string_view kMagic = "plume journal 1";

struct Frame {
  std::array<uint32_t, 3> sizes;
  uint32_t checksum;
};

uint32_t Checksum(const std::array<std::string, 3>& fields) {
  absl::crc32c_t sum = absl::ComputeCrc32c(kMagic);  // So that a run of zeros is no entry.
  for (const std::string& field : fields) sum = absl::ExtendCrc32c(sum, field);
  return static_cast<uint32_t>(sum);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const std::string& output, bool resume,
                                                       const std::string& model,
                                                       const std::string& options) {
  const std::string path = output + ".resume";
  FILE* file = fdopen(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), "r+b");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot write " + path);
  std::unique_ptr<Journal> journal(new Journal(path, file));
  if (flock(fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::FailedPreconditionError("another plume is writing " + output);
  }

  const std::optional<Fields> earlier = resume ? journal->Read() : std::nullopt;
  const Fields header = {std::string(kMagic), model, options};
  if (earlier && earlier != header) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is from a run with ", (*earlier)[1] != model ? "another model" : "other options",
        "; repeat that command, or drop --resume to start again"));
  }
  if (!earlier) {
    journal->worth_keeping_ = false;
    PLUME_RETURN_IF_ERROR(journal->CutHere());
    PLUME_RETURN_IF_ERROR(journal->Write(header));
  }
  return journal;
}

Journal::~Journal() {
  if (!worth_keeping_) unlink(path_.c_str());
}

std::optional<Journal::Fields> Journal::Read() {
  FILE* file = file_.get();
  const off_t start = ftello(file);
  struct stat info = {};
  fstat(fileno(file), &info);
  Frame frame = {};
  Fields fields;
  bool whole = std::fread(&frame, sizeof(frame), 1, file) == 1;
  for (size_t i = 0; whole && i < fields.size(); ++i) {
    whole = frame.sizes[i] <= info.st_size - ftello(file);
    fields[i].resize(whole ? frame.sizes[i] : 0);
    whole &= std::fread(fields[i].data(), 1, fields[i].size(), file) == fields[i].size();
  }
  if (whole && Checksum(fields) == frame.checksum) return fields;
  fseeko(file, start, SEEK_SET);
  return std::nullopt;
}

absl::Status Journal::CutHere() {
  if (ftruncate(fileno(file_.get()), ftello(file_.get())) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path_);
}

absl::Status Journal::Write(const Fields& fields) {
  Frame frame = {.checksum = Checksum(fields)};
  for (size_t i = 0; i < fields.size(); ++i) frame.sizes[i] = fields[i].size();
  std::fwrite(&frame, sizeof(frame), 1, file_.get());
  for (const std::string& field : fields) std::fwrite(field.data(), 1, field.size(), file_.get());
  if (std::fflush(file_.get()) == 0 && std::ferror(file_.get()) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path_);
}

absl::StatusOr<std::optional<Journal::Entry>> Journal::Replay() {
  std::optional<Fields> fields = Read();
  if (!fields) {
    PLUME_RETURN_IF_ERROR(CutHere());
    return std::nullopt;
  }
  Entry entry = {.sequence = std::move((*fields)[0])};
  auto provenance = std::make_shared<v1::Provenance>();
  if (provenance->ParseFromString((*fields)[1]) &&
      entry.reply.result.ParseFromString((*fields)[2])) {
    if (provenance->has_model()) entry.reply.provenance = std::move(provenance);
    return entry;
  }
  return absl::DataLossError(path_ + " is damaged; drop --resume to start again");
}

absl::Status Journal::Append(const std::string& sequence, const Reply& reply) {
  PLUME_RETURN_IF_ERROR(
      Write({sequence, reply.provenance ? reply.provenance->SerializeAsString() : "",
             reply.result.SerializeAsString()}));
  worth_keeping_ = true;
  return absl::OkStatus();
}

}  // namespace plume
