#include "base/barrier.h"

#include <array>
#include <atomic>
#include <new>
#include <utility>

#include "base/entry_depth.h"
#include "base/error.h"
#include "base/error_listener.h"
#include "base/log.h"

namespace uncanny {
namespace {

/// Plain bytes, because clients make failing calls after the thread's destructors have run.
thread_local std::array<char, 4096> last_message;
thread_local int last_code = 0;
thread_local int entry_depth = 0;

std::atomic<void (*)(std::string_view)> error_listener = nullptr;

struct EntryScope {
  EntryScope() { ++entry_depth; }
  ~EntryScope() { --entry_depth; }
  EntryScope(const EntryScope&) = delete;
  EntryScope& operator=(const EntryScope&) = delete;
};

/// The label that a card puts before the message. People search for these.
std::string_view message_code(int code) {
  if (code / 1000 == 161) return "EZ1001";
  if (code / 1000 == 561 || code == 507035) return "EZ9999";
  if (code == 207001) return "EL0004";
  if (code / 1000 == 107) return "EE1001";
  if (code / 1000 == 207 || code / 1000 == 507) return "EE9999";
  if (code < 100) return "EI9999";
  return code / 1000 == 100 ? "EH0001" : "EH9999";
}

int record(std::string_view entry, int code, std::string_view message) noexcept {
  last_code = code;
  try {
    const std::string text = format("{}: {}: {}", message_code(code), entry, message);
    last_message[text.copy(last_message.data(), last_message.size() - 1)] = '\0';
    log(LogLevel::Info, "error {}: {}", code, text);
    if (const auto listener = error_listener.load()) listener(text);
  } catch (const std::bad_alloc&) {
    last_message[0] = '\0';
  }
  return code;
}

}  // namespace

int guarded(std::string_view entry, const ErrorCodes& codes, FunctionRef<void()> body) noexcept {
  const EntryScope scope;
  try {
    body();
    return 0;
  } catch (const Error& error) {
    const bool generic = error.code() == Error::kInvalidArgument;
    return record(entry, generic ? codes.invalid_argument : error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return record(entry, codes.out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return record(entry, codes.internal, std::string("a bug in Uncanny: ") + error.what());
  } catch (...) {
    return record(entry, codes.internal, "an exception of an unknown type was thrown");
  }
}

std::string take_last_error() {
  return std::exchange(last_code, 0) == 0 ? "" : last_message.data();
}

void listen_to_errors(void (*listener)(std::string_view)) { error_listener = listener; }

bool is_inside_entry() { return entry_depth > 0; }

int last_error_code() { return last_code; }

}  // namespace uncanny
