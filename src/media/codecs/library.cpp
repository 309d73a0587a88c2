#include "media/codecs/library.h"

#include <dlfcn.h>

#include <filesystem>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"

namespace uncanny::media {
namespace {

/// Found while the library loads, since its path may be relative to a folder that the program
/// then leaves. Never destroyed: clients call in from their destructors.
const auto* const kOwnFolder = [] {
  Dl_info place{};
  std::error_code ignored;
  const bool found = dladdr(reinterpret_cast<void*>(open_codec), &place) != 0;
  return new std::filesystem::path(
      std::filesystem::canonical(found ? place.dli_fname : "", ignored).parent_path());
}();

}  // namespace

void* open_codec(const char* file) {
  void* library = dlopen((*kOwnFolder / file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(ACL_ERROR_FEATURE_UNSUPPORTED, "this build of Uncanny lacks a codec: {}", dlerror());
  }
  return library;
}

void* find_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) fail(ACL_ERROR_FEATURE_UNSUPPORTED, "a codec's library has no {}", name);
  return function;
}

}  // namespace uncanny::media
