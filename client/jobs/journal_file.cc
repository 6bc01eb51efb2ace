#include "client/jobs/journal_file.h"

#include <cstdint>

#include "absl/crc/crc32c.h"

namespace plume {
namespace {

struct Frame {
  std::array<uint32_t, 3> sizes;
  uint32_t checksum;
};

uint32_t Checksum(const JournalFields& fields) {
  // So that a run of zeros is no entry. It is the same in every version.
  absl::crc32c_t sum = absl::ComputeCrc32c("plume journal 1");
  for (const std::string& field : fields) sum = absl::ExtendCrc32c(sum, field);
  return static_cast<uint32_t>(sum);
}

}  // namespace

std::optional<JournalFields> ReadJournalFields(std::istream& file, size_t& bytes_left) {
  Frame frame = {};
  if (!file.read(reinterpret_cast<char*>(&frame), sizeof(frame))) return std::nullopt;
  bytes_left -= sizeof(frame);
  JournalFields fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (frame.sizes[i] > bytes_left) return std::nullopt;
    bytes_left -= frame.sizes[i];
    fields[i].resize(frame.sizes[i]);
    file.read(fields[i].data(), frame.sizes[i]);
  }
  if (!file || Checksum(fields) != frame.checksum) return std::nullopt;
  return fields;
}

void WriteJournalFields(const JournalFields& fields, std::ostream& file) {
  Frame frame = {.checksum = Checksum(fields)};
  for (size_t i = 0; i < fields.size(); ++i) frame.sizes[i] = fields[i].size();
  file.write(reinterpret_cast<const char*>(&frame), sizeof(frame));
  for (const std::string& field : fields) file << field;
}

}  // namespace plume
