// What a client's caching allocator tells a memory checker, and what ours has found.
#include "abi/entry.h"
#include "base/settings.h"
#include "checks/checker.h"
#include "checks/usage.h"

namespace uncanny::abi {
namespace {

struct VirtualRange {
  uint32_t device;
  const void* first;
  uint64_t bytes;
};

/// torch_npu fills in only the count and the ranges.
struct RegionBatch {
  void* heap;
  int32_t type;
  size_t count;
  const VirtualRange* ranges;
};

/// torch_npu names a region by its address.
struct RegionReference {
  int32_t type;
  const void* first;
};

struct ReferenceBatch {
  size_t count;
  const RegionReference* references;
};

/// With its own task queue on, torch_npu reports an allocation before it has submitted the work
/// that used that memory last.
bool reports_come_in_order() {
  static const bool in_order = text_setting("TASK_QUEUE_ENABLE") == "0";
  return in_order;
}

}  // namespace

ACL_VOID_ENTRY(mstxMemRegionsRegister, (void*, domain), (const RegionBatch*, desc)) {
  if (!reports_come_in_order()) return;
  for (size_t i = 0; i < POINTEE(desc).count; ++i) {
    const VirtualRange& range = desc->ranges[i];
    runtime::check_device_range(range.first, range.bytes, "region");
    const auto begin = reinterpret_cast<uintptr_t>(range.first);
    checks::note_suballocation({begin, begin + range.bytes});
    checks::note_tensor({begin, begin + range.bytes});
  }
}

ACL_VOID_ENTRY(mstxMemRegionsUnregister, (void*, domain), (const ReferenceBatch*, desc)) {
  if (!reports_come_in_order()) return;
  for (size_t i = 0; i < POINTEE(desc).count; ++i) {
    checks::note_suballocation_freed(desc->references[i].first);
    checks::note_tensor_freed(desc->references[i].first);
  }
}

/// The findings of UNCANNY_CHECK so far, for test runners.
UNCANNY_EXPORT uint64_t uncanny_count_findings() { return checks::count_findings(); }

/// Lets the next test print its findings, though an earlier one had the same.
UNCANNY_EXPORT void uncanny_forget_kinds_of_findings() { checks::forget_kinds_of_findings(); }

}  // namespace uncanny::abi
