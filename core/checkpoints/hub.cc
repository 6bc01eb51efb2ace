#include "core/checkpoints/hub.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

absl::Status Unusable(const fs::filesystem_error& error) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot use ", error.path1().string(), ": ", error.code().message()));
}

// A name that no other process uses.
fs::path DraftOf(const fs::path& path) {
  return absl::StrCat(path.string(), ".", absl::Hex(std::random_device()()), ".incomplete");
}

// Where there are no symbolic links, the blob moves into the snapshot, as huggingface_hub has it.
void Link(const fs::path& blob, const fs::path& link) {
  const fs::path draft = DraftOf(link);
  std::error_code no_links;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), draft, no_links);
  std::error_code error;
  fs::rename(no_links ? blob : draft, link, error);
  // Without locks too, another process may have moved it first.
  if (error && !fs::exists(link)) throw fs::filesystem_error("", link, error);
}

}  // namespace

bool IsPlainName(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  return std::ranges::all_of(parts, [](std::string_view part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
  });
}

absl::StatusOr<ModelSource> ModelSource::Open(const std::string& model,
                                              const HubOptions& options) try {
  ModelSource source(options);
  if (fs::is_directory(model)) {
    source.folder_.path = model;
    return source;
  }
  const size_t at = model.find('@');
  source.id_ = model.substr(0, at);
  source.revision_ = at == std::string::npos ? "main" : model.substr(at + 1);
  if (fs::exists(model) || std::ranges::count(source.id_, '/') != 1 || !IsPlainName(source.id_) ||
      !IsPlainName(source.revision_)) {
    return InvalidArgument("model '", model,
                           "' is neither a folder nor a hub id such as "
                           "facebook/esm2_t6_8M_UR50D or facebook/esm2_t6_8M_UR50D@main");
  }
  source.repository_ =
      options.cache / ("models--" + absl::StrReplaceAll(source.id_, {{"/", "--"}}));
  std::string commit = source.revision_;
  if (options.offline && !IsCommitHash(commit))
    commit = FirstWord(source.repository_ / "refs" / commit);
  if (IsCommitHash(commit)) source.Pin(commit);
  return source;
} catch (const fs::filesystem_error& error) {
  return Unusable(error);
}

void ModelSource::Pin(const std::string& commit) {
  folder_ = {repository_ / "snapshots" / commit, commit};
}

bool ModelSource::IsOnDisk(const std::string& file) const {
  return !folder_.path.empty() && fs::exists(folder_.path / file);
}

HttpRequest ModelSource::Request(const std::string& file) const {
  const std::string& revision = folder_.revision.empty() ? revision_ : folder_.revision;
  return {absl::StrCat(absl::StripSuffix(options_.endpoint, "/"), "/", id_, "/resolve/",
                       absl::StrReplaceAll(revision, {{"/", "%2F"}}), "/", file),
          options_.token, options_.reporter};
}

absl::Status ModelSource::Find(const std::string& file) try {
  if (IsOnDisk(file) || offered_.contains(file)) return absl::OkStatus();
  if (id_.empty()) {
    return absl::NotFoundError(
        absl::StrCat("the folder ", folder_.path.string(), " has no ", file));
  }
  if (options_.offline) {
    const std::string model = revision_ == "main" ? id_ : id_ + "@" + revision_;
    return absl::NotFoundError(
        absl::StrCat(model, " is not in the cache at ", options_.cache.string(),
                     " and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set; run `plume download ",
                     model, "` where there is a network"));
  }
  PLUME_ASSIGN_OR_RETURN(const HubFileInfo info, AskHub(Request(file)));
  if (folder_.revision.empty()) Pin(info.commit);
  offered_[file] = info;
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return Unusable(error);
}

absl::Status ModelSource::Fetch(const std::string& file) try {
  PLUME_RETURN_IF_ERROR(Find(file));
  return IsOnDisk(file) ? absl::OkStatus() : Download(file, offered_[file]);
} catch (const fs::filesystem_error& error) {
  return Unusable(error);
}

absl::Status ModelSource::Download(const std::string& file, const HubFileInfo& info) const {
  const fs::path blob = repository_ / "blobs" / info.blob;
  const fs::path link = folder_.path / file;
  // The lock that huggingface_hub takes for the same file.
  const fs::path lock_path =
      options_.cache / ".locks" / repository_.filename() / (info.blob + ".lock");
  for (const fs::path& path : {blob, link, lock_path}) fs::create_directories(path.parent_path());
  const int lock = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) return absl::ErrnoToStatus(errno, "cannot create " + lock_path.string());
  const absl::Cleanup unlock = [lock] { close(lock); };
  const bool locked = flock(lock, LOCK_EX) == 0;
  if (IsOnDisk(file)) return absl::OkStatus();

  if (!fs::exists(blob)) {
    // Without a lock, each process needs a file of its own, which no later one can resume.
    const fs::path partial = locked ? fs::path(blob.string() + ".incomplete") : DraftOf(blob);
    const absl::Status status = DownloadChecked(Request(file), info, partial);
    if (!status.ok() && !locked) fs::remove(partial);
    PLUME_RETURN_IF_ERROR(status);
    fs::rename(partial, blob);
  }
  Link(blob, link);
  return absl::OkStatus();
}

absl::Status ModelSource::Keep() const try {
  const fs::path ref = repository_ / "refs" / revision_;
  if (revision_ == folder_.revision || FirstWord(ref) == folder_.revision) return absl::OkStatus();
  fs::create_directories(ref.parent_path());
  const fs::path draft = DraftOf(repository_ / ".ref");
  if (!(std::ofstream(draft) << folder_.revision << std::flush)) {
    return absl::ErrnoToStatus(errno, "cannot write " + draft.string());
  }
  fs::rename(draft, ref);
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return Unusable(error);
}

}  // namespace plume
