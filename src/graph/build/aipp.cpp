// AIPP: its configuration file, and the node that it puts in front of an input.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "acl/acl_mdl.h"
#include "base/text.h"
#include "graph/build/ports.h"
#include "graph/fused/dynamic_aipp.h"
#include "graph/io/files.h"
#include "graph/ir/errors.h"

namespace uncanny::graph {
namespace {

/// The text format of Protocol Buffers, as far as these files use it.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  /// Empty at the end.
  std::string_view next() {
    constexpr std::string_view kBlank = " \t\r\n\f\v;,";
    while (!rest_.empty() && (kBlank.find(rest_[0]) != std::string_view::npos || rest_[0] == '#')) {
      if (rest_[0] == '\n') ++line_;
      take(rest_[0] == '#' ? rest_.find_first_of("\r\n") : 1);
    }
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      const size_t end = rest_.find(rest_[0], 1);
      require(end != std::string_view::npos, "line {}: a quotation does not end", line_);
      return take(end + 1).substr(1, end - 1);
    }
    return take(std::max<size_t>(rest_.find_first_of(" \t\r\n\f\v;,#:{}"), 1));
  }

  void expect(std::string_view found, std::string_view wanted) const {
    require(found == wanted, "line {}: expected {:?}, but found {}", line_, wanted,
            found.empty() ? "the end of the file" : format("{:?}", found));
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  int line_ = 1;
};

/// The settings of one aipp_op. Each is taken once, so that those left over are unknown.
class Settings {
 public:
  /// Reads on from the block's name.
  explicit Settings(Tokens& tokens) {
    std::string_view token = tokens.next();
    tokens.expect(token == ":" ? tokens.next() : token, "{");
    while ((token = tokens.next()) != "}") {
      if (token.empty()) tokens.expect(token, "}");
      tokens.expect(tokens.next(), ":");
      const bool is_new = values_.emplace(token, tokens.next()).second;
      require(is_new, "line {}: {:?} is set twice", tokens.line(), token);
    }
  }

  std::string_view text(const std::string& name, std::string_view fallback = {}) {
    const auto entry = values_.extract(name);
    return entry ? entry.mapped() : fallback;
  }

  bool flag(const std::string& name) {
    const std::string value = to_lower(text(name, "false"));
    require(value == "true" || value == "false" || value == "1" || value == "0",
            "{} must be true or false, but is {:?}", name, value);
    return value == "true" || value == "1";
  }

  int64_t integer(const std::string& name, int64_t least, int64_t most) {
    const std::string_view value = text(name, "0");
    const std::optional<int64_t> number = parse_integer(value);
    require(number && *number >= least && *number <= most,
            "{} must be a whole number from {} to {}, but is {:?}", name, least, most, value);
    return *number;
  }

  int64_t length(const std::string& name) { return integer(name, 0, 16384); }

  float real(const std::string& name, std::string_view fallback) {
    std::string_view value = text(name, fallback);
    if (value.ends_with('f')) value.remove_suffix(1);
    float number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    require(error == std::errc() && end == value.data() + value.size() && std::abs(number) <= 65504,
            "{} must be a number within float16's range, but is {:?}", name, value);
    return number;
  }

