#include "aicore/fiber.h"

#include <sys/mman.h>

#include <new>

#ifdef UNCANNY_SWITCHES_STACKS_ITSELF
extern "C" [[gnu::visibility("hidden")]] void uncanny_switch_stacks(void* next, void** left);

__asm__(R"(
  .pushsection .text
  .globl uncanny_switch_stacks
  .hidden uncanny_switch_stacks
  .type uncanny_switch_stacks, @function
uncanny_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rsi)
  mov %rdi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .size uncanny_switch_stacks, . - uncanny_switch_stacks
  .popsection
)");
#endif

namespace uncanny::aicore {
namespace {

constexpr size_t kGuardBytes = 64 << 10;

thread_local Fiber* resumed = nullptr;

}  // namespace

Fiber::Fiber(size_t stack_bytes, bool has_guard)
    : stack_bytes_(stack_bytes),
      stack_(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
  if (stack_ == MAP_FAILED) throw std::bad_alloc();
  if (has_guard) mprotect(stack_, kGuardBytes, PROT_NONE);
  // Neighbouring stacks form one mapping, of which only a little is ever used.
  madvise(stack_, stack_bytes, MADV_NOHUGEPAGE);
}

Fiber::~Fiber() { munmap(stack_, stack_bytes_); }

void Fiber::enter() {
  Fiber* const fiber = resumed;
  (*fiber->body_)();
#ifdef UNCANNY_SWITCHES_STACKS_ITSELF
  fiber->suspend();
#endif
}

#ifdef UNCANNY_SWITCHES_STACKS_ITSELF

void Fiber::start(FunctionRef<void()> body) {
  body_ = body;
  struct FirstFrame {
    void* registers[6];
    void (*entry)();
    void* no_caller;
  };
  void* top = static_cast<std::byte*>(stack_) + stack_bytes_ - sizeof(FirstFrame);
  own_ = new (top) FirstFrame{{}, enter, nullptr};
}

void Fiber::switch_to(const Context& next, Context& left) { uncanny_switch_stacks(next, &left); }

#else

void Fiber::start(FunctionRef<void()> body) {
  body_ = body;
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_, .ss_size = stack_bytes_};
  own_.uc_link = &caller_;
  makecontext(&own_, enter, 0);
}

void Fiber::switch_to(const Context& next, Context& left) { swapcontext(&left, &next); }

#endif

void Fiber::resume() {
  resumed = this;
  switch_to(own_, caller_);
}

void Fiber::suspend() { switch_to(caller_, own_); }

}  // namespace uncanny::aicore
