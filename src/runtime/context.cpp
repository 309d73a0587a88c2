#include "runtime/context.h"

#include <array>
#include <atomic>
#include <unordered_map>
#include <utility>
#include <vector>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/handle_table.h"
#include "runtime/capture.h"
#include "runtime/locked.h"
#include "runtime/machine.h"
#include "runtime/status.h"
#include "runtime/stream.h"
#include "runtime/stream_slot.h"

namespace uncanny::runtime {
namespace {

using Streams = std::vector<std::shared_ptr<Stream>>;

/// A handle and not a pointer, since another thread may destroy the context.
thread_local void* thread_context = nullptr;
std::atomic<int> default_device = kHost;

struct Contexts {
  struct Context {
    int device;
    void* default_stream;
  };
  struct OwnedStream {
    std::shared_ptr<Stream> stream;
    void* context;
    std::unique_ptr<StreamSlot> slot;  ///< Null for a default stream.
  };
  struct Device {
    void* primary = nullptr;
    int64_t references = 0;
  };

  const Context& find(void* handle) const {
    const auto entry = contexts.find(handle);
    if (entry != contexts.end()) return entry->second;
    if (handle == nullptr) {
      fail(ACL_ERROR_RT_CONTEXT_NULL,
           "context pointer null: this thread must call aclrtSetDevice or aclrtSetCurrentContext "
           "first");
    }
    fail(ACL_ERROR_RT_CONTEXT_NULL,
         "context pointer null: context {} was destroyed, or its device was reset", handle);
  }

  const Context& current() {
    if (const int device = default_device; device != kHost && !contexts.contains(thread_context)) {
      // Nobody will call reset_device for this, so it holds no reference.
      thread_context = primary(device);
    }
    return find(thread_context);
  }

  const OwnedStream& find_stream(void* handle) {
    const auto entry = streams.find(handle ? handle : current().default_stream);
    require(entry != streams.end(),
            "stream must be a live stream, but {} was destroyed or never created", handle);
    return entry->second;
  }

  void* add_stream(int device, void* context, std::unique_ptr<StreamSlot> slot = nullptr) {
    void* handle = next_handle();
    streams.emplace(handle,
                    OwnedStream{std::make_shared<Stream>(device), context, std::move(slot)});
    return handle;
  }

  void* add_context(int device) {
    void* handle = next_handle();
    contexts.emplace(handle, Context{device, add_stream(device, handle)});
    return handle;
  }

  void* primary(int device) {
    void*& handle = devices[device].primary;
    if (handle == nullptr) handle = add_context(device);
    return handle;
  }

  /// Returns the context's streams, to be finished once the lock is gone.
  Streams remove_context(void* handle) {
    Streams removed;
    std::erase_if(streams, [&](const auto& entry) {
      if (entry.second.context == handle) removed.push_back(entry.second.stream);
      return entry.second.context == handle;
    });
    contexts.erase(handle);
    if (thread_context == handle) thread_context = nullptr;
    return removed;
  }

  std::unordered_map<void*, Context> contexts;
  std::unordered_map<void*, OwnedStream> streams;
  std::array<Device, kMaxDevices> devices;
};

}  // namespace

void set_device(int device) {
  check_device(device, "deviceId");
  publish_status();
  const Locked<Contexts> state;
  thread_context = state->primary(device);
  ++state->devices[device].references;
}

void reset_device(int device) {
  check_device(device, "deviceId");
  Streams streams;
  {
    const Locked<Contexts> state;
    Contexts::Device& entry = state->devices[device];
    if (entry.references > 0) --entry.references;
    if (entry.references > 0 || entry.primary == nullptr) return;
    streams = state->remove_context(std::exchange(entry.primary, nullptr));
  }
  Stream::retire(streams);
  Fault::dismiss_pending(device);
}

bool has_primary_context(int device) {
  check_device(device, "deviceId");
  return Locked<Contexts>()->devices[device].primary != nullptr;
}

void set_default_device(int device) {
  if (device != kHost) publish_status();
  default_device = device;
}

void* create_context(int device) {
  check_device(device, "deviceId");
  publish_status();
  thread_context = Locked<Contexts>()->add_context(device);
  return thread_context;
}

void destroy_context(void* context) {
  Streams streams;
  {
    const Locked<Contexts> state;
    const int device = state->find(context).device;
    void* primary = state->devices[device].primary;
    require(context != primary,
            "context must come from aclrtCreateContext, but is the default one of device {}, which "
            "aclrtResetDevice destroys",
            device);
    streams = state->remove_context(context);
    if (thread_context == nullptr) thread_context = primary;
  }
  Stream::retire(streams);
}

void set_current_context(void* context) {
  Locked<Contexts>()->find(context);
  thread_context = context;
}

void* current_context() {
  context_device();
  return thread_context;
}

int device_if_any() {
  const Locked<Contexts> all;
  const auto entry = all->contexts.find(thread_context);
  return entry != all->contexts.end() ? entry->second.device : kHost;
}

int context_device() { return Locked<Contexts>()->find(thread_context).device; }

int current_device() { return Locked<Contexts>()->current().device; }

void* create_stream() {
  const Locked<Contexts> state;
  const int device = state->current().device;
  return state->add_stream(device, thread_context, std::make_unique<StreamSlot>(device));
}

void* default_stream() { return Locked<Contexts>()->current().default_stream; }

void destroy_stream(void* handle, bool force) {
  std::shared_ptr<Stream> stream;
  {
    const Locked<Contexts> state;
    const Contexts::OwnedStream& owned = state->find_stream(handle);
    stream = owned.stream;
    require(handle != nullptr && handle != state->find(owned.context).default_stream,
            "stream must come from aclrtCreateStream, but is a context's default stream");
    if (const int device = state->current().device; device != stream->device()) {
      fail(ACL_ERROR_RT_STREAM_CONTEXT,
           "stream is not in the current context: it belongs to device {}, but this thread is on "
           "device {}",
           stream->device(), device);
    }
    state->streams.erase(handle);
  }
  if (force) {
    stream->abandon();
  } else {
    Stream::retire({stream});
  }
}

std::shared_ptr<Stream> find_stream(void* handle) {
  return Locked<Contexts>()->find_stream(handle).stream;
}

void run_and_synchronize(void* stream, std::shared_ptr<const Task> task) {
  const auto found = find_stream(stream);
  refuse_if_captured(*found, "run a task that the host waits for");
  found->run_and_wait(std::move(task));
  found->synchronize();
}

void submit(void* stream, std::shared_ptr<const Task> task) {
  enqueue(*find_stream(stream), std::move(task));
}

}  // namespace uncanny::runtime
