#pragma once

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <string>

namespace uncanny::kernels {

/// Runs `test` once for each instruction set that was compiled in and that this machine has.
template <class Test>
void for_each_target(const Test& test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO("instruction set: ", std::string(hwy::TargetName(target)));
    // Lower targets have higher bits. A kernel that lacks this one takes the next below it.
    hwy::GetChosenTarget().Update(hwy::SupportedTargets() & -target);
    test();
  }
  hwy::GetChosenTarget().DeInit();
}

}  // namespace uncanny::kernels
