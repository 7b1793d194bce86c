#include "report/findings.h"

#include "base/quantile.h"
#include "base/text.h"

namespace dspk {
namespace {

constexpr double kSilentShare = 0.05;  // Of the usual rate.
constexpr double kTellingSpikes = 30;  // Where fewer are expected, chance can leave none.

using Found = std::vector<Finding>;

/// A first word that is the name of a file or a setting keeps its letters.
std::string sentence(std::string text) {
  if (text.find_first_of("._") > text.find(' '))
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text + ".";
}

bool has_blank(const Json& steps) {
  return std::any_of(steps.begin(), steps.end(), [](const Json& step) {
    return step["op"] == "blank" || (step.contains("chain") && has_blank(step["chain"]));
  });
}

void judge_run(const Summary& summary, const Json& run, Found& found) {
  // These name any bad channels, much blanking, and the reason for no spikes.
  for (const Json& text : run["warnings"]) found.push_back({true, sentence(text)});
  for (const Json& text : run["pending"].value("notes", Json::array()))
    found.push_back({false, sentence(text)});
  if (summary.sites.empty()) return;
  if (!run.contains("bad_channels")) {
    found.push_back({false, "Bad channels were not looked for."});
  } else if (run["bad_channels"].empty()) {
    found.push_back({false, "No channel is bad."});
  }
  if (!has_blank(run["config"]["chain"])) {
    found.push_back({false, "Clipping, gaps and artefacts were not looked for."});
  } else if (run["blanked"]["samples"] == 0) {
    found.push_back({false, "No time is blanked."});
  }
}

void judge_noise(const Summary& summary, const Json& run, Found& found) {
  std::vector<double> levels;
  for (const auto& site : summary.sites) {
    if (site.second.is_live()) levels.push_back(site.second.noise_uv.value_or(0));
  }
  if (levels.empty()) return;
  const double noise = quantile(levels, 0.5);
  if (run["config"]["input"].value("gain_uv", Json()) == 1 && run["input"]["dtype"] != "float32")
    return found.push_back(
        {true, fmt::format("The gain is 1, so what is called µV here may be stored counts; give "
                           "input.gain_uv. The median channel's noise is {:.3g}.",
                           noise)});
  const bool is_odd = noise < 1 || noise > 50;
  found.push_back(
      {is_odd,
       fmt::format("The median channel has {:.3g} µV of noise{}.", noise,
                   is_odd
                       ? ", which is unusual: check input.gain_uv, and that the chain has a high-pass filter"
                       : "")});
}

/// Whether so few `spikes` on so many channels stand out from the whole recording's.
bool is_silent(int64_t spikes, int64_t channels, const Summary& summary) {
  const double expected = static_cast<double>(summary.spikes.value_or(0) * channels) /
                          static_cast<double>(std::max<int64_t>(summary.live_sites, 1));
  return expected >= kTellingSpikes && static_cast<double>(spikes) < kSilentShare * expected;
}

/// The longest stretch of a shank in which each channel has next to no spikes.
void judge_depths(const Summary& summary, int group, Found& found) {
  constexpr double kLeastUm = 300;
  std::multimap<double, int64_t> by_depth;
  for (const int column : summary.groups.at(group)) {
    if (const SiteSummary& site = summary.sites.at(column); site.is_live())
      by_depth.emplace(site.depth, site.spikes);
  }
  std::pair<double, double> longest;
  std::optional<double> start;
  for (const auto& [depth, spikes] : by_depth) {
    start = is_silent(spikes, 1, summary) ? std::optional(start.value_or(depth)) : std::nullopt;
    if (start && depth - *start > longest.second - longest.first) longest = {*start, depth};
  }
  if (longest.second - longest.first < kLeastUm) return;
  found.push_back({true, fmt::format("There are next to no spikes from {:g} to {:g} µm{}. That part may lie "
                                     "outside the brain, or in white matter.",
                                     longest.first, longest.second,
                                     summary.groups.size() > 1 ? " on " + summary.group_name(group) : "")});
}

void judge_groups(const Summary& summary, Found& found) {
  std::vector<int> silent;
  for (const auto& [group, columns] : summary.groups) {
    int64_t spikes = 0;
    int64_t searched = 0;
    for (const int column : columns) {
      spikes += summary.sites.at(column).spikes;
      searched += summary.sites.at(column).is_live() ? 1 : 0;
    }
    if (is_silent(spikes, searched, summary)) {
      silent.push_back(group);
    } else if (summary.has_geometry) {
      judge_depths(summary, group, found);
    }
  }
  if (silent.empty()) return;
  const char* kind = summary.has_geometry ? "Shank" : "Group";
  found.push_back({true, fmt::format("{}{} {} {} silent, with under {:g}% of the average channel's spikes.",
                                     kind, silent.size() > 1 ? "s" : "", runs_text(silent),
                                     silent.size() > 1 ? "are" : "is", 100 * kSilentShare)});
}

/// The longest run of bins for which `holds`, as its start and end in seconds.
std::pair<double, double> longest_time(const Summary& summary, const std::function<bool(size_t)>& holds) {
  size_t length = 0;
  std::pair<size_t, size_t> longest;
  for (size_t bin = 0; bin < summary.spikes_by_time.size(); ++bin) {
    length = holds(bin) ? length + 1 : 0;
    if (length > longest.second - longest.first) longest = {bin + 1 - length, bin + 1};
  }
  return {summary.bin_start_s(longest.first), summary.bin_start_s(longest.second)};
}

void judge_rate(const Summary& summary, Found& found) {
  constexpr double kLeapFactor = 5;
  constexpr double kLeastPauseS = 2;  // A brain falls silent for less, as in sleep.
  const std::vector<double> counts(summary.spikes_by_time.begin(), summary.spikes_by_time.end());
  const double busy = quantile(counts, 0.9);
  if (busy < kTellingSpikes) return;
  const auto pause = longest_time(summary, [&](size_t bin) {
    return summary.blanked_share[bin] < 0.5 && counts[bin] < kSilentShare * busy;
  });
  const auto leap = longest_time(summary, [&](size_t bin) { return counts[bin] > kLeapFactor * busy; });
  const bool pauses = pause.second - pause.first >= kLeastPauseS;
  const bool leaps = leap.second > leap.first;
  if (pauses)
    found.push_back({true, fmt::format("There are next to no spikes from {:.1f} to {:.1f} s.", pause.first,
                                       pause.second)});
  if (leaps)
    found.push_back({true, fmt::format("The spike rate leaps to over {:g} times the usual from {:.1f} to "
                                       "{:.1f} s, as it does in an artefact.",
                                       kLeapFactor, leap.first, leap.second)});
  if (!pauses && !leaps)
    found.push_back({false, fmt::format("The spike rate has no long pause and no leap, in bins of {:.2g} s.",
                                        summary.bin_start_s(1) - summary.bin_start_s(0))});
}

void judge_scores(const Summary& summary, Found& found) {
  constexpr double kNear = 1.15;
  constexpr double kLeastSafeThreshold = 3.5;
  const auto& spikes = summary.some_spikes;
  const auto near = std::count_if(spikes.begin(), spikes.end(), [&](const SpikeSummary& spike) {
    return spike.score < kNear * summary.threshold;
  });
  const double percent = 100 * static_cast<double>(near) / static_cast<double>(spikes.size());
  const bool is_doubtful = percent > 60 || summary.threshold < kLeastSafeThreshold;
  found.push_back(
      {is_doubtful, fmt::format("{:.0f}% of the spikes score within 15% of the threshold of {:g}{}.", percent,
                                summary.threshold, is_doubtful ? ", so many of them may be noise" : "")});
}

}  // namespace

std::vector<Finding> findings_in(const Summary& summary, const Json& run) {
  Found found;
  judge_run(summary, run, found);
  judge_noise(summary, run, found);
  if (summary.spikes > 0) {
    judge_groups(summary, found);
    judge_rate(summary, found);
    judge_scores(summary, found);
  }

  return found;
}

}  // namespace dspk
