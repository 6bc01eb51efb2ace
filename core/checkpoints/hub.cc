#include "core/checkpoints/hub.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/checkpoints/hub_download.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

fs::path PathVariable(const char* name, const fs::path& otherwise) {
  const std::string path = Variable(name, otherwise);
  return path.starts_with("~/") ? Variable("HOME") + path.substr(1) : path;
}

std::string FirstWord(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// One repository's folder in the cache: blobs/<checksum>, snapshots/<commit>/<file> as links to
// the blobs, and refs/<revision> holding a commit.
class CachedRepository {
 public:
  CachedRepository(const std::string& id, const HubOptions& options)
      : id_(id),
        options_(options),
        folder_(options.cache / ("models--" + absl::StrReplaceAll(id, {{"/", "--"}}))) {}

  std::optional<ModelFolder> Find(const std::string& revision,
                                  const std::vector<std::string>& files) const {
    const std::string commit =
        IsCommitHash(revision) ? revision : FirstWord(folder_ / "refs" / revision);
    if (!IsCommitHash(commit)) return std::nullopt;
    for (const std::string& file : files) {
      if (!fs::exists(Snapshot(commit) / file)) return std::nullopt;
    }
    return ModelFolder{Snapshot(commit), commit};
  }

  absl::StatusOr<ModelFolder> Download(const std::string& revision,
                                       const std::vector<std::string>& files) const {
    // Later files are asked for by commit, in case the branch moves meanwhile.
    std::string commit = revision;
    for (const std::string& file : files) {
      PLUME_ASSIGN_OR_RETURN(const HubFileInfo info, AskHub(Request(commit, file)));
      commit = info.commit;
      if (!fs::exists(Snapshot(commit) / file)) PLUME_RETURN_IF_ERROR(DownloadFile(file, info));
    }
    if (commit != revision) PLUME_RETURN_IF_ERROR(PointRef(revision, commit));
    return ModelFolder{Snapshot(commit), commit};
  }

 private:
  fs::path Snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  HttpRequest Request(const std::string& revision, const std::string& file) const {
    return {absl::StrCat(absl::StripSuffix(options_.endpoint, "/"), "/", id_, "/resolve/",
                         absl::StrReplaceAll(revision, {{"/", "%2F"}}), "/", file),
            options_.token};
  }

  absl::Status DownloadFile(const std::string& file, const HubFileInfo& info) const {
    const fs::path blob = folder_ / "blobs" / info.checksum;
    const fs::path link = Snapshot(info.commit) / file;
    // The lock that huggingface_hub takes for the same file.
    const fs::path lock_path =
        options_.cache / ".locks" / folder_.filename() / (info.checksum + ".lock");
    for (const fs::path& path : {blob, link, lock_path}) fs::create_directories(path.parent_path());
    const int lock = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) return absl::ErrnoToStatus(errno, "cannot create " + lock_path.string());
    const absl::Cleanup unlock = [lock] { close(lock); };
    // Where a file system has no locks, the checksum still catches a clash.
    flock(lock, LOCK_EX);

    if (!fs::exists(blob)) {
      PLUME_RETURN_IF_ERROR(
          DownloadChecked(Request(info.commit, file), info.checksum, blob, options_.reporter));
    }
    if (!fs::exists(link)) {
      fs::remove(link);  // It may dangle.
      fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
    }
    return absl::OkStatus();
  }

  absl::Status PointRef(const std::string& revision, const std::string& commit) const {
    const fs::path ref = folder_ / "refs" / revision;
    if (FirstWord(ref) == commit) return absl::OkStatus();
    fs::create_directories(ref.parent_path());
    const fs::path draft = folder_ / absl::StrCat(".ref-", std::random_device()());
    if (!(std::ofstream(draft) << commit << std::flush)) {
      return absl::ErrnoToStatus(errno, "cannot write " + draft.string());
    }
    fs::rename(draft, ref);
    return absl::OkStatus();
  }

  std::string id_;
  const HubOptions& options_;
  fs::path folder_;
};

}  // namespace

bool IsPlainName(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  return std::ranges::all_of(parts, [](std::string_view part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
  });
}

HubOptions HubOptions::FromEnvironment() {
  const fs::path home =
      PathVariable("HF_HOME", PathVariable("XDG_CACHE_HOME", "~/.cache") / "huggingface");
  const std::string offline = absl::AsciiStrToUpper(Variable("HF_HUB_OFFLINE"));
  HubOptions options;
  options.cache = PathVariable("HF_HUB_CACHE", home / "hub");
  options.endpoint = Variable("HF_ENDPOINT", options.endpoint);
  options.token = Variable("HF_TOKEN", FirstWord(home / "token"));
  options.offline = offline == "1" || offline == "ON" || offline == "YES" || offline == "TRUE";
  return options;
}

absl::StatusOr<ModelFolder> FindModel(const std::string& model,
                                      const std::vector<std::string>& files,
                                      const HubOptions& options) try {
  if (fs::is_directory(model)) {
    for (const std::string& file : files) {
      if (fs::exists(fs::path(model) / file)) continue;
      return absl::NotFoundError(absl::StrCat("the folder ", model, " has no ", file));
    }
    return ModelFolder{.path = model};
  }

  const size_t at = model.find('@');
  const std::string id = model.substr(0, at);
  const std::string revision = at == std::string::npos ? "main" : model.substr(at + 1);
  if (fs::exists(model) || std::ranges::count(id, '/') != 1 || !IsPlainName(id) ||
      !IsPlainName(revision)) {
    return InvalidArgument("model '", model,
                           "' is neither a folder nor a hub id such as "
                           "facebook/esm2_t6_8M_UR50D or facebook/esm2_t6_8M_UR50D@main");
  }
  const CachedRepository repository(id, options);
  if (options.offline || !options.refresh) {
    if (auto cached = repository.Find(revision, files)) return *std::move(cached);
  }
  if (options.offline) {
    return absl::NotFoundError(absl::StrCat(
        model, " is not in the cache at ", options.cache.string(),
        " and HF_HUB_OFFLINE is set; run `plume download ", model, "` where there is a network"));
  }
  return repository.Download(revision, files);
} catch (const fs::filesystem_error& error) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot use ", error.path1().string(), ": ", error.code().message()));
}

}  // namespace plume
