// Images that will be joined along their channels can be computed side by side in one buffer, with
// channels last. The join is then a view.
#pragma once

#include <map>
#include <unordered_map>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// Some channels of a buffer. It is a wish: one that cannot be met changes nothing but the speed.
struct Place {
  /// From [buffer, first channel, the buffer's channels]. Any other list gives no place.
  static Place from_list(const Ints& list);
  Ints to_list() const { return {buffer, first_channel, all_channels}; }

  explicit operator bool() const { return all_channels > 0; }
  friend bool operator==(const Place&, const Place&) = default;

  Place after(int64_t channels) const { return {buffer, first_channel + channels, all_channels}; }

  int64_t buffer = 0;  ///< Any number that names it within a plan.
  int64_t first_channel = 0;
  int64_t all_channels = 0;
};

/// The buffers of one plan. No channel is given out twice, so none is ever overwritten.
class Places {
 public:
  /// The view for images of this shape, or an undefined tensor if the place is taken or does not
  /// fit.
  Tensor claim(const Place& place, const Dims& shape, DType dtype);

  /// The pieces joined along their channels, copied only if they are not in place yet. It is
  /// undefined on the same terms.
  Tensor join(const Place& place, const Tensors& pieces);

 private:
  struct Buffer {
    Tensor images;
    std::map<int64_t, Tensor>
        holds;  ///< By first channel: the view there, or what was copied to it.
  };

  Tensor view_at(const Place& place, const Dims& shape, DType dtype);
  bool is_free(const Place& place, int64_t channels) const;

  std::unordered_map<int64_t, Buffer> buffers_;
};

/// Those of the current plan.
Places& places();

}  // namespace uncanny::ops
