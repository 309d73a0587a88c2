// The choices that aoe found fastest on this machine, which atc reuses.
#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/build/convert.h"

namespace uncanny::graph {

/// A text file of one key and one choice to a line, in TUNE_BANK_PATH or the user's cache folder.
/// Choices are hints: a line that means nothing is passed over.
class Bank {
 public:
  /// Empty if there is no file yet.
  Bank();

  const std::string& path() const { return path_; }

  /// Makes this bank's changes in the file as it is by now, so that those of other runs stay.
  void save() const;

  /// The fusion passes to leave out of a model that has not been fused yet.
  std::set<std::string> passes_off(const Model& model) const;
  void set_passes_off(const Model& model, const std::set<std::string>& passes);

  /// The same for the adjustments to the kernels' sizes.
  std::set<std::string> adjustments(const Model& model) const;
  void set_adjustments(const Model& model, const std::set<std::string>& names);

  /// An empty name stands for the default algorithm.
  void set_algorithm(const Model& model, const Node& node, std::string_view algorithm);

  /// As `graph::optimise`, with the choices that the bank has for this model. Returns their number.
  size_t optimise(Conversion& conversion, Diagnostics& diagnostics) const;

  friend bool operator==(const Bank&, const Bank&) = default;

 private:
  std::set<std::string> names_under(const std::string& key) const;
  void set_names(const std::string& key, const std::set<std::string>& names);

  std::string path_;
  std::map<std::string, std::string> loaded_;
  std::map<std::string, std::string> choices_;
};

/// Gives each convolution and product these adjustments, in place of any that it has.
void adjust_sizes(Graph& graph, const std::set<std::string>& names);

/// All that a convolution's speed depends on, in words.
std::string signature_of(const Model& model, const Node& node);

}  // namespace uncanny::graph
