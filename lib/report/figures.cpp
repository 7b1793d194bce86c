#include "report/figures.h"

#include "base/quantile.h"

namespace dspk {
namespace {

constexpr size_t kColours = 6;  // In the style sheet, as are the shades.
constexpr int kShades = 8;

int depth_height(const Summary& summary) {
  return std::clamp(200 + 2 * static_cast<int>(summary.sites.size()), 260, 560);
}

template <class Value>
std::vector<double> values_of(const Summary& summary, Value SpikeSummary::*member) {
  std::vector<double> values;
  values.reserve(summary.some_spikes.size());
  for (const SpikeSummary& spike : summary.some_spikes) values.push_back(spike.*member);
  return values;
}

/// A marker for each site that has a `value`.
std::string site_panel(const Summary& summary, const std::string& label, bool is_first,
                       const std::function<std::optional<double>(const SiteSummary&)>& value) {
  Axis x{HUGE_VAL, -HUGE_VAL, label};
  for (const auto& site : summary.sites) {
    x.low = std::min(x.low, value(site.second).value_or(x.low));
    x.high = std::max(x.high, value(site.second).value_or(x.high));
  }
  const double margin = std::max(summary.has_geometry ? 20 : 0.6, 0.08 * (x.high - x.low));
  Plot plot(kPageWidth / 3, depth_height(summary),
            is_first ? Axis{x.low - margin, x.high + margin, label, true} : Axis::up_to(x.high, label),
            summary.depth_axis());
  for (const bool is_bad : {false, true}) {
    size_t colour = 0;
    for (const auto& group : summary.groups) {
      const std::string style = is_bad ? "bad" : fmt::format("group{}", colour++ % kColours);
      for (const int column : group.second) {
        const SiteSummary& site = summary.sites.at(column);
        const std::optional<double> own = value(site);
        if (own && site.fault.empty() != is_bad)
          plot.marker({*own, site.depth}, style, fmt::format("channel {} {}", column, site.fault));
      }
    }
  }
  return plot.svg();
}

/// Up to so many that are spread over the probe, each the one with the most spikes in its stretch.
std::vector<int> shown_clusters(const Summary& summary, const SpikeClusters& clusters) {
  constexpr size_t kMost = 18;
  // The mean of a few spikes is mostly noise.
  int64_t least_spikes = 1;
  for (const SpikeCluster& cluster : clusters.all)
    least_spikes = std::clamp<int64_t>(cluster.spikes / 4, least_spikes, 20);
  std::vector<int> found;
  for (int i = 0; i < std::ssize(clusters.all); ++i) {
    if (clusters.all[i].spikes >= least_spikes) found.push_back(i);
  }
  std::stable_sort(found.begin(), found.end(), [&](int a, int b) {
    return summary.sites.at(clusters.all[a].column).depth < summary.sites.at(clusters.all[b].column).depth;
  });
  std::vector<int> shown(std::min(kMost, found.size()));
  const auto border = [&](size_t i) {
    return found.begin() + static_cast<std::ptrdiff_t>(i * found.size() / shown.size());
  };
  for (size_t i = 0; i < shown.size(); ++i)
    shown[i] = *std::max_element(border(i), border(i + 1), [&](int a, int b) {
      return clusters.all[a].spikes < clusters.all[b].spikes;
    });
  return shown;
}

}  // namespace

std::string probe_figure(const Summary& summary) {
  std::string sites =
      site_panel(summary, summary.has_geometry ? "x (µm)" : "group", true,
                 [&](const SiteSummary& site) { return summary.has_geometry ? site.x : site.group; });
  if (!summary.spikes) return sites;
  return sites + site_panel(summary, "noise (µV)", false, std::mem_fn(&SiteSummary::noise_uv)) +
         site_panel(summary, "spike rate (1/s)", false, [&](const SiteSummary& site) {
           return site.noise_uv ? std::optional(static_cast<double>(site.spikes) / summary.live_seconds())
                                : std::nullopt;
         });
}

std::string drift_figure(const Summary& summary) {
  constexpr size_t kMostMaps = 8;
  const std::vector<double> amplitudes = values_of(summary, &SpikeSummary::amplitude_uv);
  const double faint = quantile(amplitudes, 0.05);
  const double dark = quantile(amplitudes, 0.97);
  // Shanks lie at the same depths, so each gets its own map.
  const bool is_split =
      summary.has_geometry && summary.groups.size() > 1 && summary.groups.size() <= kMostMaps;
  std::map<int, std::array<std::vector<Coordinates>, kShades>> maps;
  for (const auto& group : summary.groups) maps[is_split ? group.first : 0];
  for (const SpikeSummary& spike : summary.some_spikes) {
    const double shade = dark > faint ? kShades * (spike.amplitude_uv - faint) / (dark - faint) : kShades;
    maps[is_split ? summary.sites.at(spike.column).group : 0]
        .at(static_cast<size_t>(std::clamp<double>(shade, 0, kShades - 1)))
        .push_back({summary.time_s(spike.sample), spike.depth});
  }
  std::string html;
  const int across = is_split ? 2 : 1;
  const char* size = summary.some_spikes.size() < 5000 ? " few" : "";
  const Axis depth = summary.depth_axis();
  for (const auto& [group, shades] : maps) {
    Plot plot(kPageWidth / across, depth_height(summary) * 2 / (across + 1), summary.time_axis(), depth,
              is_split ? summary.group_name(group) : "");
    for (int shade = 0; shade < kShades; ++shade)
      plot.dots(shades.at(shade), fmt::format("shade{}{}", shade, size));
    html += plot.svg();
  }
  return html + fmt::format(R"(<p class="key">amplitude {:.3g} µV <span class="ramp"></span> {:.3g} µV</p>)",
                            faint, dark);
}

std::string rate_figure(const Summary& summary) {
  const std::vector<int64_t>& counts = summary.spikes_by_time;
  const double bin_s = summary.seconds() / static_cast<double>(counts.size());
  const Axis rate = Axis::up_to(static_cast<double>(*std::max_element(counts.begin(), counts.end())) / bin_s,
                                "spike rate (1/s)");
  Plot plot(kPageWidth, 200, summary.time_axis(), rate);
  std::vector<Coordinates> steps;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    if (const double share = summary.blanked_share[bin]; share > 0)
      plot.box({summary.bin_start_s(bin), 0}, {summary.bin_start_s(bin + 1), rate.high},
               share > 0.5 ? "blanked" : "blanked partly");
    for (const size_t edge : {bin, bin + 1})
      steps.push_back({summary.bin_start_s(edge), static_cast<double>(counts[bin]) / bin_s});
  }
  plot.line(steps, "main");
  return plot.svg();
}

