cmake_minimum_required(VERSION 3.25)
project(uncanny LANGUAGES C CXX)

option(UNCANNY_TESTS "Build the C++ tests" OFF)
option(UNCANNY_FETCH_LIBRARIES "Fetch our C++ libraries and codecs from conda-forge" OFF)
set(UNCANNY_SANITIZE "" CACHE STRING "Sanitisers to build with, as -fsanitize takes them")

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)
include(cmake/Dependencies.cmake)

find_package(Threads REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

uncanny_layer(base)
# fmt is compiled once, in base/format.cpp, so only its headers are needed.
target_include_directories(base SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

uncanny_layer(kernels USES base)
target_link_libraries(kernels PRIVATE hwy::hwy)
file(GLOB_RECURSE wide_kernels CONFIGURE_DEPENDS src/kernels/*.cpp)
list(FILTER wide_kernels EXCLUDE REGEX "/narrow/tile.cpp$")
set(skipped "HWY_DISABLED_TARGETS=(${UNCANNY_SKIPPED_TARGETS})")
set_source_files_properties(${wide_kernels} PROPERTIES COMPILE_DEFINITIONS
  "HWY_DISABLED_TARGETS=(${UNCANNY_SKIPPED_TARGETS}|${UNCANNY_DOT_PRODUCT_TARGETS})")
set_source_files_properties(src/kernels/narrow/tile.cpp PROPERTIES COMPILE_DEFINITIONS ${skipped})
target_compile_definitions(kernels INTERFACE ${skipped})

uncanny_layer(runtime USES base)
target_link_libraries(runtime PRIVATE nlohmann_json::nlohmann_json)
uncanny_layer(checks USES runtime)
target_link_libraries(checks PRIVATE nlohmann_json::nlohmann_json)
uncanny_layer(ops USES kernels runtime)
uncanny_layer(collectives USES ops)
# UCX is opened at run time, and only by jobs that span hosts.
find_path(UCX_HEADERS ucp/api/ucp.h REQUIRED)
target_include_directories(collectives SYSTEM PRIVATE ${UCX_HEADERS})
target_link_libraries(collectives PRIVATE nlohmann_json::nlohmann_json)

uncanny_layer(aicore USES ops)

target_link_libraries(ops PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
# Fully optimised, Eigen's factorisations take too much of the build's time.
set_source_files_properties(src/ops/linalg/factorize.cpp PROPERTIES
  COMPILE_DEFINITIONS EIGEN_DONT_VECTORIZE)
if(NOT UNCANNY_SANITIZE)
  set_source_files_properties(src/ops/linalg/factorize.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()

uncanny_layer(graph USES ops)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(graph SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(graph PRIVATE nlohmann_json::nlohmann_json)

uncanny_layer(triton USES ops)
target_include_directories(triton SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${PROJECT_BINARY_DIR}/generated)
# Each translated kernel starts with these two headers, which the library carries as a string.
set(prelude "")
foreach(header src/triton/device/services.h src/triton/device/prelude.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(APPEND prelude "${text}")
endforeach()
file(CONFIGURE OUTPUT generated/triton_prelude.inc CONTENT [[R"prelude(@prelude@)prelude"]] @ONLY)

uncanny_layer(abi USES checks collectives graph triton)
target_link_libraries(abi PRIVATE nlohmann_json::nlohmann_json)
# Clients pass libstdc++'s old std::string to ge::. Sources in old_strings/ convert and forward, and
# include no header of ours that holds a std::string, since that would have two layouts. They never
# hand out a string with no capacity: each copy of libstdc++ would free the other's empty string.
file(GLOB old_strings CONFIGURE_DEPENDS src/abi/ge/old_strings/*.cpp)
set_source_files_properties(${old_strings} PROPERTIES COMPILE_DEFINITIONS _GLIBCXX_USE_CXX11_ABI=0)

uncanny_layer(media USES ops)
find_path(CODEC_HEADERS wels/codec_api.h REQUIRED)
target_include_directories(media SYSTEM PRIVATE ${CODEC_HEADERS})
uncanny_layer(dvpp USES abi media)

uncanny_layer(tools USES graph triton)
target_link_libraries(tools PRIVATE CLI11::CLI11)
# The version is written once, in the Python package.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/uncanny/__init__.py)
file(STRINGS python/uncanny/__init__.py version_line REGEX "^__version__")
string(REGEX MATCH "\".*\"" quoted_version "${version_line}")
target_compile_definitions(tools PRIVATE UNCANNY_VERSION=${quoted_version})

# These only plan work, so they are built for a short compilation.
if(NOT UNCANNY_SANITIZE)
  target_compile_options(graph PRIVATE -Og)
  target_compile_options(dvpp PRIVATE -Og)
  target_compile_options(tools PRIVATE -O0)
  file(GLOB type_sources CONFIGURE_DEPENDS src/ops/*/*types.cpp src/ops/schema/listing.cpp)
  file(GLOB translator_sources CONFIGURE_DEPENDS src/triton/translate/*.cpp)
  set_source_files_properties(${type_sources} ${translator_sources} PROPERTIES COMPILE_OPTIONS -Og)
  set_source_files_properties(src/graph/om/container.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

include(cmake/Libraries.cmake)
include(cmake/Codecs.cmake)
include(cmake/Tree.cmake)
uncanny_tool(aoe uncanny_aoe)
uncanny_tool(atc uncanny_atc)
uncanny_tool(bishengir-compile uncanny_bishengir_compile)
uncanny_tool(npu-smi uncanny_npu_smi)

if(UNCANNY_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
