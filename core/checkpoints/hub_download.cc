#include "core/checkpoints/hub_download.h"

#include <openssl/evp.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits && std::ranges::all_of(text, absl::ascii_isxdigit);
}

bool Matches(const fs::path& path, std::string_view checksum) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool git_blob = checksum.size() == kSha1Digits;
  EVP_DigestInit(hash.get(), git_blob ? EVP_sha1() : EVP_sha256());
  if (git_blob) {
    const std::string prefix = absl::StrCat("blob ", fs::file_size(path));
    EVP_DigestUpdate(hash.get(), prefix.c_str(), prefix.size() + 1);
  }
  std::vector<char> block(size_t{1} << 20);
  for (std::ifstream file(path, std::ios::binary); file;) {
    file.read(block.data(), static_cast<std::streamsize>(block.size()));
    EVP_DigestUpdate(hash.get(), block.data(), file.gcount());
  }
  std::string digest(checksum.size() / 2, '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest) == checksum;
}

absl::Status Refusal(const HttpRequest& request, int code) {
  const std::string answer = absl::StrCat(request.url, " answers HTTP ", code);
  if (code == 401 || code == 403) {
    return absl::PermissionDeniedError(
        answer + "; check the model's name, and set HF_TOKEN if it is private or gated");
  }
  if (code == 404) {
    return absl::NotFoundError(answer +
                               "; check the model's name and revision, and that it has this file");
  }
  return absl::UnavailableError(answer);
}

}  // namespace

bool IsCommitHash(std::string_view text) { return IsHex(text, kSha1Digits); }

absl::StatusOr<HubFileInfo> AskHub(const HttpRequest& request) {
  constexpr int kMaxRedirects = 5;
  // The hub redirects a renamed repository first, and names the commit when it redirects to
  // storage.
  const std::string origin = request.url.substr(0, request.url.find('/', sizeof("https://")) + 1);
  PLUME_ASSIGN_OR_RETURN(HttpReply reply, HttpHead(request));
  for (int hop = 0; hop < kMaxRedirects; ++hop) {
    if (reply.headers.contains("x-repo-commit") || reply.redirect_url.empty()) break;
    const bool same_host = reply.redirect_url.starts_with(origin);
    PLUME_ASSIGN_OR_RETURN(reply,
                           HttpHead({reply.redirect_url, same_host ? request.bearer_token : ""}));
  }
  if (reply.code >= 400) return Refusal(request, reply.code);

  std::string_view tag =
      reply.headers[reply.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  tag = absl::StripSuffix(absl::StripPrefix(absl::StripPrefix(tag, "W/"), "\""), "\"");
  HubFileInfo info = {.commit = reply.headers["x-repo-commit"], .checksum = std::string(tag)};
  if (!IsCommitHash(info.commit) || !(IsHex(tag, kSha1Digits) || IsHex(tag, kSha256Digits))) {
    return absl::UnavailableError(
        request.url + " answers without a commit and a checksum; is HF_ENDPOINT a model hub?");
  }
  return info;
}

absl::Status DownloadChecked(const HttpRequest& request, std::string_view checksum,
                             const fs::path& destination, const Reporter& reporter) {
  constexpr int kTries = 3;
  constexpr double kMegabyte = 1e6;
  const fs::path partial = destination.string() + ".incomplete";
  absl::Status status;
  for (int tries = 0; tries < kTries; ++tries) {
    status = HttpResume(request, partial, [&](int64_t done, int64_t total) {
      if (total >= kMegabyte) reporter.progress("MB", done / kMegabyte, total / kMegabyte);
    });
    if (absl::IsUnavailable(status)) continue;
    if (status.ok() && Matches(partial, checksum)) {
      fs::rename(partial, destination);
      return status;
    }
    if (status.ok()) {
      status = absl::DataLossError(
          absl::StrCat(request.url, ": the download does not have the checksum ", checksum));
    } else if (!absl::IsOutOfRange(status)) {
      return status;
    }
    fs::remove(partial);
  }
  return status;
}

}  // namespace plume
