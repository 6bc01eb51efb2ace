#include "server/handlers/results.h"

#include "server/flag_names.h"

namespace plume {
namespace {

v1::NoticeKind ToKind(Notice::Kind kind) {
  switch (kind) {
    case Notice::Kind::kLetterReplaced:
      return v1::NOTICE_KIND_LETTER_REPLACED;
    case Notice::Kind::kGapsDropped:
      return v1::NOTICE_KIND_GAPS_DROPPED;
    case Notice::Kind::kMayHaveStop:
      return v1::NOTICE_KIND_MAY_HAVE_STOP;
    case Notice::Kind::kLooksLikeDna:
      return v1::NOTICE_KIND_LOOKS_LIKE_DNA;
    case Notice::Kind::kWindowed:
      return v1::NOTICE_KIND_WINDOWED;
    case Notice::Kind::kTruncated:
      return v1::NOTICE_KIND_TRUNCATED;
  }
  return v1::NOTICE_KIND_UNSPECIFIED;
}

}  // namespace

v1::Result Describe(const ProteinResult& result) {
  v1::Result message;
  message.set_residues(result.residues);
  message.set_input_length(result.input_length);
  message.set_windowed(result.windowed);
  message.set_truncated(result.truncated);
  for (const Notice& notice : result.notices) {
    v1::Notice& added = *message.add_notices();
    added.set_kind(ToKind(notice.kind));
    added.set_message(notice.message);
  }
  return message;
}

v1::Result Describe(const Protein& protein, const ModelInfo& model) {
  return Describe({.residues = Letters(protein.residues),
                   .input_length = protein.residues.size(),
                   .windowed = protein.residues.size() > model.window_residues,
                   .notices = protein.notices});
}

v1::Error ToError(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(WithFlagNames(status).message());
  return error;
}

}  // namespace plume
