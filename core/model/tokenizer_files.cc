#include "core/model/tokenizer_files.h"

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/checkpoints/mapped_file.h"
#include "core/sequences/vocabulary.h"

namespace plume {
namespace {

using nlohmann::json;
using IdsByToken = std::map<std::string, size_t, std::less<>>;

absl::Status CheckIds(const IdsByToken& ids) {
  for (size_t id = 0; id < kVocabulary.size(); ++id) {
    if (kVocabulary[id] == "<null_1>") continue;  // ESM C has its chain break there.
    const auto found = ids.find(kVocabulary[id]);
    if (found != ids.end() && found->second == id) continue;
    return InvalidArgument("the vocabulary gives '", kVocabulary[id], "' ",
                           found == ids.end() ? "no id" : absl::StrCat("the id ", found->second),
                           ", but Plume reads only ESM's own, in which it has ", id);
  }
  return absl::OkStatus();
}

absl::Status CheckList(std::string_view text) {
  IdsByToken ids;
  size_t id = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ids[std::string(absl::StripAsciiWhitespace(line))] = id++;
  }
  return CheckIds(ids);
}

absl::Status CheckModel(std::string_view text) {
  return CheckIds(json::parse(text).at("model").at("vocab").get<IdsByToken>());
}

absl::Status CheckSpecialTokens(std::string_view text) {
  const json fields = json::parse(text);
  for (const auto& [name, id] :
       {std::pair("cls_token", kClsToken), {"eos_token", kEosToken}, {"mask_token", kMaskToken}}) {
    const json given = fields.value(name, json());
    const json token = given.is_object() ? given.at("content") : given;
    if (token.is_null() || token == kVocabulary[id]) continue;
    return InvalidArgument("'", name, "' is ", token.dump(), ", but Plume needs ", kVocabulary[id]);
  }
  return absl::OkStatus();
}

absl::Status CheckFile(const std::filesystem::path& path,
                       absl::Status (*check)(std::string_view text)) try {
  if (std::error_code error; !std::filesystem::exists(path, error)) return absl::OkStatus();
  PLUME_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  return At(path.string(), check(file.bytes()));
} catch (const json::exception& error) {
  return InvalidArgument(path.string(), " does not describe a vocabulary: ", error.what());
}

}  // namespace

absl::Status CheckTokenizer(const std::filesystem::path& folder) {
  PLUME_RETURN_IF_ERROR(CheckFile(folder / "vocab.txt", CheckList));
  PLUME_RETURN_IF_ERROR(CheckFile(folder / "tokenizer.json", CheckModel));
  PLUME_RETURN_IF_ERROR(CheckFile(folder / "special_tokens_map.json", CheckSpecialTokens));
  return CheckFile(folder / "tokenizer_config.json", CheckSpecialTokens);
}

}  // namespace plume
