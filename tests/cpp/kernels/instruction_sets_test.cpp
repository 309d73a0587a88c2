#include "kernels/simd/instruction_sets.h"

#include <doctest/doctest.h>
#include <hwy/targets.h>

TEST_CASE("we detect the instruction sets that Highway's own library does") {
  constexpr int64_t kChosenAtRunTime = HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_NEON;
  CHECK((uncanny::kernels::usable_instruction_sets() & kChosenAtRunTime) ==
        (hwy::SupportedTargets() & kChosenAtRunTime));
}
