#include "ops/packages/kernel.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/barrier.h"
#include "base/files.h"
#include "base/integer_math.h"
#include "base/text.h"
#include "ops/core/step.h"
#include "runtime/address_space.h"
#include "runtime/chip.h"

namespace uncanny::ops::packages {
namespace {

namespace fs = std::filesystem;

struct Binary {
  int (*run)(const uncanny_host::KernelRun*) = nullptr;
  std::vector<uint64_t> keys;
};

void require_key(const std::vector<uint64_t>& keys, uint64_t key) {
  if (keys.empty() || std::ranges::count(keys, key) > 0) return;
  fail(kNoKernel, "the tiling key is {}, but the kernel has TILING_KEY_IS only for {}", key,
       format_list(Ints(keys.begin(), keys.end())));
}

/// opc leaves a .json beside each binary, in which ours say what they are for. A kernel that needs
/// its key while it compiles has a binary for each of the keys that are listed there.
std::string binary_path(const Definition& op, const Definition::Combination& combination,
                        uint64_t key) {
  Ints wanted;
  for (const auto& [dtype, layout] : combination) wanted.insert(wanted.end(), {dtype, layout});
  const nlohmann::json mark{{"operator", op.name}, {"combination", wanted}};
  const fs::path root = fs::path(op.folder) / "op_impl/ai_core/tbe/kernel" / compute_unit();
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(root, missing)) {
    fs::path path = entry.path();
    if (path.extension() != ".json" || !path.filename().string().starts_with(op.name)) continue;
    const auto described = nlohmann::json::parse(read_text_file(path), nullptr, false);
    if (!described.contains("uncanny") || described["uncanny"] != mark) continue;
    const auto keys = described.value("uncannyKeys", std::vector<uint64_t>());
    require_key(keys, key);
    return path.replace_extension(keys.empty() || key == keys[0] ? ".o" : format(".{}.o", key));
  }
  fail(kNoKernel,
       "the package {:?} has no kernel for these types on {}: build it with that in "
       "ASCEND_COMPUTE_UNIT and with ENABLE_BINARY_PACKAGE on, and install it again",
       op.folder, compute_unit());
}

const Binary& load_binary(const Definition& op, size_t combination, uint64_t key) {
  static std::mutex mutex;
  static auto* binaries = new std::map<std::tuple<const Definition*, size_t, uint64_t>, Binary>;
  const std::scoped_lock lock(mutex);
  Binary& binary = (*binaries)[{&op, combination, key}];
  if (binary.run != nullptr) return binary;
  const Library library(binary_path(op, op.combinations()[combination], key));
  const auto list_keys = library.find<size_t(uint64_t*, size_t)>("uncanny_list_tiling_keys_1");
  binary.keys.resize(list_keys(nullptr, 0));
  list_keys(binary.keys.data(), binary.keys.size());
  binary.run = library.find<int(const uncanny_host::KernelRun*)>("uncanny_run_kernel_1");
  return binary;
}

/// Zeroed memory that counts as the device's while it lives. Cores refuse any other, and a plan's
/// temporaries and constants are in the host's.
class Staged {
 public:
  explicit Staged(uint64_t bytes) {
    // A card's allocations are padded, and kernels that copy whole blocks rely on it.
    constexpr int64_t kPadding = 512;
    block_ = {.bytes = static_cast<uint64_t>(round_up(bytes + 1, kPadding)), .device = 0};
    void* pages = mmap(nullptr, block_.bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    block_.first = static_cast<std::byte*>(pages);
    runtime::add_block(block_,
                       {pages, [size = block_.bytes](void* first) { munmap(first, size); }});
  }
  ~Staged() { runtime::remove_block(block_); }
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  std::byte* data() const { return block_.first; }

 private:
  runtime::Block block_;
};

/// The addresses that one run of a kernel gets.
class Arguments {
 public:
  explicit Arguments(const Frame& frame) : frame_(frame) {}

  void* copy_in(const void* data, uint64_t bytes) {
    std::byte* staged = staged_.emplace_back(bytes).data();
    if (data != nullptr) std::memcpy(staged, data, bytes);
    return staged;
  }

  /// A list is its table's offset; each member's rank and shape; and the table of addresses.
  void* of_port(const Parameter& port, const Tensors& members, bool is_output) {
    if (!port.is_list) return members.empty() ? nullptr : of_tensor(members[0], is_output);
    Ints words{0};
    for (const Tensor& member : members) {
      words.push_back(member.rank() + (std::ssize(members) << 32));
      words.insert(words.end(), member.shape.begin(), member.shape.end());
    }
    words[0] = std::ssize(words) * int64_t{sizeof(int64_t)};
    for (const Tensor& member : members)
      words.push_back(reinterpret_cast<intptr_t>(of_tensor(member, is_output)));
    return copy_in(words.data(), words.size() * sizeof(int64_t));
  }

  void copy_out() const {
    for (const Copy& copy : copies_) {
      if (copy.is_output) std::memcpy(copy.home, copy.staged, copy.bytes);
    }
  }

 private:
  struct Copy {
    void* home;
    void* staged;
    int64_t bytes;
    bool is_output;
  };

  void* of_tensor(const Tensor& tensor, bool is_output) {
    const int64_t bytes = extent_of(tensor).high;
    if (bytes == 0) return copy_in(nullptr, 0);
    void* home = is_output ? frame_.out(tensor) : const_cast<void*>(frame_.in(tensor));
    if (runtime::find_run(home, bytes)) return home;
    for (Copy& copy : copies_) {
      if (copy.home != home || copy.bytes != bytes) continue;
      copy.is_output = copy.is_output || is_output;
      return copy.staged;
    }
    return copies_.emplace_back(home, copy_in(home, bytes), bytes, is_output).staged;
  }

  const Frame& frame_;
  std::deque<Staged> staged_;
  std::vector<Copy> copies_;
};

Tensors flattened(const Ports& ports) {
  Tensors all;
  for (const Tensors& members : ports) all.insert(all.end(), members.begin(), members.end());
  return all;
}

}  // namespace

void add_kernel_step(const Definition& op, size_t combination, Launch launch, const Ports& inputs,
                     const Ports& outputs) {
  const Binary& binary = load_binary(op, combination, launch.key);
  require_key(binary.keys, launch.key);
  step(flattened(inputs), flattened(outputs),
       [&op, &binary, launch = std::move(launch), inputs, outputs](const Frame& frame) {
         Arguments arguments(frame);
         std::vector<void*> addresses;
         for (size_t i = 0; i < inputs.size(); ++i)
           addresses.push_back(arguments.of_port(op.inputs[i], inputs[i], false));
         for (size_t i = 0; i < outputs.size(); ++i)
           addresses.push_back(arguments.of_port(op.outputs[i], outputs[i], true));
         void* workspace = arguments.copy_in(nullptr, launch.workspace_bytes);
         addresses.push_back(workspace);
         addresses.push_back(
             arguments.copy_in(launch.tiling_data.data(), launch.tiling_data.size()));
         const uncanny_host::KernelRun run{launch.blocks, launch.key, workspace, addresses.data()};
         if (const int status = binary.run(&run); status != 0) {
           const std::string labelled = take_last_error();
           fail(status, "{}", trim(std::string_view(labelled).substr(labelled.find(':') + 1)));
         }
         arguments.copy_out();
       });
}

}  // namespace uncanny::ops::packages
