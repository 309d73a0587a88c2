// Marks, ranges and heaps that a client announces to tools. They show in the trace alone.
#include <atomic>

#include "abi/entry.h"

namespace uncanny::abi {
namespace {

struct Domain {};
struct Heap {};

/// Never 0, which means failure.
uint64_t new_range() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

// A domain holds nothing, and torch_npu makes one for each allocation and destroys none.
ACL_VALUE_ENTRY(void*, nullptr, mstxDomainCreateA, (const char*, name)) {
  static Domain domain;
  return &domain;
}

ACL_VOID_ENTRY(mstxDomainDestroy, (void*, domain)) {}

ACL_VOID_ENTRY(mstxMarkA, (const char*, message), (void*, stream)) {}

ACL_VOID_ENTRY(mstxDomainMarkA, (void*, domain), (const char*, message), (void*, stream)) {}

ACL_VALUE_ENTRY(uint64_t, 0, mstxRangeStartA, (const char*, message), (void*, stream)) {
  return new_range();
}

ACL_VALUE_ENTRY(uint64_t, 0, mstxDomainRangeStartA, (void*, domain), (const char*, message),
                (void*, stream)) {
  return new_range();
}

ACL_VOID_ENTRY(mstxRangeEnd, (uint64_t, id)) {}

ACL_VOID_ENTRY(mstxDomainRangeEnd, (void*, domain), (uint64_t, id)) {}

// Clients never read the handle, and register a heap anew each time that it grows.
ACL_VALUE_ENTRY(void*, nullptr, mstxMemHeapRegister, (void*, domain), (const void*, desc)) {
  static Heap heap;
  return &heap;
}

}  // namespace uncanny::abi
