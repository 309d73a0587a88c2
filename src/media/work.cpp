#include "media/work.h"

#include <algorithm>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::media {

using Access = runtime::Region::Access;

void Work::reads(const Image& image) { add_regions(regions_, image, Access::Read, "input"); }

void Work::reads(Bytes bytes) {
  regions_.push_back(runtime::byte_region(bytes.data(), bytes.size(), Access::Read, "input"));
}

void Work::writes(const Image& image) { add_regions(regions_, image, Access::Write, "output"); }

void Work::writes(void* first, int64_t bytes) {
  regions_.push_back(runtime::byte_region(first, bytes, Access::Write, "output"));
}

void Work::run() const {
  try {
    body();
  } catch (const Error& error) {
    fail(ACL_ERROR_RT_AICPU_EXCEPTION, "{}", error.what());
  }
}

void Work::run_now() const { runtime::run_on_host(runtime::current_device(), *this); }

std::vector<uint8_t> download(Bytes bytes, std::string_view function) {
  std::vector<uint8_t> result(bytes.size());
  Work work(function);
  work.reads(bytes);
  work.body = [&] { std::ranges::copy(bytes, result.data()); };
  work.run_now();
  return result;
}

void upload(Bytes bytes, void* target, std::string_view function) {
  Work work(function);
  work.writes(target, std::ssize(bytes));
  work.body = [&] { std::ranges::copy(bytes, static_cast<uint8_t*>(target)); };
  work.run_now();
}

}  // namespace uncanny::media
