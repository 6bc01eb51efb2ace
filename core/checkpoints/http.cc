#include "core/checkpoints/http.h"

#include <curl/curl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "core/base/status.h"

namespace plume {
namespace {

// NOLINTBEGIN(google-runtime-int): libcurl's interface is written in `long`.

class Transfer {
 public:
  using Progress = std::function<void(int64_t done, int64_t total)>;

  explicit Transfer(const HttpRequest& request) : url_(request.url), reporter_(request.reporter) {
    Set(CURLOPT_URL, url_.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_USERAGENT, "plume");
    Set(CURLOPT_ERRORBUFFER, error_);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFOFUNCTION, &Transfer::Report);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_CONNECTTIMEOUT, 30L);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, 300L);
    if (!request.bearer_token.empty()) {
      Set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      Set(CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
    }
    // libcurl's own default lies in the build environment, which a release archive leaves behind.
    // These are Alpine's, SUSE's, Red Hat's and Debian's.
    for (const char* bundle :
         {"/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/certs/ca-certificates.crt"}) {
      if (access(bundle, R_OK) == 0) Set(CURLOPT_CAINFO, bundle);
    }
    // The curl program reads these, but its library does not.
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      const char* bundle = std::getenv(variable);
      if (bundle != nullptr && *bundle != '\0') Set(CURLOPT_CAINFO, bundle);
    }
  }

  CURL* curl() const { return curl_.get(); }

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(curl(), option, value);
  }

  int ReplyCode() const {
    long code = 0;
    curl_easy_getinfo(curl(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  absl::Status Perform(Progress progress = nullptr) {
    progress_ = std::move(progress);
    CURLcode result = curl_easy_perform(curl());
    for (int tries = 1; ReplyCode() == kTooManyRequests; ++tries) {
      PLUME_RETURN_IF_ERROR(BackOff(tries));
      result = curl_easy_perform(curl());
    }
    PLUME_RETURN_IF_ERROR(reporter_.still_waiting());
    if (result == CURLE_OK) return absl::OkStatus();
    const std::string message =
        absl::StrCat(url_, ": ", error_[0] != '\0' ? error_ : curl_easy_strerror(result));
    if (result == CURLE_RANGE_ERROR) return absl::OutOfRangeError(message);
    if (result == CURLE_WRITE_ERROR) return absl::DataLossError(message + "; is the disk full?");
    return absl::UnavailableError(message);
  }

 private:
  static constexpr int kTooManyRequests = 429;

  // libcurl calls it at least once a second, and stops unless it returns 0.
  static int Report(void* transfer, curl_off_t total, curl_off_t done, curl_off_t /*upload*/,
                    curl_off_t /*uploaded*/) {
    const Transfer& self = *static_cast<Transfer*>(transfer);
    if (self.progress_ && total > 0) self.progress_(done, total);
    return self.reporter_.still_waiting().ok() ? 0 : 1;
  }

  // The hub sends `RateLimit: "resolvers";r=0;t=55` when no request is left for 55 seconds.
  std::optional<int64_t> SecondsAskedFor() const {
    curl_header* header = nullptr;
    if (curl_easy_header(curl(), "RateLimit", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
      const std::string limit = absl::StrReplaceAll(header->value, {{" ", ""}});
      const std::vector<std::string_view> around = absl::StrSplit(limit, ";r=0;t=");
      if (around.size() > 1) return std::strtoll(std::string(around[1]).c_str(), nullptr, 10);
    }
    if (curl_easy_header(curl(), "Retry-After", 0, CURLH_HEADER, -1, &header) != CURLHE_OK) {
      return std::nullopt;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl(), CURLINFO_RETRY_AFTER, &seconds);
    return seconds;
  }

  absl::Status BackOff(int tries) const {
    constexpr int kMostTries = 6;
    constexpr int64_t kLongestWait = 600;  // Two of the hub's windows.
    const int64_t seconds = SecondsAskedFor().value_or(1U << (tries - 1U));
    const std::string refusal = url_ + " answers HTTP 429, too many requests";
    if (tries == kMostTries || seconds > kLongestWait) {
      return absl::ResourceExhaustedError(absl::StrCat(refusal, "; try again in ", seconds,
                                                       " s, or set HF_TOKEN for a higher limit"));
    }
    reporter_.say(absl::StrCat(refusal, "; waiting ", seconds, " s"));
    // The headers round down.
    const absl::Time end = absl::Now() + absl::Seconds(seconds > 0 ? seconds + 1 : 0);
    while (absl::Now() < end && reporter_.still_waiting().ok())
      absl::SleepFor(absl::Milliseconds(100));
    return reporter_.still_waiting();
  }

  std::string url_;
  Reporter reporter_;
  Progress progress_;
  char error_[CURL_ERROR_SIZE] = {};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_ = {curl_easy_init(), curl_easy_cleanup};
};

// NOLINTEND(google-runtime-int)

}  // namespace

absl::StatusOr<HttpReply> HttpHead(const HttpRequest& request) {
  Transfer transfer(request);
  transfer.Set(CURLOPT_NOBODY, 1L);
  PLUME_RETURN_IF_ERROR(transfer.Perform());

  HttpReply reply = {.code = transfer.ReplyCode()};
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(transfer.curl(), CURLH_HEADER, -1, header)) != nullptr) {
    reply.headers[absl::AsciiStrToLower(header->name)] = header->value;
  }
  char* redirect_url = nullptr;
  curl_easy_getinfo(transfer.curl(), CURLINFO_REDIRECT_URL, &redirect_url);
  if (redirect_url != nullptr) reply.redirect_url = redirect_url;
  return reply;
}

absl::Status HttpResume(const HttpRequest& request, const std::filesystem::path& file,
                        absl::FunctionRef<void(int64_t done, int64_t total)> progress) {
  const std::unique_ptr<FILE, int (*)(FILE*)> output(std::fopen(file.c_str(), "abe"), std::fclose);
  if (output == nullptr) return absl::ErrnoToStatus(errno, "cannot write " + file.string());
  const curl_off_t have = ftello(output.get());

  Transfer transfer(request);
  transfer.Set(CURLOPT_FOLLOWLOCATION, 1L);
  transfer.Set(CURLOPT_FAILONERROR, 1L);
  transfer.Set(CURLOPT_RESUME_FROM_LARGE, have);
  transfer.Set(CURLOPT_WRITEDATA, output.get());
  PLUME_RETURN_IF_ERROR(
      transfer.Perform([&](int64_t done, int64_t total) { progress(have + done, have + total); }));
  if (std::fflush(output.get()) != 0 || fsync(fileno(output.get())) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write " + file.string());
  }
  return absl::OkStatus();
}

}  // namespace plume
