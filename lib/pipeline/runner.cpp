#include "pipeline/runner.h"

#include "base/stop.h"

namespace dspk {
namespace {

std::vector<Spike>::const_iterator first_from(const std::vector<Spike>& spikes, int64_t sample) {
  return std::partition_point(spikes.begin(), spikes.end(),
                              [&](const Spike& spike) { return spike.sample < sample; });
}

}  // namespace

Runner::Runner(Device& device, Chain& chain, Source& source, const ChunkPlan& plan)
    : device_(device), chain_(chain), source_(source) {
  for (const Node& node : chain.nodes) {
    const auto [step, batch, capacity] = plan.nodes[states_.size()];
    const Stream& stream = node.stage->stream();
    states_.push_back({node.stage.get(), node.label, node.input, node.spike_input,
                       node.stage->damage_reach() ? node.damage : kNoNode,
                       node.stage->is_in_place() ? node.input : static_cast<int>(states_.size()), step, batch,
                       Window(Shape(stream.size(), device.tuning()), capacity)});
  }
}

void Runner::run_writers(Range range, const std::function<void(int64_t)>& on_chunk) {
  std::vector<Range> targets(states_.size());
  for (const auto& writer : chain_.writers()) targets[writer.first] = chain_.share(writer.first, range);
  if (chain_.recording.is_pipe()) targets[0] = range;  // It cannot skip.
  written_end_ = range.end;
  run(targets, on_chunk);
  FileBytes bytes;
  for (const auto& writer : chain_.writers()) writer.second->flush(bytes);
}

void Runner::set_mark() {
  if (mark_) return;
  int64_t sample = states_[0].todo.begin;
  for (const auto& writer : chain_.writers()) {
    while (sample < written_end_ && chain_.cut(writer.first, sample) < states_[writer.first].todo.begin)
      sample += kTile;
  }
  if (sample >= written_end_) return;
  mark_ = Mark{sample};
  for (const auto& writer : chain_.writers()) {
    states_[writer.first].mark = chain_.cut(writer.first, sample);
    flush_at_mark(states_[writer.first]);
  }
}

std::optional<Mark> Runner::take_mark() {
  const bool is_ahead =
      std::any_of(states_.begin(), states_.end(), [](const State& state) { return state.mark.has_value(); });
  return is_ahead ? std::nullopt : std::exchange(mark_, {});
}

void Runner::flush_at_mark(State& state) {
  if (state.mark != state.todo.begin) return;
  dynamic_cast<Writer&>(*state.stage).flush(mark_.value().bytes);
  state.mark.reset();
}

void Runner::run_sink(Sink& sink, const std::string& label, int input, int spike_input, Range range) {
  states_.push_back(
      {&sink, label, input, spike_input, kNoNode, kNoNode, sink.tile(), sink.tile(), Window({}, 0)});
  std::vector<Range> targets(states_.size());
  targets.back() = range;
  run(targets, [](int64_t) { throw_if_stopped(); });
  states_.pop_back();
}

std::vector<Range> Runner::find_damage(int node, Range range) {
  std::vector<Range> targets(states_.size());
  targets[node] = range;
  run(targets, [](int64_t) { throw_if_stopped(); });
  return merged(states_[node].damage);
}

void Runner::expect(const std::vector<std::vector<Range>>& ranges_by_node) const {
  std::vector<Range> reads;
  for (size_t node = 0; node < ranges_by_node.size(); ++node) {
    for (const Range range : ranges_by_node[node]) {
      std::vector<Range> targets(states_.size());
      targets[node] = range;
      reads.push_back(with_needs(targets)[0]);
    }
  }
  source_.expect(std::move(reads));
}

void Runner::run(const std::vector<Range>& targets, const std::function<void(int64_t)>& on_chunk) {
  const std::vector<Range> ranges = with_needs(targets);
  for (size_t i = 0; i < states_.size(); ++i) {
    states_[i].todo = ranges[i];
    states_[i].start = ranges[i].begin;
    states_[i].damage.clear();
    states_[i].spikes.clear();
  }
  // Chunks end just past the first filter's tile and its margin, so that each completes whole tiles and
  // little is left over to keep.
  std::vector<Range> first_tile(states_.size());
  for (size_t i = 0; i < states_.size(); ++i) {
    const Stage& stage = *states_[i].stage;
    if (ranges[i].empty() || stage.tile() == 1 || !stage.makes_signal() ||
        stage.stream().rate_hz != source_.stream().rate_hz)
      continue;
    first_tile[i] = {ranges[i].begin, ranges[i].begin + 1};
    break;
  }
  source_.start(device_, ranges[0], states_[0].step,
                std::max(ranges[0].begin, with_needs(first_tile)[0].end));

  for (const Range& unread = states_[0].todo; !unread.empty();) {
    if (const int64_t length = source_.wait_for_next(); length < states_[0].whole().end) end_at(length);
    if (!unread.empty()) produce(0, source_.next().end);
    on_chunk(unread.begin);
  }
  for (const State& state : states_) {
    if (!state.todo.empty()) throw std::logic_error("stage " + state.label + " was left unfinished");
  }
}

void Runner::end_at(int64_t samples) {
  chain_.set_length(samples);
  for (State& state : states_) state.todo = state.todo.within(state.whole());
  for (int node = 0; node < std::ssize(states_); ++node) advance_readers(node);
}

std::vector<Range> Runner::with_needs(std::vector<Range> ranges) const {
  for (size_t i = ranges.size(); i-- > 0;) {
    const State& state = states_[i];
    Range& range = ranges[i];
    if (range.empty()) continue;
    if (const int64_t tile = state.stage->tile(); state.stage->makes_signal()) {
      range = Range{round_down(range.begin, tile), round_up(range.end, tile)}.within(state.whole());
    }
    if (state.input != kNoNode) ranges[state.input] = ranges[state.input].with(signal_read(state, range));
    if (state.spike_input != kNoNode)
      ranges[state.spike_input] = ranges[state.spike_input].with(spikes_read(state, range));
    if (state.damage_input != kNoNode)
      ranges[state.damage_input] = ranges[state.damage_input].with(damage_read(state, range));
  }
  return ranges;
}

// What the stage needs, and the rows that its edges are made from.
Range Runner::signal_read(const State& state, Range out) const {
  const Range needs = state.stage->needs(out);
  if (state.stage->edge() == Edge::zeros) return needs;
  const Range whole = states_[state.input].whole();
  const Range head{0, needs.begin < 0 ? 1 - needs.begin : 0};
  const Range tail{needs.end > whole.end ? 2 * whole.end - needs.end - 1 : whole.end, whole.end};
  return needs.with(head.within(whole)).with(tail.within(whole));
}

// On the finder's clock, with a sample to spare for rounding. The stream's ends take all events beyond them.
Range Runner::events_read(const State& state, Range reach, int node) const {
  const State& finder = states_[node];
  const auto converted = [&](int64_t sample) {
    return state.stage->stream().clock.nearest(sample, finder.stage->stream().clock);
  };
  const Range range{reach.begin <= 0 ? 0 : converted(reach.begin - 1) - 1,
                    reach.end >= state.whole().end ? finder.whole().end : converted(reach.end) + 1};
  return range.within(finder.whole());
}

Range Runner::spikes_read(const State& state, Range out) const {
  return events_read(state, out.widened(state.stage->spike_reach()), state.spike_input);
}

Range Runner::damage_read(const State& state, Range out) const {
  return events_read(state, out.widened(state.stage->damage_reach().value_or(0)), state.damage_input);
}

bool Runner::is_ready(const State& state, int64_t end) const {
  const Range out{state.todo.begin, end};
  const auto has_made = [&](int node, Range range) {
    return states_[node].todo.empty() || states_[node].todo.begin >= range.end;
  };
  return has_made(state.input, signal_read(state, out)) &&
         (state.spike_input == kNoNode || has_made(state.spike_input, spikes_read(state, out))) &&
         (state.damage_input == kNoNode || has_made(state.damage_input, damage_read(state, out)));
}

// The furthest that one step can go: to the end of a tile, or of the work.
int64_t Runner::reachable_end(const State& state) const {
  const int64_t tile = state.stage->tile();
  const auto end_after = [&](int64_t tiles) {
    return std::clamp(round_down(state.todo.begin, tile) + tiles * tile, state.todo.begin, state.todo.end);
  };
  int64_t ready = 0;
  int64_t unready = state.step / tile + 1;
  while (unready - ready > 1) {
    const int64_t middle = (ready + unready) / 2;
    (is_ready(state, end_after(middle)) ? ready : unready) = middle;
  }
  return end_after(ready);
}

void Runner::produce(int node, int64_t end) {
  State& state = states_[node];
  const Range range{state.todo.begin, end};
  device_.profile().charge_to("margins");
  Block in;
  if (state.input != kNoNode) {
    const Range needs = state.stage->needs(range);
    const int holder = states_[state.input].holder;
    in = hold(holder, needs.end);
    states_[holder].window.extend(device_, needs, states_[holder].whole().end, state.stage->edge());
  }
  const Block out = state.stage->makes_signal() ? hold(state.holder, end) : Block();
  const std::vector<Spike> spikes = spikes_for(state, range);

  device_.profile().charge_to(state.label);
  state.stage->run(device_, {range, in, out, spikes, state.spikes, damage_for(state, range), state.damage});
  state.todo.begin = end;
  flush_at_mark(state);
  advance_readers(node);
}

void Runner::advance_readers(int node) {
  for (int reader = node + 1; reader < std::ssize(states_); ++reader) {
    const State& state = states_[reader];
    if (state.input != node && state.spike_input != node && state.damage_input != node) continue;
    while (!state.todo.empty()) {
      const int64_t end = reachable_end(state);
      if (end < std::min(round_down(state.todo.begin, state.stage->tile()) + state.batch, state.todo.end))
        break;
      produce(reader, std::min(end, state.mark.value_or(end)));
    }
  }
  forget_events(node);
}

// Makes the node's window reach up to `end`, and back to the oldest sample that is still to be read.
const Block& Runner::hold(int node, int64_t end) {
  State& state = states_[node];
  const int64_t made = state.todo.begin;
  int64_t oldest = made;
  for (const State& reader : states_) {
    if (!reader.todo.empty() && reader.input != kNoNode && states_[reader.input].holder == node)
      // A row more, from which an edge is made if a pipe ends here.
      oldest =
          std::min(oldest, signal_read(reader, reader.todo).begin - (chain_.recording.is_pipe() ? 1 : 0));
  }
  state.window.hold(device_, {oldest, std::max(end, made)}, {std::max(oldest, state.start), made});
  return state.window.block();
}

std::vector<Spike> Runner::spikes_for(const State& state, Range out) const {
  if (state.spike_input == kNoNode) return {};
  const State& finder = states_[state.spike_input];
  const Range reach = out.widened(state.stage->spike_reach());
  std::vector<Spike> spikes;
  spikes.reserve(finder.spikes.size());
  for (auto next = first_from(finder.spikes, spikes_read(state, out).begin); next != finder.spikes.end();
       ++next) {
    Spike spike = *next;
    const int64_t sample = finder.stage->stream().clock.nearest(spike.sample, state.stage->stream().clock);
    spike.sample = std::clamp<int64_t>(sample, 0, state.whole().end - 1);
    if (spike.sample >= reach.end) break;
    if (spike.sample >= reach.begin) spikes.push_back(spike);
  }
  return spikes;
}

std::vector<Range> Runner::damage_for(const State& state, Range out) const {
  if (state.damage_input == kNoNode) return {};
  const State& finder = states_[state.damage_input];
  const Range reach = out.widened(state.stage->damage_reach().value_or(0));
  std::vector<Range> damage;
  // Joined first, or upsampling would leave holes where chunks ended.
  for (const Range range : merged(finder.damage))
    damage.push_back(finder.stage->stream().on_clock_of(state.stage->stream(), range).within(reach));
  return merged(damage);
}

// Damage that no stage reads is kept for find_damage().
void Runner::forget_events(int node) {
  int64_t oldest_spike = INT64_MAX;
  std::optional<int64_t> oldest_damage;
  for (const State& reader : states_) {
    if (reader.todo.empty()) continue;
    if (reader.spike_input == node)
      oldest_spike = std::min(oldest_spike, spikes_read(reader, reader.todo).begin);
    if (reader.damage_input == node)
      oldest_damage = std::min(oldest_damage.value_or(INT64_MAX), damage_read(reader, reader.todo).begin);
  }
  State& state = states_[node];
  state.spikes.erase(state.spikes.begin(), first_from(state.spikes, oldest_spike));
  std::erase_if(state.damage, [&](Range range) { return range.end <= oldest_damage.value_or(0); });
}

}  // namespace dspk
