#include "pipeline/fitter.h"

#include <cmath>

#include "base/stopwatch.h"
#include "dsp/habits.h"
#include "stages/moments.h"

namespace dspk {
namespace {

class Visitor : public Sink {
 public:
  Visitor(const Stream& stream, int least_tiles, std::function<void(const Work&)> visit)
      : Sink(stream), least_tiles_(least_tiles), visit_(std::move(visit)) {}

  std::string summary() const override { return {}; }
  // Narrow streams, and the long pieces for templates, come in longer blocks, since each block costs a wait
  // for the device.
  int64_t tile() const override {
    return kTile * std::max(least_tiles_, 256 / Shape::stride_for(stream().size()));
  }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}
  void run(Device& /*device*/, const Work& work) override { visit_(work); }

 private:
  int least_tiles_;
  std::function<void(const Work&)> visit_;
};

}  // namespace

double default_fit_seconds(const Chain& chain) {
  constexpr double kUsualRateHz = 20000;
  const double seconds = std::clamp(1000.0 / chain.stream(0).size(), 2.0, 30.0);
  const double slowdown = std::max(1.0, kUsualRateHz / chain.lowest_learning_rate_hz.value_or(kUsualRateHz));
  return std::min(std::round(10 * seconds * slowdown) / 10, 3600.0);
}

std::vector<Range> fit_pieces(int64_t samples, int64_t wanted, int64_t cost) {
  // A piece lies this far inside its tiles, so that short margins after a filter do not cost it a tile more.
  constexpr int64_t kInset = 128;
  constexpr int64_t kManyPieces = 32;
  // Behind a slow filter a piece is dear, so there are fewer and longer ones.
  const int64_t count =
      std::clamp<int64_t>(std::min(ceil_div(wanted, kTile - 2 * kInset), 4 * wanted / cost), 1, kManyPieces);
  const int64_t length = ceil_div(wanted, count);
  const int64_t slot = round_up(length + 2 * kInset, kTile);
  const int64_t slots = samples / slot;
  if (wanted >= samples) return {{0, samples}};
  if (slots < count) return {{(samples - wanted) / 2, (samples + wanted) / 2}};
  std::vector<Range> pieces;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t begin = (2 * i + 1) * slots / (2 * count) * slot + kInset;
    pieces.push_back({begin, begin + length});
  }
  return pieces;
}

void Fitter::prepare(int last_node, const std::function<void(double)>& on_stage) {
  std::vector<std::vector<Range>> expected;
  for (int node = 0; chain_.lowest_learning_rate_hz && node <= last_node; ++node) {
    expected.push_back(chain_.nodes[node].stage->makes_signal() ? spread(node, wanted(node))
                                                                : std::vector<Range>());
  }
  runner_.expect(expected);
  for (current_ = 0; current_ <= last_node; ++current_) {
    on_stage(static_cast<double>(current_) / static_cast<double>(chain_.nodes.size()));
    const Stopwatch watch;
    chain_.nodes[current_].stage->prepare(device_, *this);
    spdlog::debug("{} is ready after {:.3f} s", chain_.nodes[current_].label, watch.seconds());
  }
  runner_.expect({});
}

int64_t Fitter::wanted(int node) const {
  return std::max<int64_t>(1, std::llround(seconds_ * chain_.stream(node).rate_hz));
}

std::vector<Range> Fitter::spread(int node, int64_t samples) const {
  int64_t cost = 1;
  for (int i = node; i != kNoNode; i = chain_.nodes[i].input) {
    const double ratio = chain_.stream(node).rate_hz / chain_.stream(i).rate_hz;
    cost = std::max<int64_t>(cost, std::llround(static_cast<double>(chain_.nodes[i].stage->tile()) * ratio));
  }
  return fit_pieces(chain_.stream(node).samples, samples, cost);
}

std::vector<Range> Fitter::undamaged(int node, Range piece) {
  const int finder = chain_.nodes[node].damage;
  if (finder == kNoNode) return {piece};
  const Stream& stream = chain_.stream(node);
  const Stream& raw = chain_.stream(finder);
  // As far as damage ever reaches, so that one search serves all nodes at this rate.
  const Range near =
      stream.on_clock_of(raw, piece.widened(1 + stream.samples_in(kMostRingingMs))).within({0, raw.samples});
  const auto [known, is_new] = damage_.try_emplace({finder, near.begin, near.end});
  if (is_new) known->second = runner_.find_damage(finder, near);
  std::vector<Range> holes;
  for (const Range range : known->second)
    holes.push_back(raw.on_clock_of(stream, range).widened(stream.damage_reach()));
  return without(piece, merged(holes));
}

const Fitter::Pieces& Fitter::pieces(int node, double factor) {
  const int64_t enough = std::llround(factor * static_cast<double>(wanted(node)));
  Pieces& pieces = pieces_by_node_[{node, enough}];
  const int64_t samples = chain_.stream(node).samples;
  // Where damage takes most of the pieces, larger ones are tried, up to the whole stream.
  for (int64_t size = enough; pieces.runs.empty(); size *= 3) {
    const std::vector<Range> runs = spread(node, size);
    pieces.used.clear();
    for (const Range run : runs) {
      for (const Range part : undamaged(node, run)) pieces.used.push_back(part);
    }
    if (size >= samples || 2 * total_size(pieces.used) >= enough) pieces.runs = runs;
  }
  if (pieces.used.empty()) {
    throw Error(Blame::recording,
                "{}: every sample is blanked, or close to one that is, so nothing is left to learn from. "
                "Some channel is clipped or not finite throughout, or many are constant, or "
                "input.saturation_uv or blank's settings "
                "do not suit it",
                chain_.recording.path.string());
  }
  return pieces;
}

