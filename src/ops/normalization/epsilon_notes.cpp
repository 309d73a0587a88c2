#include "ops/normalization/epsilon_notes.h"

#include <string_view>
#include <unordered_map>

#include "ops/core/expr.h"
#include "ops/core/step.h"
#include "runtime/locked.h"

namespace uncanny::ops {
namespace {

/// Enough to keep the gradient of a constant row finite.
constexpr float kUnknownEpsilon = 1e-12F;

struct Note {
  size_t fingerprint;
  float epsilon;
  uint64_t serial;
};

/// A note lasts until another variance takes its place, so there are only as many as places.
struct Notes {
  std::unordered_map<const void*, Note> by_address;
  uint64_t count = 0;

  /// The address tells apart two layers with one input. The values find a variance that has moved.
  float find(const void* address, size_t fingerprint) const {
    const auto in_place = by_address.find(address);
    if (in_place != by_address.end() && in_place->second.fingerprint == fingerprint) {
      return in_place->second.epsilon;
    }
    Note latest{fingerprint, kUnknownEpsilon, 0};
    for (const auto& [place, note] : by_address) {
      if (note.fingerprint == fingerprint && note.serial > latest.serial) latest = note;
    }
    return latest.epsilon;
  }
};

size_t fingerprint_of(const Frame& frame, const Tensor& values) {
  const auto size = static_cast<size_t>(values.numel() * size_of(values.dtype));
  return std::hash<std::string_view>()({static_cast<const char*>(frame.in(values)), size});
}

}  // namespace

void note_epsilon(const Tensor& variance, double epsilon) {
  const Tensor values = dense(variance);
  step({values}, {}, [=](const Frame& frame) {
    const size_t fingerprint = fingerprint_of(frame, values);
    const runtime::Locked<Notes> notes;
    notes->by_address[frame.in(values)] = {fingerprint, static_cast<float>(epsilon),
                                           ++notes->count};
  });
}

Tensor noted_epsilon(const Tensor& variance) {
  const Tensor values = dense(variance);
  Tensor epsilon = empty({}, DType::Float32);
  step({values}, {epsilon}, [=](const Frame& frame) {
    const size_t fingerprint = fingerprint_of(frame, values);
    *frame.out<float>(epsilon) = runtime::Locked<Notes>()->find(frame.in(values), fingerprint);
  });
  return epsilon;
}

}  // namespace uncanny::ops
