// From C arguments to what operators take.

#include "acl/acl_base.h"
#include "base/text.h"
#include "ops/aclnn/blocked_view.h"
#include "ops/aclnn/call.h"
#include "ops/aclnn/tiled_parameters.h"
#include "ops/formats/blocked.h"
#include "ops/formats/nibbles.h"

namespace uncanny::ops {
namespace {

Dims to_dims(const Ints& values, std::string_view name) {
  require(std::ssize(values) <= Dims::kCapacity,
          "{} cannot be larger than {} dimensions, but has {}", name, Dims::kCapacity,
          values.size());
  return values;
}

Tensor optional_tensor(Call& call, const void* handle) {
  return handle == nullptr ? Tensor{} : call.declare_plain(handle);
}

template <class Array>
decltype(Array::values) array_or_empty(Call& call, const void* handle) {
  if (handle == nullptr) return {};
  return live<Array>(handle, call.name())->values;
}

DType type_of_argument(int64_t code, std::string_view name) {
  const auto float4 = find_float4(code);
  return float4 ? *float4 : dtype_from_code(code, name);
}

/// The last axis, or the one before it, along which values of 4 bits are packed.
int64_t packed_axis_of(const Dims& shape, const Dims& strides) {
  return shape.size() - (shape.size() == 1 || (strides[-1] == 1 && shape[-1] != 1) ? 1 : 2);
}

/// Makes a shape and strides count groups of neighbouring values. False unless those are whole.
bool count_in_groups(Dims& shape, Dims& strides, int64_t group_size) {
  const int64_t packed = packed_axis_of(shape, strides);
  bool is_whole = strides[packed] == 1;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (axis != packed && shape[axis] <= 1) continue;
    int64_t& count = axis == packed ? shape[axis] : strides[axis];
    is_whole = is_whole && count % group_size == 0;
    count /= group_size;
  }
  return is_whole;
}

Dims strides_of(const TensorHandle& handle, const Dims& shape, std::string_view name) {
  if (handle.strides.empty()) return contiguous_strides(shape);
  return to_dims(handle.strides, name);
}

}  // namespace

StoredTensor Call::declare(const void* tensor_handle) {
  return declare(live<TensorHandle>(tensor_handle, name()));
}

StoredTensor Call::declare(const std::shared_ptr<TensorHandle>& handle) {
  rules_.check_tensor(position_ - 1, handle->dtype, handle->shape);
  const DType dtype = dtype_from_code(handle->dtype, name());
  const Dims shape = to_dims(handle->shape, name());
  const bool plain = is_plain_format(handle->format);
  const Dims stored_shape = plain ? shape : BlockedView(*handle, name()).storage_shape;
  const Dims strides =
      plain && !handle->strides.empty() ? Dims(handle->strides) : contiguous_strides(stored_shape);
  return {handle->format, shape,
          add_argument(handle, dtype, stored_shape, strides, handle->offset)};
}

Tensor Call::declare_int4(const void* tensor_handle) {
  const auto handle = live<TensorHandle>(tensor_handle, name());
  Dims shape = to_dims(handle->shape, name());
  require(is_plain_format(handle->format) && shape.size() >= 2,
          "{} is int4, so it must be a matrix in a plain format, but has shape {} and format {}",
          name(), shape, handle->format);
  constexpr int64_t kValuesPerWord = 8;
  Dims strides = strides_of(*handle, shape, name());
  require(count_in_groups(shape, strides, kValuesPerWord) && handle->offset % kValuesPerWord == 0,
          "{} is int4, so its rows or its columns must be contiguous, and start and end at "
          "multiples of 8 values, but it has shape {}, strides {} and offset {}",
          name(), format_list(handle->shape), format_list(handle->strides), handle->offset);
  return add_argument(handle, DType::Int32, shape, strides, handle->offset / kValuesPerWord);
}

