// The stages of a run and how they feed each other. Each step of the config adds none, one or several.
#pragma once

#include <memory>

#include "config/settings.h"
#include "dsp/neighbours.h"
#include "stages/stage.h"

namespace dspk {

inline constexpr int kNoNode = -1;

struct Node {
  std::string label;  ///< Such as "4 detect/peaks": the step's index and op, and which part of it.
  std::unique_ptr<Stage> stage;
  int input = kNoNode;        ///< The node whose signal it reads.
  int spike_input = kNoNode;  ///< The node whose spikes it reads.
};

struct Chain {
  explicit Chain(Warnings& run_warnings) : warnings(run_warnings) {}

  Warnings& warnings;
  std::vector<Node> nodes;   ///< Node 0 reads the file. A node comes after those that it reads.
  std::string step;          ///< The label of the step that is being added.
  int signal = kNoNode;      ///< The end of the main line.
  int microvolts = kNoNode;  ///< The last node of the main line before any whitening.
  int spikes = kNoNode;
  std::optional<double> lowest_learning_rate_hz;

  const Stream& stream(int node) const { return nodes.at(node).stage->stream(); }
  const Stream& stream() const { return stream(signal); }

  /// Adds a node beside the main line, and returns its index.
  int attach(std::unique_ptr<Stage> stage, const std::string& part, int input, int spike_input = kNoNode);
  /// Extends the main line.
  void append(std::unique_ptr<Stage> stage);

  /// Notes that the current step learns from `from`.
  void learns_from(const Stream& from);
  /// The neighbours that the current step's `radius_um` gives in `in`, with a warning if there is no
  /// geometry.
  Neighbours neighbours(const Stream& in, std::optional<double> radius_um);
};

}  // namespace dspk
