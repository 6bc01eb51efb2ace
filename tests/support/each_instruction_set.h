#pragma once

#include <string>

#include "absl/strings/str_replace.h"
#include "core/backend/cpu/kernels/instruction_sets.h"
#include "tests/support/support.h"

namespace plume {

class EachInstructionSet : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    ASSERT_THAT(UseInstructionSet(GetParam()), IsOk());
    ASSERT_EQ(CurrentInstructionSet(), GetParam());
  }

  void TearDown() override { CHECK_OK(UseInstructionSet(AvailableInstructionSets().front())); }
};

inline std::string AsTestName(const testing::TestParamInfo<std::string>& test) {
  return absl::StrReplaceAll(test.param, {{"-", "_"}});
}

#define PLUME_ON_EACH_INSTRUCTION_SET(Suite) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(AvailableInstructionSets()), AsTestName)

}  // namespace plume
