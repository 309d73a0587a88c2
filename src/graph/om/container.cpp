// The header, the partition table and the checksum of an .om file.

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "acl/error_codes/acl_error_codes.h"
#include "base/integer_math.h"
#include "graph/io/files.h"
#include "graph/ir/errors.h"
#include "graph/om/definition.h"
#include "graph/om/om.h"

namespace uncanny::graph::om {
namespace {

constexpr std::string_view kMagic = "IMOD";
constexpr std::string_view kProducer = "Uncanny";
constexpr uint64_t kMostBodyBytes = uint64_t{64} << 30;

struct [[gnu::packed]] Header {
  char magic[4];
  uint32_t header_bytes = 256;
  uint32_t container_version = 0x20000000;
  uint64_t checksum;  ///< Of all that follows it.
  char unused_checksum[56];
  uint32_t short_body_bytes;
  uint8_t is_encrypted;
  uint8_t has_checksum = 1;
  uint8_t model_type;
  uint8_t generation_mode;
  char name[32];
  uint32_t op_count;
  char producer[8];  ///< This and the next two are the container's field for the user.
  uint32_t format_version = kFormatVersion;
  char unused_user_field[20];
  uint32_t ir_version;
  uint32_t model_count = 1;
  char chip[20];
  char unused_platform[4];
  uint64_t body_bytes;
  char reserved[64];
};
static_assert(sizeof(Header) == 256);

constexpr size_t kChecksumStart = offsetof(Header, unused_checksum);

struct Partition {
  enum : uint64_t { Definition = 0, Weights = 1 };

