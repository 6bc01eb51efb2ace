// A journal's entries on disk. Each has a checksum, so a torn last one is simply not there.
#pragma once

#include <array>
#include <istream>
#include <optional>
#include <ostream>
#include <string>

namespace plume {

using JournalFields = std::array<std::string, 3>;

// `bytes_left` is what the file has from here on. Nothing at the end, or at a damaged entry.
std::optional<JournalFields> ReadJournalFields(std::istream& file, size_t& bytes_left);

void WriteJournalFields(const JournalFields& fields, std::ostream& file);

}  // namespace plume
