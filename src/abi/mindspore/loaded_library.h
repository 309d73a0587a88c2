// Changes which function a loaded library reaches by a name. Its file, and every other library that
// uses the name, stay as they are.
#pragma once

#include <link.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace uncanny::abi {

class LoadedLibrary {
 public:
  /// Those whose file's name starts with `prefix`.
  static std::vector<LoadedLibrary> named(std::string_view prefix);

  /// The function as this library or one of its dependencies defines it, or null.
  void* find(const char* symbol) const;

  /// Sends the library's calls of `symbol` to `replacement`. Returns whether it has such calls.
  bool redirect(std::string_view symbol, void* replacement) const;

 private:
  explicit LoadedLibrary(const dl_phdr_info& info);

  const Elf64_Phdr* segment(Elf64_Word type) const;
  void write_slot(uintptr_t slot, void* function) const;

  std::string path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace uncanny::abi