  uint64_t kind;
  uint64_t offset;  ///< From the end of the table.
  uint64_t bytes;
};

template <class T>
std::string_view bytes_of(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

template <class T>
T take(std::string_view& rest) {
  require(rest.size() >= sizeof(T), "the file is truncated");
  T object;
  rest.copy(reinterpret_cast<char*>(&object), sizeof object);
  rest.remove_prefix(sizeof object);
  return object;
}

/// The first piece starts the file.
uint64_t checksum_of(std::span<const std::string_view> pieces) {
  XXH64_state_t state;
  XXH64_reset(&state, 0);
  size_t skip = kChecksumStart;
  for (const std::string_view piece : pieces) {
    XXH64_update(&state, piece.data() + skip, piece.size() - skip);
    skip = 0;
  }
  return XXH64_digest(&state);
}

/// The header at the start of a file of `file_bytes`.
Header checked_header(std::string_view start, uint64_t file_bytes) {
  require(start.starts_with(kMagic), "it is not an .om file; atc makes one from an ONNX model");
  const auto header = take<Header>(start);
  require(std::string_view(header.producer, kProducer.size()) == kProducer,
          "it was built by Huawei's atc and holds machine code for a card; convert the ONNX file "
          "again with Uncanny's atc");
  const uint32_t version = header.format_version;
  const uint64_t body_bytes = header.body_bytes;
  require(version <= kFormatVersion,
          "it has format version {}, and this release of Uncanny reads up to {}", version,
          kFormatVersion);
  require(body_bytes <= file_bytes - sizeof header, "the file is truncated: it has {} bytes of {}",
          file_bytes, body_bytes + sizeof header);
  require(body_bytes <= kMostBodyBytes, "it has {}, and the limit is {}", format_bytes(body_bytes),
          format_bytes(kMostBodyBytes));
  return header;
}

/// What follows the header.
std::string_view checked_body(std::string_view bytes) {
  const Header header = checked_header(bytes, bytes.size());
  bytes = bytes.substr(0, sizeof header + header.body_bytes);
  require(header.checksum == checksum_of({&bytes, 1}),
          "the file is corrupt: its checksum is wrong");
  return bytes.substr(sizeof header);
}

std::string_view find_partition(std::string_view body, uint64_t kind) {
  const auto count = take<uint64_t>(body);
  require(count <= body.size() / sizeof(Partition), "the partition table is corrupt");
  const std::string_view contents = body.substr(count * sizeof(Partition));
  for (uint64_t i = 0; i < count; ++i) {
    const auto partition = take<Partition>(body);
    if (partition.kind != kind) continue;
    require(partition.offset <= contents.size() &&
                partition.bytes <= contents.size() - partition.offset,
            "a partition lies outside the file");
    return contents.substr(partition.offset, partition.bytes);
  }
  refuse("partition {} is missing", kind);
}

Type byte_vector(std::string_view bytes) { return {DType::UInt8, {std::ssize(bytes)}}; }

}  // namespace

/// Calls `take` with the bytes of the file, in pieces.
static void serialise(const Model& model,
                      FunctionRef<void(std::span<const std::string_view>)> take) {
  const Definition definition = write_definition(model);
  struct {
    uint64_t count = 2;
    Partition partitions[2];
  } table;
  // The weights are aligned in the file too, so that it could be mapped.
  constexpr int64_t kFront = sizeof(Header) + sizeof table;
  const uint64_t weights_at =
      round_up(kFront + std::ssize(definition.message), kWeightAlignment) - kFront;
  const std::string padding(weights_at - definition.message.size(), '\0');
  table.partitions[0] = {Partition::Definition, 0, definition.message.size()};
  table.partitions[1] = {Partition::Weights, weights_at,
                         static_cast<uint64_t>(definition.weight_bytes)};

  Header header{};
  kMagic.copy(header.magic, sizeof header.magic);
  kProducer.copy(header.producer, sizeof header.producer);
  model.name.copy(header.name, sizeof header.name - 1);
  model.chip.copy(header.chip, sizeof header.chip - 1);
  header.op_count = model.graph.nodes.size();
  header.body_bytes = sizeof table + weights_at + definition.weight_bytes;
  header.short_body_bytes = header.body_bytes > UINT32_MAX ? 0 : header.body_bytes;

  std::vector pieces{bytes_of(header), bytes_of(table), std::string_view(definition.message),
                     std::string_view(padding)};
  pieces.insert(pieces.end(), definition.weights.begin(), definition.weights.end());
  header.checksum = checksum_of(pieces);
  take(pieces);
}

void write_file(const Model& model, const std::string& path) {
  serialise(model, [&](std::span<const std::string_view> pieces) { replace_file(path, pieces); });
}

std::string write_bytes(const Model& model) {
  std::string bytes;
  serialise(model, [&](std::span<const std::string_view> pieces) {
    for (const std::string_view piece : pieces) bytes += piece;
  });
  return bytes;
}

std::string load_bytes(const std::string& path) {
  const InputFile file(path);
  std::string bytes(std::min<uint64_t>(file.size(), sizeof(Header)), '\0');
  file.read(0, std::ssize(bytes), bytes.data());
  try {
    bytes.resize(sizeof(Header) + checked_header(bytes, file.size()).body_bytes);
  } catch (const Error& error) {
    rethrow_in(error, "cannot load the model", ACL_ERROR_PARSE_MODEL);
  }
  file.read(0, std::ssize(bytes), bytes.data());
  return bytes;
}

Model read(std::string_view bytes, WeightPlacer place) {
  try {
    const std::string_view body = checked_body(bytes);
    const std::string_view weights = find_partition(body, Partition::Weights);
    return read_definition(find_partition(body, Partition::Definition),
                           {byte_vector(weights), place(weights)},
                           checked_header(bytes, bytes.size()).format_version);
  } catch (const Error& error) {
    rethrow_in(error, "cannot load the model", ACL_ERROR_PARSE_MODEL);
  }
}

Model read(std::string_view bytes) {
  return read(bytes, [](std::string_view weights) {
    return Array::borrow(byte_vector(weights), weights.data()).clone().data;
  });
}

}  // namespace uncanny::graph::om
