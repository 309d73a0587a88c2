# The target `tree`: all of cann/, with its tools, headers and scripts, and its place in the wheel.

add_custom_target(tree ALL)
list(TRANSFORM UNCANNY_NAMED_LIBRARIES PREPEND named_ OUTPUT_VARIABLE named_targets)
add_dependencies(tree ${named_targets} vllm_package)

# uncanny_tool(NAME ENTRY) builds cann/bin/NAME, which calls `int ENTRY(int argc, char** argv)` in
# libascendcl.
function(uncanny_tool name entry)
  add_executable(tool_${name} ${PROJECT_SOURCE_DIR}/src/tools/main.c)
  target_compile_definitions(tool_${name} PRIVATE UNCANNY_TOOL_ENTRY=${entry})
  target_link_libraries(tool_${name} PRIVATE ascendcl)
  set_target_properties(tool_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${UNCANNY_TREE}/bin LINKER_LANGUAGE C
    BUILD_RPATH_USE_ORIGIN ON LINK_DEPENDS_NO_SHARED ON)
  add_dependencies(tree tool_${name})
endfunction()

# The operators' headers come from the library itself, which Python cannot load when it is
# sanitised or for another processor.
if(NOT UNCANNY_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB_RECURSE copied_files CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/include/* ${PROJECT_SOURCE_DIR}/cmake/ascendc/*
    ${PROJECT_SOURCE_DIR}/tools/toolkit_modules/*.py)
  set(script ${PROJECT_SOURCE_DIR}/tools/complete_tree.py)
  add_custom_command(OUTPUT tree.stamp
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/python
      ${Python_EXECUTABLE} -S ${script} ${UNCANNY_TREE}
    COMMAND ${CMAKE_COMMAND} -E touch tree.stamp
    DEPENDS ascendcl ${script} ${copied_files} ${PROJECT_SOURCE_DIR}/python/uncanny/tree.py
    COMMENT "Writing headers and scripts"
    VERBATIM)
  target_sources(tree PRIVATE ${PROJECT_BINARY_DIR}/tree.stamp)
endif()

if(SKBUILD)
  install(FILES python/uncanny.pth python/pypto.py DESTINATION .)
  install(DIRECTORY ${UNCANNY_TREE} DESTINATION uncanny USE_SOURCE_PERMISSIONS)
  # What `uncanny examples` copies.
  install(DIRECTORY examples DESTINATION uncanny USE_SOURCE_PERMISSIONS
    PATTERN __pycache__ EXCLUDE)
  file(GLOB lists RELATIVE ${PROJECT_SOURCE_DIR} requirements/serve/* requirements/vllm/*)
  foreach(list ${lists})
    file(REAL_PATH ${list} original)  # A wheel holds no links.
    install(FILES ${original} DESTINATION uncanny RENAME ${list})
  endforeach()
  install(SCRIPT cmake/RunPaths.cmake)
endif()
