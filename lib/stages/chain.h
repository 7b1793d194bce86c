// The stages of a run and how they feed each other. Each step of the config adds none, one or several.
#pragma once

#include <map>
#include <memory>

#include "config/settings.h"
#include "dsp/neighbours.h"
#include "io/recording.h"
#include "stages/stage.h"

namespace dspk {

class Writer;

inline constexpr int kNoNode = -1;

/// The nodes that matter to the next step of the main chain, or of a branch.
struct Line {
  int signal = kNoNode;
  int microvolts = kNoNode;  ///< The last before any whitening.
  int raw = kNoNode;         ///< The last that is the file's signal, but for bridged damage.
  int damage = kNoNode;      ///< The one that says where that damage is.
  int spikes = kNoNode;
};

struct Node {
  std::string label;  ///< Such as "4 detect/peaks": the step's index and op, and which part of it.
  std::unique_ptr<Stage> stage;
  int input = kNoNode;        ///< The node whose signal it reads.
  int spike_input = kNoNode;  ///< The node whose spikes it reads.
  int raw = kNoNode;          ///< As in its Line.
  int damage = kNoNode;
};

/// What steps ask of the reader, beside the signal.
struct Reading {
  bool refuses_non_finite = true;
  std::vector<int> tapped_columns;
  Range tapped_range;          ///< The latest chunk.
  std::vector<double> tapped;  ///< Its stored values in those columns, as [columns][samples].
};

/// What surveys have found. Streams depend on it, so the chain is laid out again after each.
struct Findings {
  std::map<std::string, Json> bad_channels;  ///< By step: its entries for run.json.
  std::vector<int> unread_columns;           ///< Those that no step needs.
};

struct Chain {
  Chain(const RecordingInfo& info, Findings& known, Warnings& run_warnings)
      : recording(info), findings(known), warnings(run_warnings) {}

  const RecordingInfo& recording;
  Findings& findings;
  Warnings& warnings;
  Reading reading;
  std::vector<Node> nodes;  ///< Node 0 reads the file. A node comes after those that it reads.
  std::string step;         ///< The label of the step that is being added.
  Line line;
  bool is_shared = false;  ///< Whether a `save` or a branch has taken the signal so far.
  int survey = kNoNode;    ///< The first node that has yet to add to the findings, in its prepare().
  int shown = kNoNode;  ///< The signal that the report shows: the one that spikes are cut from, or else the
                        ///< last saved.
  bool has_spikes = false;
  std::optional<double> lowest_learning_rate_hz;

  const Stream& stream(int node) const { return nodes.at(node).stage->stream(); }
  const Stream& stream() const { return stream(line.signal); }

  /// By node.
  std::map<int, Writer*> writers() const;

  /// Adds a node beside the line, and returns its index.
  int attach(std::unique_ptr<Stage> stage, const std::string& part, int input, int spike_input = kNoNode);
  /// Extends the line.
  void append(std::unique_ptr<Stage> stage, const std::string& part = "");

  /// Where the samples of `node` divide, if the input's do at `sample`.
  int64_t cut(int node, int64_t sample) const;
  Range share(int node, Range input) const { return {cut(node, input.begin), cut(node, input.end)}; }

  /// For a pipe, whose length shows only after the chain is laid out.
  void set_length(int64_t samples);

  /// Notes that the current step learns from `from`.
  void learns_from(const Stream& from);
  /// The neighbours that the current step's `radius_um` gives in `in`, with a warning if there is no
  /// geometry.
  Neighbours neighbours(const Stream& in, std::optional<double> radius_um);
  /// The line's channel for the `column` that a setting at `place` names; none if it was dropped as bad.
  std::optional<int> channel_of(int column, const Place& place) const;
};

}  // namespace dspk