std::string waveform_figure(const Summary& summary, const SpikeClusters& clusters) {
  const auto time_ms = [&](int sample) { return 1000 * (sample - clusters.trough) / clusters.rate_hz; };
  std::string html;
  for (const int number : shown_clusters(summary, clusters)) {
    const SpikeCluster& cluster = clusters.all[number];
    const auto [low, high] = std::minmax_element(cluster.mean.begin(), cluster.mean.end());
    const double margin = 0.08 * (*high - *low);
    Plot plot(kPageWidth / 6, 170, {time_ms(0), time_ms(clusters.samples), "time (ms)"},
              {*low - margin, *high + margin, "µV"},
              fmt::format("ch {}, n = {}", cluster.column, count_text(static_cast<double>(cluster.spikes))));
    for (const bool is_own : {false, true}) {
      for (size_t k = 0; k < cluster.columns.size(); ++k) {
        if ((cluster.columns[k] == cluster.column) != is_own) continue;
        std::vector<Coordinates> points(clusters.samples);
        for (int t = 0; t < clusters.samples; ++t)
          points[t] = {time_ms(t), cluster.mean[static_cast<size_t>(t) * clusters.reach + k]};
        plot.line(points, is_own ? "main" : "faint");
      }
    }
    html += plot.svg();
  }
  return html;
}

std::string score_figure(const Summary& summary) {
  const std::vector<double> scores = values_of(summary, &SpikeSummary::score);
  const double threshold = summary.threshold;
  std::vector<double> percent(std::clamp<size_t>(scores.size() / 20, 15, 120));
  const double width =
      (std::max(quantile(scores, 0.98), 2 * threshold) - threshold) / static_cast<double>(percent.size() - 1);
  for (const double score : scores) {
    const double bin = std::max(0.0, (score - threshold) / width);
    if (bin < static_cast<double>(percent.size()))
      percent[static_cast<size_t>(bin)] += 100 / static_cast<double>(scores.size());
  }
  const auto edge = [&](size_t bin) { return threshold + width * static_cast<double>(bin); };
  const Axis share =
      Axis::up_to(1.1 * *std::max_element(percent.begin(), percent.end()), "share of spikes (%)");
  Plot plot(kPageWidth, 230, {0, edge(percent.size()), "score (× noise)"}, share);
  for (size_t bin = 0; bin < percent.size(); ++bin)
    plot.box({edge(bin), 0}, {edge(bin + 1), percent[bin]}, "bar");
  plot.line({{threshold, 0}, {threshold, share.high}}, "limit");
  plot.text({threshold, share.high}, fmt::format("threshold {:g}", threshold), "alarm", 6, 15);
  return plot.svg();
}

}  // namespace dspk
