#include "core/checkpoints/hub_download.h"

#include <openssl/evp.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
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

// Of `prefix` and then of what `stream` holds.
std::string Digest(const EVP_MD* kind, std::string_view prefix, std::ifstream stream) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), kind);
  EVP_DigestUpdate(hash.get(), prefix.data(), prefix.size());
  for (std::vector<char> block(size_t{1} << 20); stream;) {
    stream.read(block.data(), static_cast<std::streamsize>(block.size()));
    EVP_DigestUpdate(hash.get(), block.data(), stream.gcount());
  }
  std::string digest(EVP_MD_get_size(kind), '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest);
}

bool Matches(const fs::path& path, const HubFileInfo& info) {
  const uint64_t size = fs::file_size(path);
  if (!info.hashed) return info.size.value_or(size) == size;
  const auto is = [&](const EVP_MD* kind, const std::string& prefix) {
    return Digest(kind, prefix, std::ifstream(path, std::ios::binary)) == info.blob;
  };
  if (info.blob.size() == kSha256Digits) return is(EVP_sha256(), "");
  // The hub gives Git's hash of a small file, and some mirrors its plain SHA-1.
  return is(EVP_sha1(), absl::StrCat("blob ", size) + '\0') || is(EVP_sha1(), "");
}

absl::Status Refusal(const HttpRequest& request, int code) {
  const std::string answer = absl::StrCat(request.url, " answers HTTP ", code);
  if (code == 401 || code == 403) {
    return absl::PermissionDeniedError(
        answer +
        "; check the model's name, and if it is private or gated, set HF_TOKEN and not "
        "HF_HUB_DISABLE_IMPLICIT_TOKEN");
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
    PLUME_ASSIGN_OR_RETURN(
        reply,
        HttpHead({reply.redirect_url, same_host ? request.bearer_token : "", request.reporter}));
  }
  if (reply.code >= 400) return Refusal(request, reply.code);

  std::string_view tag =
      reply.headers[reply.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  tag = absl::StripSuffix(absl::StripPrefix(absl::StripPrefix(tag, "W/"), "\""), "\"");
  HubFileInfo info = {.commit = reply.headers["x-repo-commit"],
                      .blob = absl::AsciiStrToLower(tag),
                      .hashed = IsHex(tag, kSha1Digits) || IsHex(tag, kSha256Digits)};
  if (!IsCommitHash(info.commit)) {
    return absl::UnavailableError(request.url +
                                  " answers without a commit; is HF_ENDPOINT a model hub?");
  }
  // Any other tag may be the same for two files, as when it is made of a time and a size.
  if (!info.hashed) {
    info.blob = Digest(EVP_sha256(), absl::StrCat(info.commit, request.url, tag), std::ifstream());
  }
  const char* length = reply.redirect_url.empty() ? "content-length" : "x-linked-size";
  if (uint64_t size = 0; absl::SimpleAtoi(reply.headers[length], &size)) info.size = size;
  return info;
}

absl::Status DownloadChecked(const HttpRequest& request, const HubFileInfo& info,
                             const fs::path& partial) {
  constexpr int kTries = 3;
  constexpr double kMegabyte = 1e6;
  // What an earlier run left could not be checked.
  if (!info.hashed) fs::remove(partial);
  absl::Status status;
  for (int tries = 0; tries < kTries; ++tries) {
    status = HttpResume(request, partial, [&](int64_t done, int64_t total) {
      if (total >= kMegabyte) request.reporter.progress("MB", done / kMegabyte, total / kMegabyte);
    });
    if (absl::IsUnavailable(status)) continue;
    if (status.ok() && Matches(partial, info)) return status;
    if (status.ok()) {
      status =
          absl::DataLossError(absl::StrCat(request.url, ": the download does not have the ",
                                           info.hashed ? "checksum " + info.blob : "stated size"));
    } else if (!absl::IsOutOfRange(status)) {
      return status;
    }
    fs::remove(partial);
  }
  return status;
}

}  // namespace plume
