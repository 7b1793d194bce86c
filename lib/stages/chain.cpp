#include "stages/chain.h"

#include "stages/writer.h"

namespace dspk {

std::map<int, Writer*> Chain::writers() const {
  std::map<int, Writer*> found;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (auto* writer = dynamic_cast<Writer*>(nodes[node].stage.get())) found[node] = writer;
  }
  return found;
}

int Chain::attach(std::unique_ptr<Stage> stage, const std::string& part, int input, int spike_input) {
  nodes.push_back(
      {part.empty() ? step : step + "/" + part, std::move(stage), input, spike_input, line.raw, line.damage});
  return static_cast<int>(nodes.size()) - 1;
}

void Chain::append(std::unique_ptr<Stage> stage, const std::string& part) {
  line.signal = attach(std::move(stage), part, line.signal);
  if (!stream().is_whitened) line.microvolts = line.signal;
}

void Chain::set_length(int64_t samples) {
  const int64_t last = stream(0).clock.first + samples - 1;
  for (const Node& node : nodes)
    node.stage->set_length(
        node.input == kNoNode ? samples : node.stage->length_for(stream(node.input).samples), last);
}

int64_t Chain::cut(int node, int64_t sample) const {
  if (node == 0 || sample == 0) return sample;
  return std::max<int64_t>(0, nodes[node].stage->length_for(cut(nodes[node].input, sample)));
}

void Chain::learns_from(const Stream& from) {
  lowest_learning_rate_hz = std::min(lowest_learning_rate_hz.value_or(from.rate_hz), from.rate_hz);
}

Neighbours Chain::neighbours(const Stream& in, std::optional<double> radius_um) {
  const Site& site = in.channels.front().site;
  if (radius_um && !site.position_um && in.size() > 1) {
    if (site.group) {
      warnings.note(
          "with no positions_um, every radius_um is skipped, and a group's channels are neighbours");
    } else {
      warnings.add(
          "with no positions_um or groups, each channel stands alone, so a spike counts on every channel "
          "that sees it; give input.probe, input.positions_um or input.group_size");
    }
  }
  return neighbours_within(in.sites(), radius_um);
}

std::optional<int> Chain::channel_of(int column, const Place& place) const {
  const Stream& in = stream();
  if (column >= in.file_columns)
    place.fail("channel {} is out of range; the file's columns are 0 to {}", column, in.file_columns - 1);
  if (const int channel = in.channel_of_column()[column]; channel >= 0) return channel;
  if (!in.was_dropped(column))
    place.fail("channel {} holds no signal, or an earlier gather left it out", column);
  return std::nullopt;
}

}  // namespace dspk
