#include "pipeline/fitter.h"

#include <cmath>

#include "stages/moments.h"
#include "stages/noise.h"

namespace dspk {
namespace {

class Visitor : public Sink {
 public:
  Visitor(const Stream& stream, std::function<void(const Block&, Range)> visit)
      : Sink(stream), visit_(std::move(visit)) {}

  std::string summary() const override { return {}; }
  // Narrow streams come in longer blocks, since each block costs a wait for the device.
  int64_t tile() const override { return kTile * std::max(1, 256 / Shape::stride_for(stream().size())); }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}
  void run(Device& /*device*/, const Work& work) override { visit_(work.in, work.range); }

 private:
  std::function<void(const Block&, Range)> visit_;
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

std::vector<Range> around(const std::vector<Range>& masks, const std::vector<Range>& pieces) {
  std::vector<Range> result;
  auto mask = masks.begin();
  int64_t skipped = 0;
  for (Range rest : pieces) {
    while (!rest.empty()) {
      for (; mask != masks.end() && mask->begin <= rest.begin + skipped; ++mask) skipped += mask->size();
      const Range piece = rest.shifted(skipped).within({0, mask == masks.end() ? INT64_MAX : mask->begin});
      result.push_back(piece);
      rest.begin += piece.size();
    }
  }
  return result;
}

void Fitter::prepare_all(const std::function<void(double)>& on_stage) {
  std::vector<std::vector<Range>> all_pieces;
  for (int node = 0; chain_.lowest_learning_rate_hz && node < std::ssize(chain_.nodes); ++node) {
    all_pieces.push_back(chain_.nodes[node].stage->makes_signal() ? pieces(node) : std::vector<Range>());
  }
  runner_.expect(all_pieces);
  for (current_ = 0; current_ < chain_.nodes.size(); ++current_) {
    on_stage(static_cast<double>(current_) / static_cast<double>(chain_.nodes.size()));
    chain_.nodes[current_].stage->prepare(device_, *this);
  }
  runner_.expect({});
}

std::vector<Range> Fitter::pieces(int node) const {
  int64_t cost = 1;
  for (int i = node; i != kNoNode; i = chain_.nodes[i].input) {
    const double ratio = chain_.stream(node).rate_hz / chain_.stream(i).rate_hz;
    cost = std::max<int64_t>(cost, std::llround(static_cast<double>(chain_.nodes[i].stage->tile()) * ratio));
  }
  const Stream& stream = chain_.stream(node);
  const std::vector<Range> masks = stream.masked();
  int64_t usable = stream.samples;
  for (const Range mask : masks) usable -= mask.size();
  if (usable == 0) throw Error(Blame::recording, "the stretch to read lies wholly in a gap between files");
  return around(masks,
                fit_pieces(usable, std::max<int64_t>(1, std::llround(seconds_ * stream.rate_hz)), cost));
}

void Fitter::visit(int node, const std::function<void(const Block&, Range)>& visitor) {
  Visitor sink(chain_.stream(node), visitor);
  for (const Range piece : pieces(node)) runner_.run_sink(sink, chain_.nodes[current_].label, node, piece);
}

int64_t Fitter::samples() const {
  int64_t sum = 0;
  for (const Range piece : pieces(input())) sum += piece.size();
  return sum;
}

const std::vector<float>& Fitter::noise() {
  std::vector<float>& noise = noise_by_node_[input()];
  if (!noise.empty()) return noise;
  const Stream& stream = chain_.stream(input());
  const std::vector<bool> is_flat = flat();
  noise = NoiseSample::take(device_, *this, Shape(stream.size(), device_.tuning())).levels(device_);
  for (size_t c = 0; c < noise.size(); ++c) {
    // Where most samples round to the same count, the median says less than the rounding itself adds.
    const auto rounding = static_cast<float>(stream.channels[c].count_uv / std::sqrt(12));
    noise[c] = is_flat[c] ? 0 : std::max(noise[c], rounding);
  }
  return noise;
}

std::vector<bool> Fitter::flat() {
  if (flat_columns_.empty()) {
    const Stream& raw = chain_.stream(0);
    Moments moments(device_, Shape(raw.size(), device_.tuning()), {});
    visit(0, [&](const Block& block, Range range) { moments.add(device_, block, range); });
    flat_columns_.resize(raw.file_columns);
    for (int c = 0; c < raw.size(); ++c) {
      flat_columns_[raw.channels[c].column] = moments.span(c) <= 2.5 * raw.channels[c].count_uv;
    }
  }
  std::vector<bool> result;
  for (const int column : chain_.stream(input()).columns()) result.push_back(flat_columns_[column]);
  return result;
}

File Fitter::create(const std::string& name) {
  std::string label = chain_.nodes[current_].label;
  std::replace_if(
      label.begin(), label.end(), [](char letter) { return letter == ' ' || letter == '/'; }, '_');
  return folder_.create(fmt::format("fit/{}_{}.npy", label, name));
}

}  // namespace dspk