/// torch_npu counts the shape and the strides in elements, but the offset in bytes.
Tensor Call::declare_float4(const std::shared_ptr<TensorHandle>& handle, DType dtype) {
  rules_.check_tensor(position_ - 1, handle->dtype, handle->shape);
  Dims shape = to_dims(handle->shape, name());
  require(!shape.empty(), "{} is {}, so it must have an axis", name(), dtype);
  Dims strides = strides_of(*handle, shape, name());
  const int64_t axis = packed_axis_of(shape, strides);
  require(count_in_groups(shape, strides, 2),
          "{} is {}, so its rows or its columns must be contiguous, and fill whole bytes, but it "
          "has shape {} and strides {}",
          name(), dtype, format_list(handle->shape), format_list(handle->strides));
  if (is_plain_format(handle->format)) {
    const Tensor bytes = add_argument(handle, DType::UInt8, shape, strides, handle->offset);
    const Tensor values = unpack_nibbles(bytes, dtype, axis);
    if (is_output()) blocked_outputs_.push_back({{handle->format, shape, bytes}, values});
    return values;
  }
  require(!is_output() && !handle->storage_shape.empty(),
          "{} is {} in format {}, so it must be an input, with the shape of its storage", name(),
          dtype, handle->format);
  TensorHandle in_bytes{ACL_UINT8,
                        handle->format,
                        {shape.begin(), shape.end()},
                        {strides.begin(), strides.end()},
                        handle->storage_shape,
                        handle->offset};
  in_bytes.storage_shape.back() /= 2;
  const BlockedView view(in_bytes, name());
  const Tensor tiles = add_argument(handle, DType::UInt8, view.storage_shape,
                                    contiguous_strides(view.storage_shape), 0);
  const Tensor bytes = from_blocked(tiles, handle->format, view.whole_shape);
  return unpack_nibbles(view.transposed ? bytes.transpose() : bytes, dtype, axis);
}

bool Call::is_output() const {
  const ParameterKind kind = entry_.parameters[position_ - 1].kind;
  return kind == ParameterKind::Output || kind == ParameterKind::OutputList;
}

Tensor Call::add_argument(const std::shared_ptr<TensorHandle>& handle, DType dtype,
                          const Dims& shape, const Dims& strides, int64_t offset) {
  require(offset >= 0 && offset < (int64_t{1} << 56),
          "{} must have a storage offset in [0, 2^56), but has {}", name(), handle->offset);
  const Tensor tensor = executor_.plan->add_argument(name(), dtype, shape, strides);
  executor_.bindings.push_back({handle, offset * size_of(dtype)});
  executor_.addresses.push_back(nullptr);
  executor_.bind(executor_.addresses.size() - 1, handle->data);
  return tensor;
}

Tensor Call::declare_plain(const void* tensor_handle) {
  const auto handle = live<TensorHandle>(tensor_handle, name());
  if (const auto dtype = find_float4(handle->dtype)) return declare_float4(handle, *dtype);
  const StoredTensor stored = declare(handle);
  if (is_plain_format(stored.format)) return stored.storage;
  const BlockedView view(*handle, name());
  const Tensor plain = from_blocked(stored.storage, stored.format, view.whole_shape);
  if (is_output() && plain.slot != stored.storage.slot) blocked_outputs_.push_back({stored, plain});
  return view.transposed ? plain.transpose() : plain;
}

Tensor Call::declare_tiled(const void* tensor_handle) {
  const auto handle = live<TensorHandle>(tensor_handle, name());
  if (handle->shape.size() < 4) return declare_plain(tensor_handle);
  rules_.check_tensor(position_ - 1, handle->dtype, handle->shape);
  const Dims tiles = to_dims(handle->shape, name());
  const Tensor storage = add_argument(
      handle, dtype_from_code(handle->dtype, name()), tiles,
      handle->strides.empty() ? contiguous_strides(tiles) : Dims(handle->strides), handle->offset);
  const Dims matrix{tiles[-3] * tiles[-2], tiles[-4] * tiles[-1]};
  const Dims shape = join(tiles.slice(0, -4), matrix);
  require(tiles[-1] > 0 && tiles == fractal_nz_shape(shape, tiles[-1]),
          "{} must be matrices, or their tiles of 16 rows, but has shape {}", name(), tiles);
  return from_blocked(storage, ACL_FORMAT_FRACTAL_NZ, shape);
}

