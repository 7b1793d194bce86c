#include <numeric>

#include "base/quantile.h"
#include "base/text.h"
#include "report/figures.h"

namespace dspk {
namespace {

struct Glimpse {
  TapeRows<float> rows;
  double first_s;
  double rate_hz;

  Glimpse(const Summary& summary, const ResultFolder& folder, const Json& run, const std::string& name)
      : rows(folder.needed_tape(glimpse_tape(name))),
        first_s(summary.time_s(run["pending"][name]["first_sample"])),
        rate_hz(run["pending"][name]["rate_hz"]) {}

  double time_s(int64_t row) const { return first_s + static_cast<double>(row) / rate_hz; }
  int64_t row_at(double seconds) const {
    return std::clamp<int64_t>(std::llround((seconds - first_s) * rate_hz), 0, rows.size());
  }
};

struct Marked {
  double time_s;
  int place;  ///< Of its channel, in the order shown.
  double weight;
};

/// A stretch of time on some neighbouring channels.
struct View {
  double start_s, end_s;
  int first_place, places;

  bool holds(const Marked& spike) const {
    return spike.time_s >= start_s && spike.time_s < end_s && spike.place >= first_place &&
           spike.place < first_place + places;
  }
};

std::vector<Marked> spikes_in(const Glimpse& glimpse, const Summary& summary, const ResultFolder& folder,
                              const std::map<int, int>& place_of) {
  constexpr size_t kMost = 2000;
  if (!summary.spikes) return {};
  TapeRows<int64_t> times(folder.needed_tape(kSpikeTimes));
  TapeRows<int32_t> columns(folder.needed_tape(kSpikeChannels));
  TapeRows<float> scores(folder.needed_tape(kSpikeScores));
  std::vector<Marked> spikes;
  const double end_s = glimpse.time_s(glimpse.rows.size());
  for (int64_t i = 0; i < times.size() && summary.time_s(times[i][0]) < end_s; ++i) {
    if (summary.time_s(times[i][0]) < glimpse.first_s) continue;
    if (spikes.size() == kMost) break;
    spikes.push_back({summary.time_s(times[i][0]), place_of.at(columns[i][0]), std::sqrt(scores[i][0])});
  }
  return spikes;
}

/// Of the views around each spike, the one with the most and the largest spikes.
View busiest_view(const Glimpse& glimpse, const std::vector<Marked>& spikes, int channels) {
  const double length_s =
      static_cast<double>(std::min<int64_t>(kShownSamples, glimpse.rows.size())) / glimpse.rate_hz;
  const int places = std::min(channels, kShownChannels);
  View best{glimpse.first_s, glimpse.first_s + length_s, (channels - places) / 2, places};
  double most = 0;
  for (const Marked& centre : spikes) {
    const double start_s =
        std::max(glimpse.first_s,
                 std::min(centre.time_s - length_s / 2, glimpse.time_s(glimpse.rows.size()) - length_s));
    const View view{start_s, start_s + length_s, std::clamp(centre.place - places / 2, 0, channels - places),
                    places};
    double weight = 0;
    for (const Marked& spike : spikes) weight += view.holds(spike) ? spike.weight : 0;
    if (weight > most) std::tie(best, most) = std::tie(view, weight);
  }
  return best;
}

/// Less its median. Where there are more samples than pixels, the extremes of each few.
std::vector<Coordinates> trace_of(Glimpse& glimpse, const View& view, int slot) {
  const Range rows{glimpse.row_at(view.start_s), glimpse.row_at(view.end_s)};
  std::vector<double> values;
  for (int64_t row = rows.begin; row < rows.end; ++row) values.push_back(glimpse.rows[row][slot]);
  std::vector<double> finite = values;
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  const double middle = quantile(finite, 0.5);
  std::vector<Coordinates> points;
  const int64_t step = rows.size() > 2L * kShownSamples ? 2 * rows.size() / kShownSamples : 1;
  for (int64_t t = 0; t < rows.size(); t += step) {
    const auto [low, high] =
        std::minmax_element(values.begin() + t, values.begin() + std::min(t + step, rows.size()));
    const double time_ms = 1000 * (glimpse.time_s(rows.begin + t) - view.start_s);
    points.push_back({time_ms, *low - middle});
    if (step > 1) points.push_back({time_ms, *high - middle});
  }
  return points;
}

/// `slots` are the glimpse's columns, in the order shown.
std::string panel(Glimpse& glimpse, const std::string& title, const View& view, const std::vector<int>& slots,
                  const std::vector<int>& columns, const std::vector<Marked>& spikes) {
  std::vector<std::vector<Coordinates>> traces;
  std::vector<double> sizes;
  for (int i = 0; i < view.places; ++i) {
    traces.push_back(trace_of(glimpse, view, slots[view.first_place + i]));
    for (const Coordinates point : traces.back())
      sizes.push_back(std::isfinite(point.y) ? std::abs(point.y) : 0);
  }
  // Two digits make a number that is easy to read, and the largest value reaches little beyond the next
  // trace.
  const double wanted = std::max(3 * quantile(sizes, 0.95), 0.8 * quantile(sizes, 1));
  const double pitch = wanted > 0 ? with_digits(wanted, 2) : 1;
  const double length_ms = 1000 * (view.end_s - view.start_s);
  Plot plot(kPageWidth, 170 + 22 * view.places, {-0.05 * length_ms, length_ms, "time (ms)"},
            {-1.3, view.places + 0.3},
            fmt::format("{}, from {:.4f} s on. Channels are {:g} µV apart", title, view.start_s, pitch));
  for (int i = 0; i < view.places; ++i) {
    for (Coordinates& point : traces[i]) point.y = i + point.y / pitch;
    plot.line(traces[i], "trace");
    plot.text({0, static_cast<double>(i)}, fmt::format("ch {}", columns[slots[view.first_place + i]]), "end",
              -5, 4);
  }
  for (const Marked& spike : spikes) {
    if (!view.holds(spike)) continue;
    const double time_ms = 1000 * (spike.time_s - view.start_s);
    const std::vector<Coordinates>& trace = traces[spike.place - view.first_place];
    const auto on = std::partition_point(trace.begin(), trace.end(), [&](Coordinates point) {
      return point.x < time_ms - 500 / glimpse.rate_hz;
    });
    if (on != trace.end() && std::isfinite(on->y)) plot.marker(*on, "spike", "");
  }
  return plot.svg();
}

}  // namespace

std::string trace_figure(const Summary& summary, const ResultFolder& folder, const Json& run) {
  if (!run["pending"].contains("glimpse_columns")) return {};
  Glimpse raw(summary, folder, run, "raw");
  Glimpse cleaned(summary, folder, run, "cleaned");
  if (cleaned.rows.size() < 2) return {};
  const std::vector<int> columns = run["pending"]["glimpse_columns"];
  std::vector<int> slots(columns.size());
  std::iota(slots.begin(), slots.end(), 0);
  const auto where = [&](int slot) {
    const SiteSummary& site = summary.sites.at(columns[slot]);
    return std::tuple(site.group, site.depth, slot);
  };
  std::sort(slots.begin(), slots.end(), [&](int a, int b) { return where(a) < where(b); });
  std::map<int, int> place_of;
  for (int place = 0; place < std::ssize(slots); ++place) place_of[columns[slots[place]]] = place;
  const std::vector<Marked> spikes = spikes_in(cleaned, summary, folder, place_of);
  const View view = busiest_view(cleaned, spikes, static_cast<int>(slots.size()));
  return panel(raw, "Raw", view, slots, columns, spikes) +
         panel(cleaned, "Cleaned", view, slots, columns, spikes);
}

}  // namespace dspk
