// The step is laid out twice: first as a survey, and then, with its findings, as the remedy.
#include "stages/bad_channels.h"

#include "base/text.h"
#include "dsp/channel_health.h"
#include "stages/excerpts.h"
#include "stages/gather.h"
#include "stages/mixing.h"
#include "stages/steps.h"

namespace dspk {
namespace {

Json entry_for(int column, const Health& health) {
  const auto rounded = [](std::optional<double> value) {
    return value ? Json(std::round(*value * 100) / 100) : Json();
  };
  return {{"channel", column},
          {"reason", health.fault},
          {"noise_ratio", rounded(health.noise_ratio)},
          {"likeness", rounded(health.likeness)}};
}

class Survey : public Sink {
 public:
  /// With no `rule`, it only passes on the faults that are `known`.
  Survey(Stream stream, std::optional<HealthRule> rule, std::vector<Health> known,
         std::function<void(const Json&)> report)
      : Sink(std::move(stream)), rule_(rule), health_(std::move(known)), report_(std::move(report)) {}

  std::string summary() const override {
    return "finds them in the fit, so later stages may have fewer channels";
  }

  void prepare(Device& device, Fit& fit) override {
    if (rule_) {
      const std::vector<bool> flat = fit.flat();
      for (size_t c = 0; c < flat.size(); ++c) {
        if (flat[c] && health_[c].fault.empty()) health_[c].fault = "flat";
      }
      health_ = judge_channels(take_excerpts(device, fit, stream()), stream().sites(), *rule_, health_,
                               fit.threads());
    }
    std::map<int, Json> by_column;
    for (int c = 0; c < stream().size(); ++c) {
      const int column = stream().channels[c].column;
      const Json entry = entry_for(column, health_[c]);
      spdlog::debug("{}", json_line(entry));
      if (!health_[c].fault.empty()) by_column[column] = entry;
    }
    Json entries = Json::array();
    for (const auto& found : by_column) entries.push_back(found.second);
    report_(entries);
  }

  void run(Device& /*device*/, const Work& /*work*/) override {}

