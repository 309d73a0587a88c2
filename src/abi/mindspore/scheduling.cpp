#include "abi/mindspore/scheduling.h"

#include <algorithm>
#include <atomic>
#include <string_view>
#include <thread>

#include "abi/mindspore/loaded_library.h"
#include "base/error.h"

namespace uncanny::abi::mindspore {
namespace {

/// What MindSpore chooses on any host with 28 cores or more.
constexpr size_t kActorThreadsOfACardHost = 5;

constexpr std::string_view kAnyLibrary = "libmindspore_";
constexpr std::string_view kCoreLibrary = "libmindspore_core.so";

constexpr const char* kComputeThreadNums = "_ZN9mindspore7runtime17ComputeThreadNumsEPmS1_";
constexpr const char* kHardwareConcurrency = "_ZNSt6thread20hardware_concurrencyEv";
constexpr const char* kIsDisabled = "_ZN9mindspore7runtime22IsDisableRuntimeConfigERKSs";
constexpr const char* kPollLong = "_ZN9mindspore10ThreadPool20SetSpinCountMaxValueEv";
constexpr const char* kPollBriefly = "_ZN9mindspore10ThreadPool20SetSpinCountMinValueEv";

/// libstdc++'s old std::string.
struct OldString {
  const char* characters;
};

void (*original_thread_counts)(size_t* actors, size_t* total) = nullptr;
bool (*original_is_disabled)(const OldString& option) = nullptr;
std::atomic<unsigned> pool_size = 0;

/// Adds actor threads alone. Those for MindSpore's CPU kernels still follow the real cores.
void thread_counts(size_t* actors, size_t* total) {
  original_thread_counts(actors, total);
  const size_t added = kActorThreadsOfACardHost - std::min(*actors, kActorThreadsOfACardHost);
  *actors += added;
  *total += added;
  pool_size = static_cast<unsigned>(*total);
}

/// The pool would otherwise cut itself down to one thread for each core.
unsigned cores_for_pool() {
  return std::max(std::thread::hardware_concurrency(), pool_size.load());
}

/// MindSpore has two kinds of queue between the stages of a launch, which keep the same order. Up
/// to four threads poll the newer kind for a whole step, on the cores that stand in for the card.
bool is_disabled(const OldString& option) {
  return std::string_view(option.characters) == "new_pipeline" || original_is_disabled(option);
}

/// The function as MindSpore defines it, or null.
void* find(const char* symbol) {
  for (const LoadedLibrary& library : LoadedLibrary::named(kAnyLibrary)) {
    if (void* function = library.find(symbol)) return function;
  }
  return nullptr;
}

/// Returns whether any of the libraries calls `symbol`.
bool redirect(std::string_view libraries, const char* symbol, void* replacement) {
  bool is_called = false;
  for (const LoadedLibrary& library : LoadedLibrary::named(libraries)) {
    is_called |= library.redirect(symbol, replacement);
  }
  return is_called;
}

template <class Function>
bool wrap(const char* symbol, Function* wrapper, Function*& original) {
  original = reinterpret_cast<Function*>(find(symbol));
  return original != nullptr && redirect(kAnyLibrary, symbol, reinterpret_cast<void*>(wrapper));
}

}  // namespace

void add_actor_threads() {
  // The pool comes first: a scheduler that counted on threads that the pool lacked would hang.
  require(redirect(kCoreLibrary, kHardwareConcurrency, reinterpret_cast<void*>(cores_for_pool)),
          "it has no {} that counts the cores", kCoreLibrary);
  require(wrap(kComputeThreadNums, thread_counts, original_thread_counts),
          "it does not call ComputeThreadNums");
}

void let_idle_threads_sleep() {
  wrap(kIsDisabled, is_disabled, original_is_disabled);
  if (void* poll_briefly = find(kPollBriefly)) redirect(kAnyLibrary, kPollLong, poll_briefly);
}

}  // namespace uncanny::abi::mindspore
