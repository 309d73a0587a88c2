// Starting and ending, and the configuration file.
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "abi/entry.h"
#include "acl/acl.h"
#include "base/files.h"
#include "base/text.h"
#include "checks/start.h"
#include "ops/core/number_formats.h"
#include "ops/rules/breach.h"
#include "runtime/chip.h"
#include "runtime/context.h"
#include "runtime/machine.h"
#include "runtime/memory.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

std::atomic<bool> initialized = false;

/// The configuration's default device, or kHost.
int default_device_in(const char* path) {
  const std::string text = read_text_file(path);
  if (trim(text).empty()) return runtime::kHost;
  try {
    const auto configuration = nlohmann::json::parse(text);
    if (!configuration.contains("defaultDevice")) return runtime::kHost;
    const std::string name = configuration.at("defaultDevice").at("default_device");
    const auto device = parse_integer(name);
    require(device.has_value(), "default_device must be a number, but is {:?}", name);
    runtime::check_device(*device, "default_device");
    return static_cast<int>(*device);
  } catch (const nlohmann::json::exception& error) {
    fail(ACL_ERROR_PARSE_FILE, "configPath {:?} is not a valid configuration: {}", path,
         error.what());
  }
}

}  // namespace

ACL_ENTRY(aclInit, (const char*, configPath)) {
  // A mistake in a setting is best reported by the first call.
  runtime::chip();
  ops::rules::mode();
  runtime::device_count();
  runtime::device_memory();
  runtime::cards_are_shared();
  ops::NumberFormats::of(runtime::chip());
  runtime::schedule_setting();
  checks::start_observers();
  const bool configured = configPath != nullptr && *configPath != '\0';
  const int default_device = configured ? default_device_in(configPath) : runtime::kHost;
  if (initialized.exchange(true)) {
    fail(ACL_ERROR_REPEAT_INITIALIZE, "it was already called, with no aclFinalize since");
  }
  runtime::set_default_device(default_device);
}

ACL_ENTRY(aclFinalize) {
  if (!initialized.exchange(false)) {
    fail(ACL_ERROR_REPEAT_FINALIZE, "there has been no aclInit for it to undo");
  }
  runtime::set_default_device(runtime::kHost);
}

}  // namespace uncanny::abi