 private:
  std::optional<HealthRule> rule_;
  std::vector<Health> health_;
  std::function<void(const Json&)> report_;
};

std::vector<int> columns_of(const Json& entries) {
  std::vector<int> columns;
  for (const Json& entry : entries) columns.push_back(entry["channel"]);
  return columns;
}

std::string listing(const Json& entries) {
  std::map<std::string, std::vector<int>> by_reason;
  for (const Json& entry : entries) by_reason[entry["reason"]].push_back(entry["channel"]);
  std::vector<std::string> parts;
  parts.reserve(by_reason.size());
  for (const auto& [reason, columns] : by_reason)
    parts.push_back(fmt::format("{} ({})", runs_text(columns), reason));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::optional<HealthRule> rule_of(Settings& settings) {
  if (settings.get<bool>("find")) {
    return HealthRule{settings.resolve("noisy_ratio", 2.0), settings.resolve("dead_ratio", 0.5),
                      settings.resolve("dead_likeness", 0.25)};
  }
  for (const char* key : {"noisy_ratio", "dead_ratio", "dead_likeness"}) {
    if (settings.has(key)) settings.wrong(key).fail("applies only where find is true");
  }
  return std::nullopt;
}

void add_survey(Settings& settings, Chain& chain) {
  const Stream& stream = chain.stream();
  std::vector<Health> known(stream.size());
  for (const int column : settings.find<std::vector<int>>("channels").value_or(std::vector<int>())) {
    const bool is_reference_site =
        column < stream.file_columns && chain.recording.columns[column].role == Role::unused;
    if (is_reference_site) continue;
    if (const auto channel = chain.channel_of(column, settings.unsuited("channels")))
      known[*channel].fault = "given";
  }
  const bool drops = settings.get<std::string>("action") == "drop";
  // Where no earlier step needs them, bad columns are not even unpacked, which saves a copy of the signal.
  const bool drops_at_source =
      drops && !chain.is_shared && chain.line.signal == chain.line.raw && chain.line.spikes == kNoNode;
  const auto report = [&chain, step = chain.step, columns = stream.columns(), drops,
                       drops_at_source](const Json& entries) {
    const std::vector<int> bad = columns_of(entries);
    if (std::all_of(columns.begin(), columns.end(),
                    [&](int column) { return std::count(bad.begin(), bad.end(), column) > 0; }))
      throw Error(Blame::recording, "{}: every channel is bad: {}", chain.recording.path.string(),
                  listing(entries));
    if (!bad.empty())
      chain.warnings.add("bad channels, which are {}: {}", drops ? "dropped" : "interpolated",
                         listing(entries));
    if (3 * bad.size() >= columns.size() && columns.size() > 4)
      chain.warnings.add("with {} of {} channels bad, good ones are hard to tell from them; check the list",
                         bad.size(), columns.size());
    chain.findings.bad_channels[step] = entries;
    if (drops_at_source)
      chain.findings.unread_columns.insert(chain.findings.unread_columns.end(), bad.begin(), bad.end());
  };
  const std::optional<HealthRule> rule = rule_of(settings);
  if (rule) chain.learns_from(stream);
  const int node =
      chain.attach(std::make_unique<Survey>(stream, rule, std::move(known), report), "", chain.line.signal);
  if (chain.survey == kNoNode) chain.survey = node;
}

/// Those of the good channels that stand in for `channel`, with weights that add up to 1.
std::map<int, double> stand_ins(const std::vector<Site>& sites, int channel,
                                const std::vector<bool>& is_bad) {
  constexpr double kLeastShare = 0.005;
  std::map<int, double> weights;
  if (!sites[channel].is_placed()) return weights;
  double sum = 0;
  std::optional<double> nearest;
  for (const int other : nearest_first(sites, channel)) {
    if (is_bad[other]) continue;
    // The kriging kernel of the International Brain Laboratory, relative to the nearest site's.
    const double exponent = std::pow(distance_um(sites[channel], sites[other]).value_or(0) / 20, 1.3);
    nearest = nearest.value_or(exponent);
    const double weight = std::exp(*nearest - exponent);
    if (weight >= kLeastShare) sum += weights[other] = weight;
  }
  for (auto& weight : weights) weight.second /= sum;
  return weights;
}

void add_interpolation(Chain& chain, const std::vector<bool>& is_bad) {
  Stream stream = chain.stream();
  const std::vector<Site> sites = stream.sites();
  Neighbours sources(stream.size());
  Weights weights(stream.size());
  for (int c = 0; c < stream.size(); ++c) {
    double shift = 0;
    for (const auto& [other, weight] :
         is_bad[c] ? stand_ins(sites, c, is_bad) : std::map<int, double>{{c, 1}}) {
      sources[c].push_back(other);
      weights[c].push_back(static_cast<float>(weight));
      shift += weight * stream.channels[other].sample_shift;
    }
    stream.channels[c].sample_shift = shift;
    if (sources[c].empty())
      chain.warnings.add("channel {} has no known good neighbour to interpolate from, and becomes zero",
                         stream.channels[c].column);
  }
  chain.append(
      std::make_unique<Mixing>(std::move(stream), std::move(sources), std::move(weights), "interpolates"));
}

void add(Settings& settings, Chain& chain) {
  const auto found = chain.findings.bad_channels.find(chain.step);
  if (found == chain.findings.bad_channels.end()) return add_survey(settings, chain);

  Stream stream = chain.stream();
  const std::vector<int> bad = columns_of(found->second);
  std::vector<bool> is_bad;
  std::vector<int> good;
  for (int c = 0; c < stream.size(); ++c) {
    is_bad.push_back(std::binary_search(bad.begin(), bad.end(), stream.channels[c].column));
    if (!is_bad.back()) good.push_back(c);
  }
  if (std::ssize(good) == stream.size()) return;
  if (settings.get<std::string>("action") == "interpolate") return add_interpolation(chain, is_bad);
  stream.dropped.insert(stream.dropped.end(), bad.begin(), bad.end());
  chain.append(gather(std::move(stream), good));
}

}  // namespace

void report_bad_channels(const Findings& findings, Json& run) {
  std::map<int, Json> by_column;
  for (const auto& step : findings.bad_channels) {
    run["bad_channels"] = Json::array();
    for (const Json& entry : step.second) by_column.try_emplace(entry["channel"], entry);
  }
  for (const auto& found : by_column) run["bad_channels"].push_back(found.second);
}

Step bad_channels_step() {
  return {"bad_channels",
          "Finds flat, dead and noisy channels, lists them in `run.json`, and drops or interpolates them. "
          "Goes before `reference`.",
          {{"action", type::choice({"drop", "interpolate"}), "What becomes of them.", "drop"},
           {"channels", type::list(type::integer(0, 1'000'000'000), 0, kMaxChannels),
            "Columns that are known to be bad."},
           {"find", type::boolean(), "With `false`, only `channels` are bad.", true},
           {"noisy_ratio", type::number(1, 1e9),
            "Noise above this many times its neighbours' makes a channel noisy. By default 2."},
           {"dead_ratio", type::number(0, 1),
            "Noise below this share of its neighbours' makes it dead. By default 0.5."},
           {"dead_likeness", type::number(-1e9, 1),
            "So does carrying less than this of the signal that they share. By default 0.25."}},
          add};
}

}  // namespace dspk
