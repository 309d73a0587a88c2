# Private copies of the codecs, beside libascendcl, which opens each at its first use. Their names
# are ours, so they never stand in for the copies that Pillow or OpenCV bring to the same process.

# A cross build has only this machine's packages. It compiles against their headers, and its media
# calls report that the codecs are missing.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_custom_target(ascendcl_codecs)
add_dependencies(ascendcl ascendcl_codecs)

# uncanny_codec(NAME ARCHIVES FILE... EXPORTS FUNCTION...) links libuncanny_NAME.so from archives.
function(uncanny_codec name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES;EXPORTS")
  set(target uncanny_${name})
  set(exports ${PROJECT_BINARY_DIR}/${target}.map)
  list(JOIN arg_EXPORTS "; " patterns)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: ${patterns}; local: *; };\n")
  add_library(${target} MODULE ${PROJECT_BINARY_DIR}/named_library.c)
  foreach(archive IN LISTS arg_ARCHIVES)
    find_library(${archive}_PATH ${archive} REQUIRED)
    target_link_libraries(${target} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${${archive}_PATH}>)
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports},-Bsymbolic,-z,noexecstack)
  if(NOT UNCANNY_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
  endif()
  add_dependencies(ascendcl_codecs ${target})
endfunction()

uncanny_codec(png ARCHIVES libpng16.a libz.a EXPORTS png_*)
uncanny_codec(h264 ARCHIVES libopenh264.a EXPORTS
  WelsCreateDecoder WelsDestroyDecoder WelsCreateSVCEncoder WelsDestroySVCEncoder)

# conda-forge has no archive of TurboJPEG, so its shared library is copied under another name.
find_library(TURBOJPEG_PATH turbojpeg REQUIRED)
set(jpeg ${UNCANNY_TREE}/lib64/libuncanny_tj.so)
set(script ${PROJECT_SOURCE_DIR}/tools/rename_library.py)
add_custom_command(OUTPUT ${jpeg}
  COMMAND ${Python_EXECUTABLE} -S ${script} ${TURBOJPEG_PATH} libturbojpeg.so.0 ${jpeg}
  DEPENDS ${script} ${TURBOJPEG_PATH}
  VERBATIM)
target_sources(ascendcl_codecs PRIVATE ${jpeg})

# A conda package leaves its licence in the cache, at a place that its record in the prefix gives.
foreach(package libjpeg-turbo libpng openh264 zlib)
  file(GLOB record ${CODEC_HEADERS}/../conda-meta/${package}-[0-9]*.json)
  if(NOT record)
    message(WARNING "${package} is not from conda-forge, so the package will lack its licence")
    continue()
  endif()
  file(READ ${record} text)
  string(JSON unpacked GET "${text}" extracted_package_dir)
  file(COPY ${unpacked}/info/licenses/ DESTINATION ${UNCANNY_TREE}/licenses/${package})
endforeach()
