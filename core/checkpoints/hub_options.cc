#include "core/checkpoints/hub_options.h"

#include <cstdlib>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

std::string Variable(const std::string& name, const std::string& otherwise = "") {
  const char* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// Python expands a leading ~, and folders such as $SCRATCH or ${USER}.
fs::path PathVariable(const char* name, const fs::path& otherwise) {
  std::string expanded;
  for (const std::string_view part : absl::StrSplit(Variable(name, otherwise), '/')) {
    std::string_view variable = part == "~" && expanded.empty() ? "$HOME" : part;
    const bool names_one = absl::ConsumePrefix(&variable, "$");
    if (absl::ConsumePrefix(&variable, "{")) absl::ConsumeSuffix(&variable, "}");
    expanded += names_one ? Variable(std::string(variable), std::string(part)) : part;
    expanded += '/';
  }
  expanded.pop_back();
  return expanded;
}

bool IsTrue(const std::string& value) {
  const std::string upper = absl::AsciiStrToUpper(value);
  return upper == "1" || upper == "ON" || upper == "YES" || upper == "TRUE";
}

}  // namespace

std::string FirstWord(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

HubOptions HubOptions::FromEnvironment() {
  const fs::path home =
      PathVariable("HF_HOME", PathVariable("XDG_CACHE_HOME", "~/.cache") / "huggingface");
  HubOptions options;
  options.cache = PathVariable("HF_HUB_CACHE", PathVariable("HUGGINGFACE_HUB_CACHE", home / "hub"));
  options.endpoint = Variable("HF_ENDPOINT", options.endpoint);
  options.offline = IsTrue(Variable("HF_HUB_OFFLINE", Variable("TRANSFORMERS_OFFLINE")));
  if (!IsTrue(Variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
    const std::string saved = FirstWord(PathVariable("HF_TOKEN_PATH", home / "token"));
    options.token = Variable("HF_TOKEN", Variable("HUGGING_FACE_HUB_TOKEN", saved));
    absl::StripAsciiWhitespace(&options.token);
  }
  return options;
}

}  // namespace plume
