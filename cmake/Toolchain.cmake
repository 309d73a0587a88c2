# Compiler and linker flags for everything that we build.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# -O3 costs build time and gains nothing: the hot loops are vectorised by hand.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -fno-math-errno)

# Each Highway target is one more compilation of every kernel. These add nothing that we use, and
# those that add dot products serve the narrow tile alone.
set(UNCANNY_SKIPPED_TARGETS "HWY_SSSE3|HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE")
set(UNCANNY_DOT_PRODUCT_TARGETS "HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_NEON_BF16")

if(UNCANNY_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1")
  add_compile_options(-fsanitize=${UNCANNY_SANITIZE} -fno-sanitize-recover=all)
  # One instruction set, the best that this machine has.
  add_compile_options(-march=native -DHWY_COMPILE_ONLY_STATIC)
  add_link_options(-fsanitize=${UNCANNY_SANITIZE})
endif()
