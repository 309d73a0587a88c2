// hi_mpi's channels, which callers name by number, and the results that wait in them.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "abi/ascendcl/timeout.h"
#include "abi/entry.h"
#include "acl/dvpp/hi_dvpp.h"
#include "media/picture.h"
#include "runtime/interruption.h"
#include "runtime/locked.h"

namespace uncanny::abi {

/// Holds the lock on all the channels of one kind, so it must not live across other runtime calls.
template <class Channel>
class Channels {
 public:
  static constexpr int kMost = 256;

  Channel& at(int id) const {
    const auto found = all_->find(id);
    require(found != all_->end(), "channel {} has not been created", id);
    return found->second;
  }

  void create(int id, const Channel& channel) const {
    require(id >= 0 && id < kMost, "channel must be from 0 to {}, but is {}", kMost - 1, id);
    require(all_->emplace(id, channel).second, "channel {} exists already", id);
  }

  int create_anywhere(const Channel& channel) const {
    int id = 0;
    while (all_->contains(id)) ++id;
    create(id, channel);
    return id;
  }

  Channel remove(int id) const {
    at(id);
    all_.notify_all();
    return std::move(all_->extract(id).mapped());
  }

  template <class Result>
  void post(int id, const Result& result) const {
    at(id).results.push_back(result);
    all_.notify_all();
  }

  bool has_result(int id) const { return all_->contains(id) && !at(id).results.empty(); }

  /// Calls `ready(channels)`, under the lock, until it is true. False if the timeout came first.
  static bool wait(int timeout, FunctionRef<bool(const Channels&)> ready) {
    return runtime::wait_interruptibly(deadline_after(timeout), [&](runtime::Deadline until) {
      Channels channels;
      return channels.all_.wait(until, [&] { return ready(channels); });
    });
  }

  /// The oldest result, once there is one.
  static auto take(int id, int timeout) {
    std::optional<typename decltype(Channel::results)::value_type> result;
    const bool came = wait(timeout, [&](const Channels& channels) {
      auto& results = channels.at(id).results;
      if (results.empty()) return false;
      result = results.front();
      results.pop_front();
      return true;
    });
    if (!came) fail(HI_ERR_VDEC_BUF_EMPTY, "channel {} has no result yet", id);
    return *result;
  }

 private:
  runtime::Locked<std::map<int, Channel>> all_;
};

inline media::PictureDescription description_of(const hi_vpc_pic_info& given) {
  return {given.picture_address,      given.picture_buffer_size, given.picture_format,
          given.picture_width,        given.picture_height,      given.picture_width_stride,
          given.picture_height_stride};
}

/// Refuses a channel that is made before hi_mpi_sys_init, or on a thread with no context.
void require_media_system();

}  // namespace uncanny::abi
