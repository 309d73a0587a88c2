// A job of the media engines, as a task.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "media/picture.h"
#include "runtime/task.h"

namespace uncanny::media {

class Work final : public runtime::Task {
 public:
  /// `name` must be in static storage.
  explicit Work(std::string_view name) : name_(name) {}

  void reads(const Image& image);
  void reads(Bytes bytes);
  void writes(const Image& image);
  void writes(void* first, int64_t bytes);

  /// What it refuses becomes the fault that a card's media engines give.
  std::function<void()> body;

  /// Whether `body` changes nothing but the memory that was listed.
  bool writes_only_memory = false;

  std::string_view name() const override { return name_; }
  std::vector<runtime::Region> regions() const override { return regions_; }
  bool is_pure() const override { return writes_only_memory; }
  void run() const override;

  /// On the calling thread, for the calls that have finished with their memory when they return.
  void run_now() const;

 private:
  std::string_view name_;
  std::vector<runtime::Region> regions_;
};

using SharedWork = std::shared_ptr<Work>;

/// Reads device memory at once, in a way that the checker sees.
std::vector<uint8_t> download(Bytes bytes, std::string_view function);

/// Writes it likewise.
void upload(Bytes bytes, void* target, std::string_view function);

}  // namespace uncanny::media
