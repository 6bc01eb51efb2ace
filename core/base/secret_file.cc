#include "core/base/secret_file.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

absl::StatusOr<std::string> ReadUpTo(const std::string& path, size_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open " + path);
  std::string content(max_bytes + 1, '\0');
  content.resize(file.read(content.data(), std::ssize(content)).gcount());
  if (content.size() > max_bytes) return InvalidArgument(path, " is over ", max_bytes, " bytes");
  return std::string(absl::StripPrefix(content, "\xEF\xBB\xBF"));
}

}  // namespace

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  PLUME_ASSIGN_OR_RETURN(std::string pem, ReadUpTo(path, size_t{1} << 20));
  if (absl::StrContains(pem, "-----BEGIN ")) return pem;
  return InvalidArgument(path, " is not in PEM form, which has a line -----BEGIN ...");
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  if (path.empty()) return "";
  PLUME_ASSIGN_OR_RETURN(std::string token, ReadUpTo(path, 4096));
  absl::StripAsciiWhitespace(&token);
  if (!token.empty() && std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return InvalidArgument(path, " must hold one token of printable ASCII, with no spaces");
}

}  // namespace plume