void Call::finish() const {
  for (const auto& [stored, plain] : blocked_outputs_) {
    if (is_float4(plain.dtype)) {
      const int64_t axis = stored.shape[-1] == plain.shape[-1] && plain.rank() > 1 ? -2 : -1;
      if (plain.numel() > 0) assign(stored.storage, pack_nibbles(plain, axis));
    } else {
      store_blocked(stored.storage, stored.format, plain);
    }
  }
}

namespace parameter {

RawArgument next_argument(Call& call) { return call.next(); }

Tensor In::decode(Call& call) { return call.declare_plain(call.next().pointer); }

Tensor MaybeIn::decode(Call& call) { return optional_tensor(call, call.next().pointer); }

Tensor Out::decode(Call& call) { return call.declare_plain(call.next().pointer); }

Tensor MaybeOut::decode(Call& call) { return optional_tensor(call, call.next().pointer); }

Tensor InOut::decode(Call& call) { return Out::decode(call); }

StoredTensor StoredIn::decode(Call& call) { return call.declare(call.next().pointer); }

StoredTensor StoredOut::decode(Call& call) { return StoredIn::decode(call); }

Tensors InList::decode(Call& call) {
  Tensors tensors;
  for (const void* handle : array_or_empty<TensorListHandle>(call, call.next().pointer)) {
    tensors.push_back(optional_tensor(call, handle));
  }
  return tensors;
}

Tensor TiledIn::decode(Call& call) { return call.declare_tiled(call.next().pointer); }

Tensors TiledInList::decode(Call& call) {
  Tensors tensors;
  for (const void* handle : array_or_empty<TensorListHandle>(call, call.next().pointer)) {
    tensors.push_back(call.declare_tiled(handle));
  }
  return tensors;
}

Tensors OutList::decode(Call& call) { return InList::decode(call); }

Scalar Number::decode(Call& call) {
  const void* handle = call.next().pointer;
  return live<ScalarHandle>(handle, call.name())->value;
}

std::optional<Scalar> MaybeNumber::decode(Call& call) {
  const void* handle = call.next().pointer;
  if (handle == nullptr) return std::nullopt;
  return live<ScalarHandle>(handle, call.name())->value;
}

std::vector<Scalar> NumberList::decode(Call& call) {
  std::vector<Scalar> numbers;
  for (const void* handle : array_or_empty<ScalarListHandle>(call, call.next().pointer)) {
    numbers.push_back(live<ScalarHandle>(handle, call.name())->value);
  }
  return numbers;
}

Dims DimList::decode(Call& call) { return MaybeDimList::decode(call).value_or(Dims{}); }

std::optional<Dims> MaybeDimList::decode(Call& call) {
  const void* handle = call.next().pointer;
  if (handle == nullptr) return std::nullopt;
  return to_dims(live<IntArrayHandle>(handle, call.name())->values, call.name());
}

Ints IntList::decode(Call& call) {
  return array_or_empty<IntArrayHandle>(call, call.next().pointer);
}

std::vector<bool> BoolList::decode(Call& call) {
  return array_or_empty<BoolArrayHandle>(call, call.next().pointer);
}

std::vector<float> FloatList::decode(Call& call) {
  return array_or_empty<FloatArrayHandle>(call, call.next().pointer);
}

DType Type::decode(Call& call) {
  const int64_t code = call.next().integer;
  return type_of_argument(code, call.name());
}

std::optional<DType> MaybeType::decode(Call& call) {
  const int64_t code = call.next().integer;
  if (code < 0) return std::nullopt;
  return type_of_argument(code, call.name());
}

std::string Text::decode(Call& call) {
  const auto* text = static_cast<const char*>(call.next().pointer);
  return text == nullptr ? "" : text;
}

}  // namespace parameter
}  // namespace uncanny::ops
