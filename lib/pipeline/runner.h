// Moves data through a chain. Each chunk read is pushed as far as it will go; every stage produces what its
// inputs allow, and keeps only what later stages still need.
#pragma once

#include "pipeline/chunks.h"
#include "pipeline/source.h"
#include "pipeline/window.h"
#include "stages/writer.h"

namespace dspk {

/// A sample of the input, and how much the writers made of all before it.
struct Mark {
  int64_t sample = 0;
  FileBytes bytes;
};

class Runner {
 public:
  /// `source` is the chain's node 0.
  Runner(Device& device, Chain& chain, Source& source, const ChunkPlan& plan);

  /// Runs every writer over its share of `range` of the input, and flushes it. `on_chunk` gets the sample up
  /// to which the input is read; it must look for stop signals.
  void run_writers(Range range, const std::function<void(int64_t)>& on_chunk);

  // From within that `on_chunk`. Writers lag behind the input, each by its own margins, so a mark lies ahead
  // of them all and each flushes as it gets there.
  /// Does nothing while one is set, or so near the end that no work would be left.
  void set_mark();
  /// The mark, once all have passed it.
  std::optional<Mark> take_mark();

  /// Runs `sink`, which is not in the chain, over `range` of the signal of node `input`, a tile at a time.
  /// Only the stages that lead there run.
  void run_sink(Sink& sink, const std::string& label, int input, int spike_input, Range range);

  /// Where `node` finds damage within `range`.
  std::vector<Range> find_damage(int node, Range range);

  /// Lets the source keep what it must read for these ranges of each node, until the next call.
  void expect(const std::vector<std::vector<Range>>& ranges_by_node) const;

 private:
  struct State {
    Stage* stage;
    std::string label;
    int input;
    int spike_input;
    int damage_input;
    int holder;  ///< The node whose window has its signal.
    int64_t step;
    int64_t batch;
    Window window;
    std::vector<Spike> spikes;  ///< Found, and still needed.
    std::vector<Range> damage;  ///< The same.
    int64_t start = 0;          ///< The first sample produced in this run.
    Range todo;
    std::optional<int64_t> mark;  ///< For a writer that has yet to get there.

    Range whole() const { return {0, stage->stream().samples}; }
  };

  /// Runs each node over its range in `targets`, and over what later nodes need.
  void run(const std::vector<Range>& targets, const std::function<void(int64_t)>& on_chunk);
  /// Shortens all streams, once a pipe has ended.
  void end_at(int64_t samples);
  std::vector<Range> with_needs(std::vector<Range> ranges) const;

  Range signal_read(const State& state, Range out) const;
  Range events_read(const State& state, Range reach, int node) const;
  Range spikes_read(const State& state, Range out) const;
  Range damage_read(const State& state, Range out) const;
  bool is_ready(const State& state, int64_t end) const;
  int64_t reachable_end(const State& state) const;

  void produce(int node, int64_t end);
  void flush_at_mark(State& state);
  void advance_readers(int node);
  const Block& hold(int node, int64_t end);
  std::vector<Spike> spikes_for(const State& state, Range out) const;
  std::vector<Range> damage_for(const State& state, Range out) const;
  void forget_events(int node);

  Device& device_;
  Chain& chain_;
  Source& source_;
  std::vector<State> states_;
  int64_t written_end_ = 0;
  std::optional<Mark> mark_;
};

}  // namespace dspk
