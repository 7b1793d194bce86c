#include "stages/damage_finder.h"

#include <numeric>

#include "base/text.h"
#include "dsp/neighbours.h"
#include "stages/excerpts.h"
#include "stages/unpacker.h"

namespace dspk {
namespace {

enum Sign : uint8_t { kNotFinite = 1, kClipped = 2, kStuck = 4, kJumped = 8 };  // As in cl/blank.cl.

constexpr int kLeastStuckRows = 16;
constexpr int kLeastStuckValues = 128;  // Noise does not repeat so many by chance.
constexpr int kQuietStuckRows = 240;    // Where the noise is too small to move the counts often.

/// So many that no spike reaches them; more than there are, where one may reach all.
int many_channels(const Stream& stream, double share) {
  constexpr double kSpikeRadiusUm = 100;
  constexpr int kUnknownReach = 10;
  constexpr int kLargeProbe = 24;
  const Site& site = stream.channels[0].site;
  const int reach = site.position_um || site.group ? widest(neighbours_within(stream.sites(), kSpikeRadiusUm))
                                                   : kUnknownReach;
  const int beyond_spikes =
      std::min(2 * reach + 1, stream.size() >= kLargeProbe ? stream.size() * 9 / 10 : INT_MAX);
  return std::max(beyond_spikes, static_cast<int>(std::ceil(share * stream.size())));
}

/// The voltages from which on a column counts as clipped.
std::array<float, 2> clip_levels(const Column& column, Dtype dtype) {
  constexpr double kNearly = 0.98;  // Converters clip a little short of their range.
  double low = -INFINITY;
  double high = INFINITY;
  if (dtype.is_integer()) {
    const double span = std::ldexp(1, 8 * dtype.bytes);
    const double half = (span / 2 - 2) * std::abs(column.gain_uv) * (1 - 1e-6);
    const double middle = ((dtype.kind == 'u' ? span / 2 : 0) - 0.5) * column.gain_uv + column.offset_uv;
    low = middle - half;
    high = middle + half;
  }
  const double limit = kNearly * column.saturation_uv.value_or(INFINITY);
  return {static_cast<float>(std::max(low, -limit)), static_cast<float>(std::min(high, limit))};
}

/// How a channel behaves while it is not damaged, and how often it is.
struct Habits {
  float rest = 0;
  float noise = 0;  ///< Of its fast changes; 0 if it never moves.
  bool is_lively = false;
  float clipped_share = 0;
  float not_finite_share = 0;
};

Habits habits_of(const Excerpts& excerpts, int channel, std::array<float, 2> clip) {
  constexpr double kMostRepeats = 0.3;
  Habits habits;
  std::vector<float> levels;
  int64_t clipped = 0;
  int64_t not_finite = 0;
  int64_t repeats = 0;
  int64_t moving = 0;
  for (const std::span<const float> stretch : excerpts.stretches(channel)) {
    int own_not_finite = 0;
    int own_repeats = 0;
    for (const float x : stretch) own_not_finite += std::abs(x) <= Unpacker::kLargestValue ? 0 : 1;
    for (const float x : stretch) clipped += (x <= clip[0] ? 1 : 0) + (x >= clip[1] ? 1 : 0);
    for (size_t t = 1; t < stretch.size(); ++t) own_repeats += stretch[t] == stretch[t - 1] ? 1 : 0;
    not_finite += own_not_finite;
    if (own_not_finite > 0 || own_repeats + 1 == std::ssize(stretch)) continue;
    levels.push_back(stretch[stretch.size() / 2]);
    repeats += own_repeats;
    moving += std::ssize(stretch);
  }
  const std::vector<float>& values = excerpts.channels[channel];
  habits.rest = levels.empty() && not_finite == 0 ? values[0] : quantile(levels, 0.5);
  std::vector<float> noise = block_levels(excerpts.changes(channel, fast_lag(excerpts.rate_hz)));
  std::erase_if(noise, [](float level) { return !(level > 0 && level <= Unpacker::kLargestValue); });
  habits.noise = quantile(noise, 0.5);
  habits.is_lively = moving > 0 && static_cast<double>(repeats) <= kMostRepeats * static_cast<double>(moving);
  habits.clipped_share = static_cast<float>(clipped) / static_cast<float>(values.size());
  habits.not_finite_share = static_cast<float>(not_finite) / static_cast<float>(values.size());
  return habits;
}

float quantile_of(const std::vector<Habits>& habits, float Habits::*measure, double share) {
  std::vector<float> values(habits.size());
  std::transform(habits.begin(), habits.end(), values.begin(), std::mem_fn(measure));
  return quantile(values, share);
}

}  // namespace

DamageFinder::DamageFinder(Stream stream, const RecordingInfo& recording, DamageRule rule)
    : Sink(std::move(stream)),
      recording_(recording),
      rule_(std::move(rule)),
      lag_(fast_lag(this->stream().rate_hz)),
      least_clipped_(std::max(1, this->stream().samples_in(0.5))),
      least_stuck_(kQuietStuckRows),
      many_(many_channels(this->stream(), rule_.share)) {}

std::string DamageFinder::summary() const {
  return many_ > stream().size() ? "clipping and gaps; too few channels to tell artefacts from spikes"
                                 : fmt::format("clipping, gaps, and jumps on {} channels or more", many_);
}

Range DamageFinder::searched(Range out) const {
  return out.widened(rule_.least_clean + rule_.margin + std::max(least_clipped_, least_stuck_));
}

Range DamageFinder::needs(Range out) const { return searched(out).with(searched(out).shifted(-lag_)); }

cl::Kernel DamageFinder::kernel(Device& device, const std::string& name, int vector_width) const {
  return device.kernel("blank", name, vector_width,
                       {{"CHECKS", recording_.dtype.is_integer() ? "0" : "1"},
                        {"LIMIT", fmt::format("{:e}f", Unpacker::kLargestValue)}});
}

void DamageFinder::prepare(Device& device, Fit& fit) {
  // A channel that is damaged this much more often than the others is not worth their time.
  constexpr float kOftenClipped = 0.05F;
  constexpr float kOftenNotFinite = 0.25F;
  const Excerpts excerpts = take_excerpts(device, fit, stream());
  const auto clip_of = [&](int c) {
    return clip_levels(recording_.columns[stream().channels[c].column], recording_.dtype);
  };
  std::vector<Habits> habits(stream().size());
  for (int c = 0; c < stream().size(); ++c) habits[c] = habits_of(excerpts, c, clip_of(c));
  const float usually_clipped = quantile_of(habits, &Habits::clipped_share, 0.5);
  const float all_not_finite = quantile_of(habits, &Habits::not_finite_share, 0);

  // A work-item takes a whole row, so it uses vectors on a GPU too.
  const Shape layout = shape(device.tuning());
  const int vector_width = std::max(layout.vector_width, std::min(layout.stride, 4));
  width_ = static_cast<int>(round_up(stream().size(), vector_width));
  std::vector<float> limits(size_t{3} * width_, INFINITY);
  std::vector<int> weights(size_t{2} * width_);
  const int clipped_enough = std::max(2, static_cast<int>(std::ceil(rule_.share * stream().size())));
  int lively = 0;
  for (int c = 0; c < stream().size(); ++c) {
    const Habits& own = habits[c];
    const bool is_lost = own.not_finite_share > all_not_finite + kOftenNotFinite;
    if (is_lost) lost_.push_back(c);
    rest_.push_back(is_lost ? 0 : own.rest);
    if (is_lost || own.noise == 0) continue;
    limits[c] = clip_of(c)[0];
    limits[width_ + c] = clip_of(c)[1];
    limits[2 * width_ + c] =
        static_cast<float>(rule_.jump * std::max<double>(own.noise, stream().channels[c].count_uv));
    weights[c] = own.clipped_share > 0.5                               ? 0
                 : own.clipped_share > usually_clipped + kOftenClipped ? 1
                                                                       : clipped_enough;
    lively += weights[width_ + c] = own.is_lively ? 1 : 0;
  }
  if (lively == 0) std::fill_n(weights.begin() + width_, stream().size(), 1);
  if (lively > 0)
    least_stuck_ = std::max<int>(kLeastStuckRows, static_cast<int>(ceil_div(kLeastStuckValues, lively)));
  enough_ = {{clipped_enough, lively > 0 ? (3 * lively + 3) / 4 : stream().size(), many_}};

  std::vector<int> lost_columns(lost_.size());
  std::transform(lost_.begin(), lost_.end(), lost_columns.begin(),
                 [&](int c) { return stream().channels[c].column; });
  if (!lost_.empty())
    fit.warnings().add("these channels are often not finite, and count as zero throughout: {}",
                       runs_text(lost_columns));
  find_signs_ = kernel(device, "find_signs", vector_width);
  silence_ = kernel(device, "silence", vector_width);
  limits_ = device.upload(limits);
  weights_ = device.upload(weights);
  lost_buffer_ = device.upload(lost_);
}

void DamageFinder::run(Device& device, const Work& work) {
  const Range whole{0, stream().samples};
  const Range rows = searched(work.range).within(whole);
  const int stride = work.in.shape.stride;
  if (const Range read = needs(work.range); !lost_.empty()) {
    device.launch(silence_, read.size(), work.in.at(read.begin), static_cast<int>(read.size()), stride,
                  lost_buffer_, static_cast<int>(lost_.size()));
  }
  const cl::Buffer& signs = signs_.at_least(device, rows.size());
  device.launch(find_signs_, rows.size(), work.in.at(rows.begin), static_cast<int>(rows.size()), width_,
                stride, lag_, limits_, weights_, enough_, signs);

  std::vector<Range> damage = shown_by(device.download<uint8_t>(signs, rows.size()), rows.begin);
  damage.insert(damage.end(), work.damage.begin(), work.damage.end());
  for (auto given = first_past(rule_.given, rows.begin);
       given != rule_.given.end() && given->begin < rows.end; ++given)
    damage.push_back(*given);
  if (damage.empty()) return;
  const Range near = work.range.widened(rule_.least_clean).within(whole);
  std::vector<Range> clean = without(near, merged(damage));
  // Where `near` cuts a clean stretch short, it lies outside the work's range, or is at the stream's end.
  std::erase_if(clean, [&](Range range) { return range.size() < rule_.least_clean; });
  for (const Range range : without(work.range, clean)) work.found_damage.push_back(range);
}

std::vector<Range> DamageFinder::shown_by(const std::vector<uint8_t>& signs, int64_t first) const {
  std::vector<Range> damage;
  if (std::reduce(signs.begin(), signs.end(), uint8_t{0}, std::bit_or()) == 0) return damage;
  for (const auto& [sign, least] :
       {std::pair{kNotFinite, 1}, {kClipped, least_clipped_}, {kStuck, least_stuck_}, {kJumped, 1}}) {
    const auto shows = [wanted = sign](uint8_t row) { return (row & wanted) != 0; };
    for (auto end = signs.begin(); end != signs.end();) {
      const auto begin = std::find_if(end, signs.end(), shows);
      end = std::find_if_not(begin, signs.end(), shows);
      if (end - begin >= least)
        damage.push_back(
            Range{begin - signs.begin(), end - signs.begin()}.shifted(first).widened(rule_.margin));
    }
  }
  return damage;
}

}  // namespace dspk