void Fitter::visit(int node, int peaks, double factor, const PeakVisitor& visitor) {
  const Pieces& chosen = pieces(node, factor);
  Visitor sink(chain_.stream(node), peaks == kNoNode ? 1 : 4, [&](const Work& work) {
    for (auto used = first_past(chosen.used, work.range.begin);
         used != chosen.used.end() && used->begin < work.range.end; ++used)
      visitor(work.in, used->within(work.range), work.spikes);
  });
  for (const Range run : chosen.runs) {
    Range needed;
    for (const Range used : chosen.used) needed = needed.with(used.within(run));
    if (!needed.empty()) runner_.run_sink(sink, chain_.nodes[current_].label, node, peaks, needed);
  }
}

void Fitter::visit(int node, const std::function<void(const Block&, Range)>& visitor) {
  visit(node, kNoNode, 1,
        [&](const Block& block, Range range, std::span<const Spike> /*peaks*/) { visitor(block, range); });
}

// Running the stages before is most of a visit's cost, so it takes on its way the sample that later steps
// want.
void Fitter::visit(const std::function<void(const Block&, Range)>& visitor) {
  const bool is_raw = input() == chain_.nodes[current_].raw;
  if (is_raw || sample_by_node_.contains(input())) return visit(input(), visitor);
  visit_and_sample(visitor);
}

void Fitter::visit_and_sample(const std::function<void(const Block&, Range)>& visitor) {
  NoiseSampler sampler(device_, Shape(chain_.stream(input()).size(), device_.tuning()), samples());
  visit(input(), [&](const Block& block, Range range) {
    sampler.add(device_, block, range);
    visitor(block, range);
  });
  sample_by_node_[input()] = sampler.sample();
}

const NoiseSample& Fitter::sample() {
  if (sample_by_node_.contains(input())) return sample_by_node_[input()];
  const Node& maker = chain_.nodes[input()];
  if (const auto before = sample_by_node_.find(maker.input);
      maker.stage->is_row_wise() && before != sample_by_node_.end()) {
    const auto& [in, range] = before->second;
    const Block out = Block::allocate(device_, in.shape, range.size());
    std::vector<Spike> no_spikes;
    std::vector<Range> no_damage;
    maker.stage->run(device_, {range, in, out, {}, no_spikes, {}, no_damage});
    return sample_by_node_[input()] = {out, range};
  }
  visit_and_sample([](const Block& /*block*/, Range /*range*/) {});
  return sample_by_node_[input()];
}

std::vector<float> Fitter::noise() {
  return lesson_of(input(), "noise", [&] { return nlohmann::json(noise_levels()); })
      .get<std::vector<float>>();
}

std::vector<float> Fitter::noise_levels() {
  const Stream& stream = chain_.stream(input());
  const std::vector<bool> is_flat = flat();
  std::vector<float> noise = sample().levels(device_);
  for (size_t c = 0; c < noise.size(); ++c) {
    // Where most samples round to the same count, the median says less than the rounding itself adds.
    const auto rounding = static_cast<float>(stream.channels[c].count_uv / std::sqrt(12));
    noise[c] = is_flat[c] ? 0 : std::max(noise[c], rounding);
  }
  return noise;
}

std::vector<bool> Fitter::flat() {
  const int node = chain_.nodes[current_].raw;
  const nlohmann::json& by_column =
      lesson_of(node, "flat_columns", [&] { return nlohmann::json(flat_columns(node)); });
  std::vector<bool> result;
  for (const int column : chain_.stream(input()).columns())
    result.push_back(by_column.at(column).get<bool>());
  return result;
}

std::vector<bool> Fitter::flat_columns(int node) {
  const Stream& raw = chain_.stream(node);
  Moments moments(device_, Shape(raw.size(), device_.tuning()), {});
  visit(node, [&](const Block& block, Range range) { moments.add(device_, block, range); });
  double all_still = 1;
  for (int c = 0; c < raw.size(); ++c) all_still = std::min(all_still, moments.still_share(c));
  if (all_still > kStillShare / 4 && all_still < 1) {
    warnings().add(
        "all channels stand still in {:.0f}% of what is learned from, as in a gap filled with zeros. That "
        "lowers the noise levels, and so gives false spikes; begin the chain with the step blank",
        100 * all_still);
  }
  std::vector<bool> flat(raw.file_columns);
  for (int c = 0; c < raw.size(); ++c) {
    flat[raw.channels[c].column] =
        moments.span(c) <= 2.5 * raw.channels[c].count_uv || moments.still_share(c) > all_still + kStillShare;
  }
  return flat;
}

const nlohmann::json& Fitter::lesson(const std::string& name, const std::function<nlohmann::json()>& learn) {
  return lesson_of(current_, name, learn);
}

const nlohmann::json& Fitter::lesson_of(int node, const std::string& name,
                                        const std::function<nlohmann::json()>& learn) {
  nlohmann::json& lesson = lessons_[chain_.nodes[node].label][name];
  if (lesson.is_null()) lesson = learn();
  return lesson;
}

}  // namespace dspk