  void require_all_taken(std::string_view mode) const {
    if (!values_.empty()) refuse("{:?} is not a setting of {} AIPP", values_.begin()->first, mode);
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

void read_colour_conversion(Settings& settings, Attributes& attributes) {
  Ints matrix, input_bias, output_bias;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      matrix.push_back(
          settings.integer(format("matrix_r{}c{}", row, column), INT16_MIN, INT16_MAX));
    }
    input_bias.push_back(settings.integer(format("input_bias_{}", row), 0, 255));
    output_bias.push_back(settings.integer(format("output_bias_{}", row), 0, 255));
  }
  if (!settings.flag("csc_switch")) return;
  attributes.set_integers("matrix", std::move(matrix));
  attributes.set_integers("input_bias", std::move(input_bias));
  attributes.set_integers("output_bias", std::move(output_bias));
}

void read_normalisation(Settings& settings, int64_t channels, Attributes& attributes) {
  std::vector<float> means, scales;
  for (int i = 0; i < 4; ++i) {
    means.push_back(static_cast<float>(settings.integer(format("mean_chn_{}", i), 0, 255)) +
                    settings.real(format("min_chn_{}", i), "0"));
    scales.push_back(settings.real(format("var_reci_chn_{}", i), "1"));
  }
  means.resize(channels);
  scales.resize(channels);
  attributes.set_reals("mean", std::move(means));
  attributes.set_reals("scale", std::move(scales));
}

/// Reads the crop and the padding, which must leave the model's size. Returns the source's.
Dims read_geometry(Settings& settings, const Dims& wanted, Attributes& attributes) {
  Dims pads{settings.length("top_padding_size"), settings.length("left_padding_size"),
            settings.length("bottom_padding_size"), settings.length("right_padding_size")};
  if (!settings.flag("padding")) pads = Dims::filled(4, 0);
  const bool crops = settings.flag("crop");
  Dims source{settings.length("src_image_size_h"), settings.length("src_image_size_w")};
  Dims start{settings.length("load_start_pos_h"), settings.length("load_start_pos_w")};
  Dims size{settings.length("crop_size_h"), settings.length("crop_size_w")};
  for (const int axis : {0, 1}) {
    const int64_t inner = wanted[axis] - pads[axis] - pads[axis + 2];
    if (source[axis] == 0) source[axis] = inner;
    if (!crops) start[axis] = 0;
    if (!crops || size[axis] == 0) size[axis] = crops ? inner : source[axis];
  }
  for (const int axis : {0, 1}) {
    require(size[axis] > 0 && size[axis] + pads[axis] + pads[axis + 2] == wanted[axis],
            "it makes pictures of height and width {} before padding {}, but the model takes {}",
            size, pads, wanted);
    require(start[axis] + size[axis] <= source[axis],
            "a crop of {} from {} on leaves the source picture of {}", size, start, source);
  }
  attributes.set_integers("crop", join(start, size).to_ints());
  attributes.set_integers("pads", pads.to_ints());
  attributes.set_real("padding_value", settings.real("padding_value", "0"));
  return source;
}

size_t related_input(Settings& settings, const Model& model) {
  require(!model.inputs.empty(), "the model has no inputs");
  const int64_t rank = settings.integer("related_input_rank", 0, std::ssize(model.inputs) - 1);
  const std::string_view name = settings.text("related_input_name");
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (model.inputs[i].name == name) return i;
  }
  require(name.empty(), "related_input_name is {:?}, which is no input of the model", name);
  return rank;
}

int64_t channels_of(std::string_view input_format) {
  if (input_format == "YUV400_U8") return 1;
  if (input_format == "XRGB8888_U8") return 4;
  require(input_format == "RGB888_U8" || input_format == "YUV420SP_U8",
          "input_format must be RGB888_U8, XRGB8888_U8, YUV420SP_U8 or YUV400_U8, but is {:?}",
          input_format);
  return 3;
}

/// The input becomes up to `most_bytes` plain bytes, and the model gains one for the settings.
void insert_dynamic(Model& model, size_t index, int64_t most_bytes, Attributes attributes) {
  Port& port = model.inputs[index];
  require(port.is_static() && model.gears.choices.empty(),
          "dynamic AIPP needs a fixed batch and no gears, but {:?} has shape {}", port.name,
          *port.shape);
  const auto earlier = std::ranges::count(model.graph.nodes, kDynamicAippType, &Node::type);
  Port settings{earlier == 0 ? ACL_DYNAMIC_AIPP_NAME : format(ACL_DYNAMIC_AIPP_NAME "_{}", earlier),
                DType::Int64};
  settings.set_shape({aipp_words((*port.shape)[0])});
  port = {port.name, DType::UInt8};
  port.set_shape({kDynamic});
  port.least = {1};
  port.most = {most_bytes};
  model.graph.inputs.push_back(model.graph.add_value(settings.name));
  model.inputs.push_back(std::move(settings));
  Node& node = insert_after_input(model.graph, index, std::string(kDynamicAippType));
  node.inputs.push_back(model.graph.inputs.back());
  node.attributes = std::move(attributes);
}

