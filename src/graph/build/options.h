// What a conversion is asked to do, and how it talks back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace uncanny::graph {

/// The values of atc's flags of the same names, as they were typed. Empty if left out.
struct Options {
  std::string model;
  std::string_view model_bytes;  ///< Stands for the file, unless it is empty. No flag sets it.
  std::string soc_version;
  std::string input_shape;
  std::string input_format;
  std::string dynamic_batch_size;
  std::string dynamic_image_size;
  std::string dynamic_dims;
  std::string precision_mode;
  std::string precision_mode_v2;
  std::string keep_dtype;
  std::string modify_mixlist;
  std::string input_fp16_nodes;
  std::string output_type;
  std::string out_nodes;
  std::string insert_op_conf;
  std::string fusion_switch_file;
};

/// Collects warnings.
struct Diagnostics {
  void warn(std::string message);

  /// Warns of a spelling that a card's tools refuse, or refuses it too if UNCANNY_STRICT is set.
  void tolerate(std::string_view fault, std::string_view portable);

  std::vector<std::string> warnings;
};

/// The entries of a flag's list, without blank ones. Quotes around the whole are dropped.
std::vector<std::string_view> entries_of(std::string_view list, char separator);

}  // namespace uncanny::graph
