// A model's files in a folder, or in the Hugging Face cache, which is shared with Python.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/checkpoints/hub_download.h"
#include "core/checkpoints/hub_options.h"

namespace plume {

// Whether all parts of a name are safe both in a URL and in a path.
bool IsPlainName(std::string_view name);

struct ModelFolder {
  std::filesystem::path path;
  std::string revision;  // The hub's commit; empty for a local folder.
};

// A folder, or one commit of a repository. Offline that is the commit in the cache, and otherwise
// the one that the hub first names, even if the branch moves meanwhile.
class ModelSource {
 public:
  // `model` is a folder, or else a hub id, owner/name[@revision].
  static absl::StatusOr<ModelSource> Open(const std::string& model, const HubOptions& options);

  bool downloads() const { return !id_.empty() && !options_.offline; }

  // Known once a file has been found.
  const ModelFolder& folder() const { return folder_; }

  // NOT_FOUND if there is no such file. Downloads nothing.
  absl::Status Find(const std::string& file);

  // Finds the file, and puts it in the folder if it is not there yet.
  absl::Status Fetch(const std::string& file);

  // Makes this commit the one that its branch or tag means in the cache.
  absl::Status Keep() const;

 private:
  explicit ModelSource(HubOptions options) : options_(std::move(options)) {}

  void Pin(const std::string& commit);
  bool IsOnDisk(const std::string& file) const;
  HttpRequest Request(const std::string& file) const;
  absl::Status Download(const std::string& file, const HubFileInfo& info) const;

  HubOptions options_;
  std::string id_;  // Empty for a folder.
  std::string revision_;
  // Holds blobs/<checksum>, snapshots/<commit>/<file> as links to those, and refs/<revision>.
  std::filesystem::path repository_;
  ModelFolder folder_;
  std::map<std::string, HubFileInfo> offered_;
};

}  // namespace plume
