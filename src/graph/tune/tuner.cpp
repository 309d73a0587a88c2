#include "graph/tune/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <utility>

#include "graph/build/samples.h"
#include "graph/fused/algorithms.h"
#include "graph/run/device_constants.h"
#include "graph/run/executor.h"
#include "kernels/tuning.h"

namespace uncanny::graph {
namespace {

using Progress = FunctionRef<void(std::string_view)>;

/// A rival must take at most this share of the time, so that noise wins nothing.
constexpr double kWinningShare = 0.97;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The best time of each graph. They take turns, so that a busy moment slows them alike.
std::vector<double> race(const std::vector<const Graph*>& graphs, const Precision& precision,
                         const Arrays& inputs, double seconds) {
  constexpr int kWarmUpRounds = 2;  // Weights are packed when they come for the second time.
  constexpr int kLeastRounds = 7;
  std::deque<Graph> placed;
  std::deque<Executor> executors;
  for (const Graph* graph : graphs) {
    // All of them, as loading a model does.
    move_constants_to_device(placed.emplace_back(*graph), 0, 1);
    executors.emplace_back(placed.back(), precision);
  }
  std::vector<double> best(graphs.size(), HUGE_VAL);
  const double deadline = now() + seconds;
  for (int round = 0; round < kLeastRounds || now() < deadline; ++round) {
    for (size_t i = 0; i < best.size(); ++i) {
      const double start = now();
      executors[i].run(inputs);
      if (round >= kWarmUpRounds) best[i] = std::min(best[i], now() - start);
    }
  }
  return best;
}

/// The last gear, or a shape that the model accepts.
std::vector<Type> timed_types(const Model& model) {
  if (const auto cases = model.fixed_cases(); !cases.empty()) return cases.back();
  for (const auto& pair : probe_types(model.inputs)) {
    try {
      infer(model.graph, pair.back());
      return pair.back();
    } catch (const Error&) {
      continue;
    }
  }
  refuse("no shape was found to time the model on; bound the dynamic ones in --input_shape");
}

/// The node alone, without a residual, as a graph of one input.
Graph isolated(const Graph& whole, const Node& node, std::string_view algorithm) {
  Graph graph;
  Node alone{node.name, node.type, {graph.add_value("x")}, {graph.add_value("y")}, node.attributes};
  alone.inputs.push_back(graph.add_constant("weights", *whole.constant(node.input(1))));
  alone.attributes.set_text(kAlgorithmHint, algorithm);
  graph.inputs = {alone.inputs[0]};
  graph.outputs = alone.outputs;
  graph.nodes.push_back(std::move(alone));
  return graph;
}

class Tuner {
 public:
  Tuner(const Options& options, Diagnostics& diagnostics, Progress progress)
      : options_(options),
        progress_(progress),
        unfused_(import_and_simplify(options, diagnostics)),
        types_(timed_types(unfused_.model)),
        inputs_(sample_inputs(types_, 0)) {}

  /// What atc would make with this bank.
  Conversion build(const Bank& bank) const {
    Diagnostics diagnostics;
    Conversion conversion = import_and_simplify(options_, diagnostics);
    bank.optimise(conversion, diagnostics);
    return conversion;
  }

  std::vector<double> race_models(const Model& a, const Model& b) const {
    return race({&a.graph, &b.graph}, a.precision, inputs_, 0.3);
  }

  void tune_subgraphs(Bank& bank) const {
    bank.set_passes_off(unfused_.model, {});
    Conversion best = build(bank);
    std::set<std::string> applied;
    for (const Fusion& fusion : best.fusions) applied.emplace(fusion.pass);
    int done = 0;
    for (const std::string& pass : applied) {
      Bank trial = bank;
      std::set<std::string> without = bank.passes_off(unfused_.model);
      without.insert(pass);
      trial.set_passes_off(unfused_.model, without);
      Conversion rival = build(trial);
      const std::vector<double> times = race_models(best.model, rival.model);
      const bool wins = times[1] < kWinningShare * times[0];
      progress_(format("[{}/{}] {}: on {:.3f} ms, off {:.3f} ms; it is {}", ++done, applied.size(),
                       pass, 1e3 * times[0], 1e3 * times[1], wins ? "turned off" : "kept"));
      if (!wins) continue;
      best = std::move(rival);
      bank = std::move(trial);
    }
  }

