#include "aicore/division.h"

#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <optional>
#include <utility>

#include "aicore/kernel_image.h"
#include "base/log.h"

namespace uncanny::aicore {

#ifdef __x86_64__
namespace {

struct Running {
  const Site& last;
  std::optional<Site> divided_after;
};

thread_local Running* running = nullptr;
struct sigaction displaced;
const std::vector<ImageSegment>* own_code = nullptr;

/// Gives the results of the DIV or IDIV that has trapped, and moves past it.
void complete_division(greg_t* registers) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
  constexpr uint8_t kOfBytes = 0xf6;
  constexpr uint8_t kOfWords = 0xf7;
  bool is_64_bits = false;
  bool is_16_bits = false;
  for (; *code != kOfBytes && *code != kOfWords; ++code) {
    is_64_bits = (*code & 0xf8) == 0x48;
    is_16_bits = is_16_bits || *code == 0x66;
  }
  if (code[0] == kOfBytes) {
    registers[REG_RAX] = (registers[REG_RAX] & ~0xffff) | 0xff;
  } else if (is_16_bits) {
    registers[REG_RAX] |= 0xffff;
    registers[REG_RDX] &= ~0xffff;
  } else {
    registers[REG_RAX] = is_64_bits ? -1 : greg_t{UINT32_MAX};
    registers[REG_RDX] = 0;
  }
  // The divisor is named by a ModRM byte, which a SIB byte and a displacement may follow.
  const int mode = code[1] >> 6;
  const bool has_sib = mode != 3 && (code[1] & 7) == 4;
  const bool has_no_base = mode == 0 && (code[has_sib ? 2 : 1] & 7) == 5;
  const int displacement = mode == 2 || has_no_base ? 4 : int{mode == 1};
  registers[REG_RIP] = reinterpret_cast<greg_t>(code + 2 + int{has_sib} + displacement);
}

void on_arithmetic_fault(int number, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto place = static_cast<uintptr_t>(registers[REG_RIP]);
  const auto is_ours = [&](const ImageSegment& segment) {
    return segment.extent.begin <= place && place < segment.extent.end;
  };
  if (info->si_code != FPE_INTDIV || running == nullptr ||
      std::ranges::any_of(*own_code, is_ours)) {
    sigaction(number, &displaced, nullptr);
    std::raise(number);
    return;
  }
  if (!running->divided_after) running->divided_after = running->last;
  complete_division(registers);
}

void install_handler() {
  own_code = new std::vector<ImageSegment>(image_holding(static_cast<const void*>(&displaced)));
  struct sigaction ours = {};
  ours.sa_sigaction = on_arithmetic_fault;
  ours.sa_flags = SA_SIGINFO;
  sigaction(SIGFPE, &ours, &displaced);
}

}  // namespace

void forgiving_divisions(const Site& last, FunctionRef<void()> kernel) {
  static std::once_flag installed;
  std::call_once(installed, install_handler);
  Running state{last, std::nullopt};
  running = &state;
  kernel();
  running = nullptr;
  static std::atomic<bool> has_warned = false;
  if (!state.divided_after || has_warned.exchange(true)) return;
  log(LogLevel::Warning,
      "a kernel divides an integer by zero, after {}. As on a card it goes on, and the result "
      "means nothing",
      describe(*state.divided_after));
}
#else
void forgiving_divisions(const Site& /*last*/, FunctionRef<void()> kernel) { kernel(); }
#endif

}  // namespace uncanny::aicore
