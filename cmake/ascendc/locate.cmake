# Finds the toolkit from this file's place in it, which is always three folders down.
# The variables are cached, since functions that one folder includes can be called from any other.
get_filename_component(uncanny_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(UNCANNY_ROOT "${uncanny_root}" CACHE INTERNAL "")
set(UNCANNY_BISHENG "${UNCANNY_ROOT}/bin/bisheng" CACHE INTERNAL "")
set(UNCANNY_CORE_LIBRARY "${UNCANNY_ROOT}/lib64/libascendcl.so" CACHE INTERNAL "")

# Whatever links the target gets the toolkit's headers and libraries.
function(uncanny_use_toolkit target)
  target_include_directories(${target} INTERFACE
    "${UNCANNY_ROOT}/include" "${UNCANNY_ROOT}/include/ascendc")
  target_link_directories(${target} INTERFACE "${UNCANNY_ROOT}/lib64")
  target_link_libraries(${target} INTERFACE "${UNCANNY_CORE_LIBRARY}")
endfunction()

# Sets two variables to the chip's architecture and its __CCE_AICORE__.
function(uncanny_describe_chip chip architecture generation)
  string(TOLOWER "${chip}" chip)
  set(facts dav-c220 220)
  if(chip MATCHES "310p")
    set(facts dav-m200 200)
  elseif(chip MATCHES "310b")
    set(facts dav-m300 300)
  elseif(chip MATCHES "^(ascend)?950")
    set(facts dav-c310 310)
  elseif(chip MATCHES "910a?$")
    set(facts dav-c100 100)
  endif()
  list(GET facts 0 name)
  list(GET facts 1 number)
  set(${architecture} ${name} PARENT_SCOPE)
  set(${generation} ${number} PARENT_SCOPE)
endfunction()
