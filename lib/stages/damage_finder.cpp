#include "stages/damage_finder.h"

#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "dsp/habits.h"
#include "dsp/neighbours.h"
#include "stages/excerpts.h"
#include "stages/unpacker.h"

namespace dspk {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Habits, clip, rest, noise, is_lively, is_lost)

namespace {

enum Sign : uint8_t { kNotFinite = 1, kClipped = 2, kStuck = 4, kJumped = 8 };  // As in cl/blank.cl.

constexpr int kRepeats = 2;  // A value is stuck once it has come again so often.
constexpr int kLeastStuckRows = 16;
constexpr int kLeastStuckValues = 256;  // Noise does not repeat so many by chance.
constexpr int kMostStuckRows = 200;

/// So many that no spike reaches them; more than there are, where one may reach all.
int many_channels(const Stream& stream, double share) {
  constexpr double kSpikeRadiusUm = 75;
  constexpr int kUnknownReach = 10;
  constexpr int kLargeProbe = 24;
  const Site& site = stream.channels[0].site;
  const int reach =
      site.is_placed() ? widest(neighbours_within(stream.sites(), kSpikeRadiusUm)) : kUnknownReach;
  const bool outreaches_spikes = stream.size() >= (reach < stream.size() ? kLargeProbe / 2 : kLargeProbe);
  const int beyond_spikes = std::min(2 * reach + 1, outreaches_spikes ? stream.size() * 9 / 10 : INT_MAX);
  return std::max(beyond_spikes, static_cast<int>(std::ceil(share * stream.size())));
}

/// The voltages from which on a column counts as clipped. `seen` are some of its values.
std::array<float, 2> clip_levels(const Column& column, Dtype dtype, const std::vector<float>& seen) {
  constexpr double kNearly = 0.98;  // Converters clip a little short of their range.
  double high = std::numeric_limits<double>::infinity();
  double low = -high;
  if (dtype.is_integer()) {
    const double span = std::ldexp(1, 8 * dtype.bytes);
    const double half = (span / 2 - 2) * std::abs(column.gain_uv) * (1 - 1e-6);
    const double middle = ((dtype.kind == 'u' ? span / 2 : 0) - 0.5) * column.gain_uv + column.offset_uv;
    low = middle - half;
    high = middle + half;
  }
  // A file that was processed or converted may keep metadata whose range it no longer has.
  const double range = column.range_uv.value_or(INFINITY);
  const bool is_disproved =
      std::any_of(seen.begin(), seen.end(), [&](float x) { return kNearly * std::abs(x) > range; });
  const double limit = kNearly * column.saturation_uv.value_or(is_disproved ? INFINITY : range);
  return {static_cast<float>(std::max(low, -limit)), static_cast<float>(std::min(high, limit))};
}

}  // namespace

DamageFinder::DamageFinder(Stream stream, const RecordingInfo& recording, DamageRule rule)
    : Sink(std::move(stream)),
      recording_(recording),
      rule_(std::move(rule)),
      lag_(fast_lag(this->stream().rate_hz)),
      least_clipped_(std::max(1, this->stream().samples_in(0.5))),
      least_stuck_(kMostStuckRows),
      many_(many_channels(this->stream(), rule_.share)) {}

std::string DamageFinder::summary() const {
  return many_ > stream().size() ? "clipping and gaps; too few channels to tell artefacts from spikes"
                                 : fmt::format("clipping, gaps, and jumps on {} channels or more", many_);
}

Range DamageFinder::searched(Range out) const {
  return out.widened(rule_.least_clean + rule_.margin + std::max(least_clipped_, least_stuck_ + kRepeats));
}

Range DamageFinder::needs(Range out) const {
  return searched(out).with(searched(out).shifted(-std::max(lag_, kRepeats)));
}

cl::Kernel DamageFinder::kernel(Device& device, const std::string& name, int vector_width) const {
  return device.kernel("blank", name, vector_width,
                       {{"CHECKS", recording_.dtype.is_integer() ? "0" : "1"},
                        {"LIMIT", fmt::format("{:e}f", Unpacker::kLargestValue)}});
}

void DamageFinder::prepare(Device& device, Fit& fit) {
  const std::vector<Habits> habits = fit.learned("habits", [&] {
    const Excerpts excerpts = take_excerpts(device, fit, stream());
    std::vector<Habits> found(stream().size());
    in_parallel(stream().size(), fit.threads(), [&](int c) {
      const Column& column = recording_.columns[stream().channels[c].column];
      found[c] = habits_of(excerpts, c, clip_levels(column, recording_.dtype, excerpts.channels[c]),
                           Unpacker::kLargestValue);
    });
    compare_habits(found);
    return found;
  });

  // A work-item takes a whole row, so it uses vectors on a GPU too.
  const Shape layout = shape(device.tuning());
  const int vector_width = std::max(layout.vector_width, std::min(layout.stride, 4));
  width_ = static_cast<int>(round_up(stream().size(), vector_width));
  const auto lively =
      static_cast<int>(std::count_if(habits.begin(), habits.end(), std::mem_fn(&Habits::is_lively)));
  std::vector<float> limits(size_t{3} * width_, INFINITY);
  std::fill_n(limits.begin(), width_, -INFINITY);
  std::vector<int> watched(width_);
  std::vector<int> lost_columns;
  for (int c = 0; c < stream().size(); ++c) {
    const Habits& own = habits[c];
    rest_.push_back(own.is_lost ? 0 : own.rest);
    watched[c] = own.is_lively || lively == 0 ? 1 : 0;
    if (own.is_lost) {
      lost_.push_back(c);
      lost_columns.push_back(stream().channels[c].column);
    }
    if (own.is_lost || own.noise == 0) continue;
    limits[c] = own.clip[0];
    limits[width_ + c] = own.clip[1];
    limits[2 * width_ + c] =
        static_cast<float>(rule_.jump * std::max<double>(own.noise, stream().channels[c].count_uv));
  }
  // Where the noise is too small to move the counts often, all channels must stand still, and for long.
  enough_ = {{lively > 0 ? static_cast<int>(std::ceil(rule_.share * lively)) : stream().size(), many_}};
  least_stuck_ = std::clamp(kLeastStuckValues / std::max(lively, 1), kLeastStuckRows, kMostStuckRows);

  if (!lost_.empty())
    fit.warnings().add("these channels are often clipped or not finite, and count as zero throughout: {}",
                       runs_text(lost_columns));
  if (many_ > stream().size())
    fit.warnings().note(
        "blank has too few channels to tell artefacts from spikes, and finds only clipping and gaps");
  find_signs_ = kernel(device, "find_signs", vector_width);
  if (!lost_.empty()) silence_ = kernel(device, "silence", vector_width);
  limits_ = device.upload(limits);
  watched_ = device.upload(watched);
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
                stride, lag_, limits_, watched_, enough_, signs);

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
        damage.push_back(Range{begin - signs.begin() - (sign == kStuck ? kRepeats : 0), end - signs.begin()}
                             .shifted(first)
                             .widened(rule_.margin));
    }
  }
  return damage;
}

}  // namespace dspk
