# A build that pip starts fetches our C++ libraries, where find_package then sees them.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

if(UNCANNY_FETCH_LIBRARIES)
  set(fetched ${PROJECT_BINARY_DIR}/libraries)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/fetch_conda.py
      ${fetched} ${PROJECT_BINARY_DIR}/downloads ${PROJECT_SOURCE_DIR}/requirements/libraries.txt
      ${PROJECT_SOURCE_DIR}/requirements/codecs.txt
    COMMAND_ERROR_IS_FATAL ANY)
  list(PREPEND CMAKE_PREFIX_PATH ${fetched})
endif()

# Highway is the only compiled library among them, and only the tests link it. A cross build takes
# the headers of this machine's packages, and its tests make do with src/highway.
if(CMAKE_CROSSCOMPILING)
  find_path(HIGHWAY_HEADERS hwy/highway.h REQUIRED)
  add_library(hwy::hwy INTERFACE IMPORTED)
  target_include_directories(hwy::hwy INTERFACE ${HIGHWAY_HEADERS})
else()
  find_package(hwy CONFIG REQUIRED)
endif()
