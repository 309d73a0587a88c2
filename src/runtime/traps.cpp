#include "runtime/traps.h"

#include <atomic>
#include <cerrno>
#include <csignal>

namespace uncanny::runtime {
namespace {

std::atomic<bool (*)(uintptr_t)> protection_handler = nullptr;
struct sigaction displaced;

void on_fault(int number, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool handled = info->si_code == SEGV_ACCERR &&
                       protection_handler.load()(reinterpret_cast<uintptr_t>(info->si_addr));
  errno = saved_errno;
  if (handled) return;
  // The displaced handler may once have displaced us, and then it passes a fault back by raising
  // it.
  const bool raised = info->si_code <= 0;
  if (raised || displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  } else if ((displaced.sa_flags & SA_SIGINFO) != 0) {
    displaced.sa_sigaction(number, info, context);
  } else {
    displaced.sa_handler(number);
  }
}

}  // namespace

void catch_protection_faults(Trap trap) {
  protection_handler = trap.handle;
  struct sigaction ours = {};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | (trap.fits_signal_stack ? SA_ONSTACK : 0);
  struct sigaction before = {};
  sigaction(SIGSEGV, &ours, &before);
  if (before.sa_sigaction != on_fault) displaced = before;
}

}  // namespace uncanny::runtime
