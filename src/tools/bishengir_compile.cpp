// bishengir-compile, which Triton-Ascend calls for each kernel. See docs/reference/triton.md.

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string_view>
#include <vector>

#include "base/barrier.h"
#include "base/files.h"
#include "base/settings.h"
#include "base/subprocess.h"
#include "triton/binary.h"
#include "triton/chip_rules.h"
#include "triton/translate/translate.h"

namespace uncanny::tools {
namespace {

// The client looks for the last flag here, to learn that the output's name ends in ".o".
constexpr const char* kUsage = R"(usage: bishengir-compile KERNEL.mlir -o OUTPUT [FLAG...]

Checks a Triton kernel, and writes OUTPUT.o for Uncanny's runtime. Triton-Ascend calls this itself.

  --target=CHIP                          whose on-chip buffers it must fit
  --enable-auto-multi-buffer=BOOL        whether loads in loops take twice the room
  --enable-print-memory-allocated-size   print the least that it takes of the Unified Buffer

Other flags, such as --limit-auto-multi-buffer-buffer, steer a card's code and mean nothing here.)";

struct Request {
  std::string input;
  std::string output;
  const runtime::Chip* chip = nullptr;
  bool double_buffers = false;
  bool prints_size = false;
};

Request parse(const std::vector<std::string_view>& words) {
  Request request;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view value = word.substr(word.find('=') + 1);
    if (word == "-o" && i + 1 < words.size()) {
      request.output = words[++i];
    } else if (word.starts_with("--target=")) {
      request.chip = runtime::find_chip(value);
    } else if (word.starts_with("--enable-auto-multi-buffer=")) {
      request.double_buffers = to_lower(value) == "true";
    } else if (word == "--enable-print-memory-allocated-size") {
      request.prints_size = true;
    } else if (!word.starts_with("--")) {
      require(request.input.empty(), "{:?} is a second input file", word);
      request.input = word;
    }
  }
  require(!request.input.empty() && !request.output.empty(),
          "give an input file and -o: see --help");
  return request;
}

/// MLIR has a syntax for each operation, and a generic one for all. The client's tool converts.
std::string in_generic_syntax(const std::string& path) {
  std::string text = read_file(path, triton::kMostIrBytes);
  if (text.starts_with("\"builtin.module\"")) return text;
  const Ended ended =
      run_subprocess({text_setting("UNCANNY_TRITON_ADAPTER").value_or("triton-adapter-opt"),
                      "--mlir-print-op-generic", "--mlir-print-debuginfo",
                      "--mlir-print-local-scope", "--", path});
  require(ended.succeeded, "{}", ended.output);
  return ended.output;
}

void compile(const Request& request) {
  const triton::Binary binary{in_generic_syntax(request.input), request.double_buffers};
  const triton::Module module = triton::read_module(binary.ir);
  triton::check_chip_rules(module, request.chip ? *request.chip : runtime::chip(),
                           binary.double_buffers);
  // Only to refuse now what Uncanny lacks. The runtime translates it again when it is loaded.
  triton::translate(module);
  if (request.prints_size)
    std::puts(format("UB size = {} bits", triton::least_unified_bits(module)).c_str());
  std::ofstream file(request.output + ".o", std::ios::binary);
  require(static_cast<bool>(file << binary.to_bytes() << std::flush), "cannot write {}.o",
          request.output);
}

}  // namespace

UNCANNY_EXPORT int uncanny_bishengir_compile(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  try {
    if (std::ranges::count(words, "--help") > 0) {
      std::puts(kUsage);
    } else if (std::ranges::count(words, "--version") > 0) {
      std::puts("bishengir-compile (Uncanny) " UNCANNY_VERSION);
    } else {
      compile(parse(words));
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bishengir-compile: error: %s\n", error.what());
    return 1;
  }
}

}  // namespace uncanny::tools
