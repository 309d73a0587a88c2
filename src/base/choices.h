// Tables from the names and the codes that callers use to our own values.
//
// An integer is never cast to an enumeration: its meaning would then hang on the order of the
// enumerators, and change in silence when one is added. tests/test_enum_casts.py checks this.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace uncanny {

template <class T>
struct Named {
  std::string_view name;
  T value;
};

template <class T>
struct Coded {
  int64_t code;
  std::string_view meaning;  ///< For messages.
  T value;
};

/// Refuses a name that is not among the choices, and lists them.
template <class T>
T from_name(std::string_view argument, std::string_view name,
            std::initializer_list<Named<T>> choices) {
  for (const Named<T>& choice : choices) {
    if (choice.name == name) return choice.value;
  }
  std::string list;
  for (const Named<T>& choice : choices) append_item(list, choice.name);
  refuse("{} must be one of {}, but is {:?}", argument, list, name);
}

/// Refuses a code that is not among the choices, and lists them.
template <class T>
T from_code(std::string_view argument, int64_t code, std::span<const Coded<T>> choices) {
  for (const Coded<T>& choice : choices) {
    if (choice.code == code) return choice.value;
  }
  std::string list;
  for (const Coded<T>& choice : choices) {
    append_item(list, uncanny::format("{} ({})", choice.code, choice.meaning),
                &choice == &choices.back() ? " or " : ", ");
  }
  refuse("{} must be {}, but is {}", argument, list, code);
}

template <class T>
T from_code(std::string_view argument, int64_t code, std::initializer_list<Coded<T>> choices) {
  return from_code(argument, code, std::span<const Coded<T>>(choices.begin(), choices.size()));
}

/// The way back.
template <class T>
int64_t code_of(T value, std::span<const Coded<T>> choices) {
  for (const Coded<T>& choice : choices) {
    if (choice.value == value) return choice.code;
  }
  internal_error("a value has no code");
}

}  // namespace uncanny
