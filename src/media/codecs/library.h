// The libraries that hold the codecs. Each is opened at its first use, and stays open.
#pragma once

namespace uncanny::media {

/// One of those that cmake/Codecs.cmake puts beside libascendcl. Throws if it is missing.
void* open_codec(const char* file);

/// Throws if the library lacks it.
void* find_function(void* library, const char* name);

}  // namespace uncanny::media

/// A declared function, as `library()` has it. It is looked up once for each place of use.
#define CODEC_FUNCTION(library, name)                                             \
  ([] {                                                                           \
    static void* const found = ::uncanny::media::find_function(library(), #name); \
    return reinterpret_cast<decltype(&name)>(found);                              \
  }())
