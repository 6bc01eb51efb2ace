#pragma once

#include <string>

#include "core/kernels/instruction_sets.h"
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

#define PLUME_ON_EACH_INSTRUCTION_SET(Suite)                                         \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(AvailableInstructionSets()), \
                           [](const auto& test) { return test.param; })

}  // namespace plume
