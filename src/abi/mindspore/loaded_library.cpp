#include "abi/mindspore/loaded_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace uncanny::abi {
namespace {

/// The value of a tag, or zero. glibc has already added the base to those that are addresses.
uintptr_t dynamic_entry(const Elf64_Dyn* entries, Elf64_Sxword tag) {
  while (entries->d_tag != DT_NULL && entries->d_tag != tag) ++entries;
  return entries->d_tag == tag ? entries->d_un.d_val : 0;
}

}  // namespace

LoadedLibrary::LoadedLibrary(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

std::vector<LoadedLibrary> LoadedLibrary::named(std::string_view prefix) {
  std::vector<LoadedLibrary> libraries;
  const auto collect = [](dl_phdr_info* info, size_t, void* found) {
    static_cast<std::vector<LoadedLibrary>*>(found)->push_back(LoadedLibrary(*info));
    return 0;
  };
  dl_iterate_phdr(collect, &libraries);
  std::erase_if(libraries, [&](const LoadedLibrary& library) {
    const std::string_view path = library.path_;
    return !path.substr(path.rfind('/') + 1).starts_with(prefix);
  });
  return libraries;
}

void* LoadedLibrary::find(const char* symbol) const {
  void* handle = dlopen(path_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* function = dlsym(handle, symbol);
  dlclose(handle);
  return function;
}

bool LoadedLibrary::redirect(std::string_view symbol, void* replacement) const {
  const auto* entries = reinterpret_cast<const Elf64_Dyn*>(base_ + segment(PT_DYNAMIC)->p_vaddr);
  const auto* names = reinterpret_cast<const char*>(dynamic_entry(entries, DT_STRTAB));
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_entry(entries, DT_SYMTAB));
  const std::span calls(reinterpret_cast<const Elf64_Rela*>(dynamic_entry(entries, DT_JMPREL)),
                        dynamic_entry(entries, DT_PLTRELSZ) / sizeof(Elf64_Rela));
  const auto call = std::ranges::find_if(calls, [&](const Elf64_Rela& relocation) {
    return symbol == names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
  });
  if (call == calls.end()) return false;
  write_slot(base_ + call->r_offset, replacement);
  return true;
}

const Elf64_Phdr* LoadedLibrary::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

void LoadedLibrary::write_slot(uintptr_t slot, void* function) const {
  const auto page_size = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](uintptr_t address) { return address / page_size * page_size; };
  const auto protect = [&](int access) {
    if (mprotect(reinterpret_cast<void*>(page_of(slot)), page_size, access) != 0) {
      refuse("mprotect fails in {}: {}", path_, std::generic_category().message(errno));
    }
  };
  // The loader seals this segment, but for a last page that it does not fill.
  const Elf64_Phdr* sealed = segment(PT_GNU_RELRO);
  const bool is_sealed = sealed != nullptr && slot >= page_of(base_ + sealed->p_vaddr) &&
                         slot < page_of(base_ + sealed->p_vaddr + sealed->p_memsz);
  if (is_sealed) protect(PROT_READ | PROT_WRITE);
  *reinterpret_cast<void**>(slot) = function;
  if (is_sealed) protect(PROT_READ);
}

}  // namespace uncanny::abi
