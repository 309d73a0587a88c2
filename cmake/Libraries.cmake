# The shared libraries, laid out in the build folder as they are installed: cann/lib64.

set(UNCANNY_TREE ${PROJECT_BINARY_DIR}/cann)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${UNCANNY_TREE}/lib64)

# Stands in for Highway's shared library, which only the tests link.
add_library(highway_support OBJECT ${PROJECT_SOURCE_DIR}/src/highway/support.cpp)
target_link_libraries(highway_support PRIVATE kernels hwy::hwy)

# All code lives in libascendcl. It exports the public interface alone and carries its own C++
# library, since it shares a process with other copies of that.
get_property(layers GLOBAL PROPERTY UNCANNY_LAYERS)
add_library(ascendcl SHARED)
foreach(layer IN LISTS layers)
  target_sources(ascendcl PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_sources(ascendcl PRIVATE $<TARGET_OBJECTS:highway_support>)
target_link_libraries(ascendcl PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ascendcl PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(ascendcl PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
if(NOT UNCANNY_SANITIZE)
  target_link_options(ascendcl PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
endif()

# Clients link or open these by name. Symbol lookup follows their one dependency.
set(UNCANNY_NAMED_LIBRARIES
  acl_cblas acl_dvpp acl_op_compiler acl_tdt_channel ascend_hal ascend_protobuf asdsip c_sec
  drvdsmi_host fmk_onnx_parser fmk_parser ge_runner graph hccl hcomm
  ms_tools_ext msprofiler mspti nnopbase opapi platform runtime)
# ATB, and what vllm-ascend's extension links.
list(APPEND UNCANNY_NAMED_LIBRARIES
  ascend_dump ascendalog atb error_manager ge_common_base mmpa profapi register unified_dlog)
# The transfer engine, under its two names, and the library that its clients take strings from.
list(APPEND UNCANNY_NAMED_LIBRARIES cann_hixl llm_datadist metadef)
# The two newer interfaces of media processing.
list(APPEND UNCANNY_NAMED_LIBRARIES acl_dvpp_mpi acl_dvpp_op)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/named_library.c CONTENT "")
foreach(name IN LISTS UNCANNY_NAMED_LIBRARIES)
  add_library(named_${name} SHARED ${PROJECT_BINARY_DIR}/named_library.c)
  set_target_properties(named_${name} PROPERTIES
    OUTPUT_NAME ${name} BUILD_RPATH_USE_ORIGIN ON LINK_DEPENDS_NO_SHARED ON)
  target_link_options(named_${name} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(named_${name} PRIVATE ascendcl)
endforeach()

# Empty. torch_npu reports each tensor's memory to the checker if LD_PRELOAD has a file of this name.
add_library(ascend_kernel_hook SHARED ${PROJECT_BINARY_DIR}/named_library.c)
add_dependencies(named_ms_tools_ext ascend_kernel_hook)

# It is loaded after libascendcl, by vllm-ascend's extension alone.
add_library(vllm_package SHARED ${PROJECT_SOURCE_DIR}/src/ops/vllm/package.c)
set_target_properties(vllm_package PROPERTIES
  OUTPUT_NAME cust_opapi LIBRARY_OUTPUT_DIRECTORY ${UNCANNY_TREE}/opp/vllm_ascend/op_api/lib
  SKIP_BUILD_RPATH ON LINK_DEPENDS_NO_SHARED ON)
target_link_libraries(vllm_package PRIVATE ascendcl)