  void tune_operators(const Model& model, Bank& bank) const {
    const Inference inference = infer(model.graph, types_);
    std::map<std::string, const Node*> distinct;
    for (const Node& node : model.graph.nodes) {
      if (has_algorithms(model.graph, node) && inference.types[node.inputs[0]]) {
        distinct.emplace(signature_of(model, node), &node);
      }
    }
    int done = 0;
    for (const auto& [signature, node] : distinct) {
      const std::string outcome =
          tune_convolution(model, *node, *inference.types[node->inputs[0]], bank);
      progress_(format("[{}/{}] {}: {}", ++done, distinct.size(), signature, outcome));
    }
  }

  /// Sizes decide what stays in the caches from one layer to the next, so the whole model is timed.
  void tune_sizes(Bank& bank) const {
    std::set<std::string> chosen;
    bank.set_adjustments(unfused_.model, chosen);
    Model best = build(bank).model;
    const std::vector<std::string_view> names = kernels::Adjustments::names();
    int done = 0;
    for (const std::string_view name : names) {
      std::set<std::string> with = chosen;
      with.emplace(name);
      Model rival = best;
      adjust_sizes(rival.graph, with);
      const std::vector<double> times = race_models(best, rival);
      const bool wins = times[1] < kWinningShare * times[0];
      progress_(format("[{}/{}] {}: without {:.3f} ms, with {:.3f} ms; it is {}", ++done,
                       names.size(), name, 1e3 * times[0], 1e3 * times[1],
                       wins ? "kept" : "left out"));
      if (!wins) continue;
      best = std::move(rival);
      chosen = std::move(with);
    }
    bank.set_adjustments(unfused_.model, chosen);
  }

 private:
  static bool has_algorithms(const Graph& graph, const Node& node) {
    const Array* weights =
        node.type == "FusedConvolution" ? graph.constant(node.input(1)) : nullptr;
    const auto all_one = [&](std::string_view name) {
      return std::ranges::all_of(node.attributes.integers(name), [](int64_t x) { return x == 1; });
    };
    return weights && weights->shape.slice(2) == Dims{3, 3} && all_one("strides") &&
           all_one("dilations") && node.attributes.integer("group", 1) == 1;
  }

  static std::string tune_convolution(const Model& model, const Node& node, Type input,
                                      Bank& bank) {
    if (model.precision.scope == Precision::Scope::Everywhere && input.dtype == DType::Float32) {
      input.dtype = model.precision.narrow;
    }
    std::deque<Graph> graphs{isolated(model.graph, node, "")};
    for (const Algorithm& algorithm : kAlgorithms)
      graphs.push_back(isolated(model.graph, node, algorithm.name));
    std::vector<const Graph*> rivals;
    for (const Graph& graph : graphs) rivals.push_back(&graph);
    const std::vector<double> times =
        race(rivals, model.precision, sample_inputs({&input, 1}, 0), 0.1);

    std::string outcome = format("default {:.3f} ms", 1e3 * times[0]);
    std::string_view winner;
    double to_beat = kWinningShare * times[0];
    for (size_t i = 1; i < times.size(); ++i) {
      outcome += format(", {} {:.3f} ms", kAlgorithms[i - 1].name, 1e3 * times[i]);
      if (times[i] >= to_beat) continue;
      to_beat = times[i];
      winner = kAlgorithms[i - 1].name;
    }
    bank.set_algorithm(model, node, winner);
    return format("{}; {} wins", outcome, winner.empty() ? "the default" : winner);
  }

  const Options& options_;
  Progress progress_;
  Conversion unfused_;
  std::vector<Type> types_;
  Arrays inputs_;
};

}  // namespace

Tuned tune(TuningJob job, const Options& options, Bank& bank, Diagnostics& diagnostics,
           Progress progress) {
  const Tuner tuner(options, diagnostics, progress);
  Conversion before = tuner.build(bank);
  Bank learnt = bank;
  if (job == TuningJob::Subgraphs) tuner.tune_subgraphs(learnt);
  if (job == TuningJob::Operators) {
    tuner.tune_operators(before.model, learnt);
    tuner.tune_sizes(learnt);
  }

  Conversion after = tuner.build(learnt);
  const std::vector<double> times = tuner.race_models(before.model, after.model);
  if (learnt == bank || times[1] >= times[0]) return {std::move(before), times[0], times[0]};
  bank = std::move(learnt);
  return {std::move(after), times[0], times[1]};
}

}  // namespace uncanny::graph
