// Lets a preloaded hook reach the functions that it wraps.
#include <dlfcn.h>

#include <cstdlib>

namespace uncanny::abi {
namespace {

/// A hook finds our function with RTLD_NEXT, which searches the global scope alone, but clients
/// load us into a local one. With nothing preloaded we stay there, where we displace no one's
/// names.
[[gnu::constructor]] void join_global_scope() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  if (preloaded == nullptr || *preloaded == '\0') return;
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(join_global_scope), &library) != 0) {
    dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

}  // namespace
}  // namespace uncanny::abi