void apply(Settings settings, Model& model) {
  const std::string_view mode = settings.text("aipp_mode");
  require(mode == "static" || mode == "dynamic", "aipp_mode must be static or dynamic, but is {:?}",
          mode);
  for (const char* feature : {"resize", "single_line_mode", "support_rotation"}) {
    require(!settings.flag(feature), "{} is not supported", feature);
  }
  const size_t index = related_input(settings, model);
  Port& port = model.inputs[index];
  require(port.picture.empty(), "the input {:?} has two aipp_op blocks", port.name);
  const Dims shape = *port.shape;
  require(shape.size() == 4 && Type{port.dtype, shape.slice(1)}.is_static(),
          "the input {:?} must be pictures of a fixed size, but has shape {}", port.name, shape);
  const bool channels_last = port.layout == "NHWC";
  const int64_t channels = shape[channels_last ? 3 : 1];
  require(channels == 1 || channels == 3, "the input {:?} must have 1 or 3 channels, but is {} {}",
          port.name, port.layout, shape);

  Attributes attributes;
  attributes.set_integer("channels_last", channels_last ? 1 : 0);
  attributes.set_integer("dst_type", static_cast<int64_t>(port.dtype));
  if (mode == "dynamic") {
    const int64_t most_bytes = settings.integer("max_src_image_size", 1, INT32_MAX);
    settings.require_all_taken(mode);
    attributes.set_integers(
        "shape", channels_last ? Ints{shape[0], channels, shape[1], shape[2]} : shape.to_ints());
    return insert_dynamic(model, index, most_bytes, std::move(attributes));
  }
  const std::string_view input_format = settings.text("input_format");
  attributes.set_text("input_format", input_format);
  for (const char* name : {"rbuv_swap_switch", "ax_swap_switch"}) {
    attributes.set_integer(name, settings.flag(name) ? 1 : 0);
  }
  const Dims source =
      read_geometry(settings, channels_last ? shape.slice(1, 3) : shape.slice(2), attributes);
  read_colour_conversion(settings, attributes);
  read_normalisation(settings, channels, attributes);
  settings.require_all_taken(mode);

  port.picture = {shape[0], source[0], source[1], channels_of(input_format)};
  Dims bytes = port.picture.slice(1);
  if (input_format == "YUV420SP_U8") {
    require(source[0] % 2 == 0 && source[1] % 2 == 0,
            "a YUV420SP picture must have an even height and width, but has {}", source);
    bytes = {source[0] / 2 * 3, source[1], 1};
  }
  port.dtype = DType::UInt8;
  port.layout = "NHWC";
  for (Dims* dims : {&*port.shape, &port.least, &port.most}) *dims = join({(*dims)[0]}, bytes);
  insert_after_input(model.graph, index, "Aipp").attributes = std::move(attributes);
}

}  // namespace

void insert_aipp(Model& model, const std::string& path) {
  const std::string text = read_text_file(path);
  try {
    Tokens tokens(text);
    std::string_view token = tokens.next();
    do {
      tokens.expect(token, "aipp_op");
      apply(Settings(tokens), model);
    } while (!(token = tokens.next()).empty());
  } catch (const Error& error) {
    rethrow_in(error, format("cannot use {:?} as --insert_op_conf", path), kCannotParse);
  }
}

}  // namespace uncanny::graph
