#include "abi/mindspore/help.h"

#include <string>
#include <thread>

#include "abi/mindspore/loaded_library.h"
#include "abi/mindspore/scheduling.h"
#include "acl/acl_base.h"
#include "base/error.h"
#include "ops/elementwise/unnamed_gelu.h"
#include "runtime/locked.h"

namespace uncanny::abi::mindspore {
namespace {

struct Help {
  bool is_given = false;
  std::string obstacle = "its plugin gave no sign when it was loaded";
};

bool has_plugin() { return !LoadedLibrary::named("libmindspore_ascend.so").empty(); }

}  // namespace

void give_help() noexcept {
  const runtime::Locked<Help> help;
  if (help->is_given || !has_plugin()) return;
  ops::unnamed_gelu_is_tanh = true;
  try {
    add_actor_threads();
    help->is_given = true;
    let_idle_threads_sleep();
  } catch (const Error& error) {
    help->obstacle = error.what();
  }
}

void require_help() {
  const runtime::Locked<Help> help;
  if (help->is_given || !has_plugin()) return;
  const unsigned cores = std::thread::hardware_concurrency();
  if (cores >= kCoresForOrderedLaunches) return;
  fail(ACL_ERROR_FEATURE_UNSUPPORTED,
       "MindSpore computes wrong gradients on a host with fewer than {} cores, and this has {}. "
       "Uncanny cannot prevent that in this MindSpore, since {}. Install the release that "
       "`uncanny doctor` names",
       kCoresForOrderedLaunches, cores, help->obstacle);
}

}  // namespace uncanny::abi::mindspore
