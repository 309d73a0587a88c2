// Declares a function of the C interface once. Its export, exception barrier and trace line follow.
//
//   ACL_ENTRY(aclrtFree, (void*, devPtr)) { runtime::free_device(devPtr, "devPtr"); }
//
// The body throws to fail. Use the macros inside namespace uncanny::abi.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <type_traits>

#include "acl/error_codes/acl_error_codes.h"
#include "acl/error_codes/rt_error_codes.h"
#include "base/barrier.h"
#include "base/error.h"
#include "base/for_each.h"
#include "base/handle_table.h"
#include "base/log.h"

/// A function that returns aclError.
#define ACL_ENTRY(name, ...) UNCANNY_ENTRY(::uncanny::abi::acl_codes(#name), name, __VA_ARGS__)

/// A function that returns 0 or one of these ErrorCodes.
#define UNCANNY_ENTRY(codes, name, ...) UNCANNY_ENTRY_RETURNING(int, codes, name, __VA_ARGS__)

/// As UNCANNY_ENTRY, for a library whose status is an enumeration.
#define UNCANNY_ENTRY_RETURNING(Status, codes, name, ...)                                    \
  static void name##_body(UNCANNY_PARAMETERS(__VA_ARGS__));                                  \
  UNCANNY_EXPORT Status name(UNCANNY_PARAMETERS(__VA_ARGS__)) {                              \
    UNCANNY_TRACE(name, __VA_ARGS__);                                                        \
    return static_cast<Status>(                                                              \
        ::uncanny::guarded(#name, codes, [&] { name##_body(UNCANNY_NAMES(__VA_ARGS__)); })); \
  }                                                                                          \
  static void name##_body(UNCANNY_PARAMETERS(__VA_ARGS__))

/// A function that returns the value of its body, or `on_error` after recording the message.
#define ACL_VALUE_ENTRY(Result, on_error, name, ...)                                 \
  static Result name##_body(UNCANNY_PARAMETERS(__VA_ARGS__));                        \
  UNCANNY_EXPORT Result name(UNCANNY_PARAMETERS(__VA_ARGS__)) {                      \
    UNCANNY_TRACE(name, __VA_ARGS__);                                                \
    Result returned = on_error;                                                      \
    ::uncanny::guarded(#name, ::uncanny::abi::acl_codes(#name),                      \
                       [&] { returned = name##_body(UNCANNY_NAMES(__VA_ARGS__)); }); \
    return returned;                                                                 \
  }                                                                                  \
  static Result name##_body(UNCANNY_PARAMETERS(__VA_ARGS__))

/// A function that returns nothing. An error is only recorded.
#define ACL_VOID_ENTRY(name, ...) \
  UNCANNY_ENTRY_RETURNING(void, ::uncanny::abi::acl_codes(#name), name, __VA_ARGS__)

/// What a pointer argument points to. Refuses null in the argument's name.
#define POINTEE(pointer) ::uncanny::abi::pointee(pointer, #pointer)

#define UNCANNY_DECLARED(pair) UNCANNY_DECLARED_OF pair
#define UNCANNY_DECLARED_OF(Type, name) [[maybe_unused]] Type name
#define UNCANNY_PARAMETERS(...) UNCANNY_MAP_LIST(UNCANNY_DECLARED, __VA_ARGS__)
#define UNCANNY_NAME(pair) UNCANNY_NAME_OF pair
#define UNCANNY_NAME_OF(Type, name) name
#define UNCANNY_NAMES(...) UNCANNY_MAP_LIST(UNCANNY_NAME, __VA_ARGS__)
#define UNCANNY_TRACED(pair) UNCANNY_TRACED_OF pair
#define UNCANNY_TRACED_OF(Type, name) ::uncanny::abi::Traced(#name, name)
#define UNCANNY_TRACE(name, ...)                          \
  if (::uncanny::log_enabled(::uncanny::LogLevel::Trace)) \
  ::uncanny::abi::trace_call(#name, {UNCANNY_MAP_LIST(UNCANNY_TRACED, __VA_ARGS__)})

namespace uncanny::abi {

/// The runtime's functions have codes of their own.
constexpr ErrorCodes acl_codes(std::string_view entry) {
  if (entry.starts_with("aclrt") || entry.starts_with("rt") || entry.starts_with("aclmdlRI")) {
    return {ACL_ERROR_RT_PARAM_INVALID, ACL_ERROR_RT_MEMORY_ALLOCATION,
            ACL_ERROR_RT_INTERNAL_ERROR};
  }
  return {ACL_ERROR_INVALID_PARAM, ACL_ERROR_BAD_ALLOC, ACL_ERROR_INTERNAL_ERROR};
}

/// An argument as the trace shows it.
struct Traced {
  enum class Kind : uint8_t { Signed, Unsigned, Real, Pointer, Text };

  template <class T>
  Traced(const char* argument, T value) : name(argument) {
    if constexpr (std::is_pointer_v<T>) {
      kind = std::is_same_v<T, const char*> && value ? Kind::Text : Kind::Pointer;
      bits = reinterpret_cast<uintptr_t>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      kind = Kind::Real;
      real = value;
    } else {
      kind = std::is_unsigned_v<T> ? Kind::Unsigned : Kind::Signed;
      bits = static_cast<uint64_t>(value);
    }
  }

  const char* name;
  Kind kind;
  uint64_t bits = 0;
  double real = 0;
};

void trace_call(std::string_view entry, std::initializer_list<Traced> arguments) noexcept;

/// Throws AscendCL's code for a null pointer.
void require_pointer(const void* pointer, std::string_view argument);

template <class T>
T& pointee(T* pointer, std::string_view argument) {
  require_pointer(pointer, argument);
  return *pointer;
}

/// Throws for a handle that is null or not live.
[[noreturn]] void refuse_handle(const void* handle, std::string_view argument);

/// A new handle for an object, as the pointer type that the C interface uses for it.
template <class Handle, class Object>
Handle new_handle(std::shared_ptr<Object> object) {
  return static_cast<Handle>(HandleTable<Object>::instance().add(std::move(object)));
}

template <class Object>
std::shared_ptr<Object> find_handle(const void* handle, std::string_view argument) {
  auto object = HandleTable<Object>::instance().find(handle);
  if (!object) refuse_handle(handle, argument);
  return object;
}

template <class Object>
void destroy_handle(const void* handle, std::string_view argument) {
  if (!HandleTable<Object>::instance().remove(handle)) refuse_handle(handle, argument);
}

}  // namespace uncanny::abi
