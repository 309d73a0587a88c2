#include "ops/core/places.h"

#include "ops/core/layout.h"
#include "ops/core/plan.h"

namespace uncanny::ops {

Place Place::from_list(const Ints& list) {
  constexpr int64_t kMostChannels = 1 << 20;
  const bool is_valid =
      list.size() == 3 && list[1] >= 0 && list[1] < list[2] && list[2] <= kMostChannels;
  return is_valid ? Place{list[0], list[1], list[2]} : Place{};
}

Tensor Places::view_at(const Place& place, const Dims& shape, DType dtype) {
  if (!place || shape.size() < 3 || shape.product() == 0 ||
      shape[1] > place.all_channels - place.first_channel) {
    return {};
  }
  const Dims whole = shape.with(1, place.all_channels);
  Tensor& images = buffers_[place.buffer].images;
  if (!images.defined()) {
    images = empty_images(whole, dtype, true);
    Plan::current().write_in_parts(images.slot);
  }
  if (images.shape != whole || images.dtype != dtype) return {};
  return images.narrow(1, place.first_channel, shape[1]);
}

bool Places::is_free(const Place& place, int64_t channels) const {
  const std::map<int64_t, Tensor>& holds = buffers_.at(place.buffer).holds;
  auto before_end = holds.lower_bound(place.first_channel + channels);
  if (before_end == holds.begin()) return true;
  --before_end;
  return before_end->first + before_end->second.shape[1] <= place.first_channel;
}

Tensor Places::claim(const Place& place, const Dims& shape, DType dtype) {
  const Tensor view = view_at(place, shape, dtype);
  if (!view.defined() || !is_free(place, shape[1])) return {};
  return buffers_[place.buffer].holds[place.first_channel] = view;
}

Tensor Places::join(const Place& place, const Tensors& pieces) {
  int64_t channels = 0;
  for (const Tensor& piece : pieces) {
    const Place own = place.after(channels);
    const Tensor view = view_at(own, piece.shape, piece.dtype);
    if (!view.defined()) return {};
    channels += piece.shape[1];
    std::map<int64_t, Tensor>& holds = buffers_[place.buffer].holds;
    const auto held = holds.find(own.first_channel);
    if (same_view(piece, view) || (held != holds.end() && same_view(held->second, piece))) continue;
    if (!is_free(own, piece.shape[1])) return {};
    holds[own.first_channel] = piece;
    assign(view, piece);
  }
  if (pieces.empty()) return {};
  return view_at(place, pieces[0].shape.with(1, channels), pieces[0].dtype);
}

Places& places() { return Plan::current().places; }

}  // namespace uncanny::ops
