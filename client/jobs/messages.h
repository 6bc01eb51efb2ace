#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "client/formats/record.h"
#include "plume/v1/result.pb.h"

namespace plume {

// On stderr, every failure and the first few warnings of each kind.
class Messages {
 public:
  void Say(std::string_view level, const Record& record, std::string_view key,
           std::string_view text) const;
  void Warn(const std::string& kind, const Record& record, std::string_view key,
            std::string_view text);
  void Notice(const v1::Notice& notice, const Record& record, std::string_view key);
  void CountTheRest() const;

 private:
  std::map<std::string, size_t> counts_;
  bool noted_gaps_ = false;
};

}  // namespace plume
