#include <set>

#include "stages/examples.h"
#include "stages/peaks.h"
#include "stages/peel.h"
#include "stages/peeler.h"
#include "stages/positions.h"
#include "stages/spike_list.h"
#include "stages/steps.h"
#include "stages/troughs.h"

namespace dspk {

NLOHMANN_JSON_SERIALIZE_ENUM(Sign, {{Sign::neg, "neg"}, {Sign::pos, "pos"}, {Sign::both, "both"}})

namespace {

std::optional<Prototype> given_prototype(Settings& detect) {
  if (!detect.has("prototype")) return std::nullopt;
  Settings settings = detect["prototype"];
  const auto samples = settings.get<std::vector<double>>("samples");
  const auto largest = std::max_element(samples.begin(), samples.end(),
                                        [](double a, double b) { return std::abs(a) < std::abs(b); });
  const int trough = settings.resolve("trough_index", static_cast<int>(largest - samples.begin()));
  if (trough >= std::ssize(samples) || samples[trough] == 0) {
    settings.wrong("trough_index")
        .fail("{} is not the index of a non-zero value among the {} samples", trough, samples.size());
  }
  return Prototype{samples, trough};
}

/// A spike that is largest on a dropped channel shows as two peaks beside it, so those around it become
/// rivals.
Neighbours across_holes(Neighbours neighbours, const Chain& chain, double radius_um) {
  constexpr double kRimShare = 0.7;  // A wider rim hides more true neighbours than doubles.
  const Stream& stream = chain.stream();
  for (const int column : stream.dropped) {
    std::vector<int> rim;
    for (int c = 0; c < stream.size(); ++c) {
      if (is_within(chain.recording.columns[column].site, stream.channels[c].site, kRimShare * radius_um))
        rim.push_back(c);
    }
    for (const int c : rim) {
      const std::vector<int> before = std::exchange(neighbours[c], {});
      std::set_union(before.begin(), before.end(), rim.begin(), rim.end(), std::back_inserter(neighbours[c]));
    }
  }
  return neighbours;
}

/// Returns the node that has the peaks. Without `templates` to fill, they are the prototype's alone.
int add_matching(Chain& chain, const PeakRule& rule, const std::optional<Prototype>& prototype,
                 const std::shared_ptr<TemplateFit>& templates) {
  const Stream& stream = chain.stream();
  const auto spatial = templates ? std::make_shared<SpatialFit>() : nullptr;
  PeakRule first = rule;
  if (templates) first.threshold = Peeler::least_peak(rule.threshold);
  const int in_time = chain.attach(match_in_time(stream, rule, prototype), "time", chain.line.signal);
  const int in_space = chain.attach(match_in_space(stream, rule, spatial), "space", in_time);
  const int peaks = chain.attach(find_peaks(stream, first, true), "peaks", in_space);
  return templates ? chain.attach(peel(stream, rule, spatial, templates), "peel", in_time, peaks) : peaks;
}

void add(Settings& settings, Chain& chain) {
  const Stream stream = chain.stream();
  const std::vector<int> columns = stream.columns();
  if (std::set(columns.begin(), columns.end()).size() != columns.size()) {
    settings.place().fail(
        "a gather before detect repeats a channel, so its spikes would count twice; list each once");
  }
  const auto method = settings.get<std::string>("method");
  if (method == "threshold" && settings.has("prototype"))
    settings.wrong("prototype").fail("applies only to the methods matched and learned");

  const auto sign = settings.get<Sign>("sign");
  const auto radius_um = settings.get<double>("radius_um");
  const PeakRule rule{
      .sign = sign,
      .threshold = settings.resolve("threshold", method == "learned"   ? kLearnedThreshold
                                                 : method == "matched" ? 4.5
                                                                       : 5.0),
      .exclusion = stream.samples_in(settings.resolve("exclusion_ms", sign == Sign::both ? 1.0 : 0.17)),
      .neighbours = across_holes(chain.neighbours(stream, radius_um), chain, radius_um)};
  chain.learns_from(stream);

  const auto templates = method == "learned" ? std::make_shared<TemplateFit>() : nullptr;
  const int peaks = method == "threshold"
                        ? chain.attach(find_peaks(stream, rule, false), "peaks", chain.line.signal)
                        : add_matching(chain, rule, given_prototype(settings), templates);
  const int source = chain.line.microvolts;
  const Stream& microvolts = chain.stream(source);
  chain.line.spikes = chain.attach(find_troughs(microvolts, stream, rule), "troughs", source, peaks);
  chain.attach(list_spikes(microvolts, stream, rule), "list", source, chain.line.spikes);
  chain.attach(keep_examples(microvolts, stream, radius_um, templates), "examples", source,
               chain.line.spikes);
  chain.shown = source;
  chain.has_spikes = true;
  if (stream.has_geometry() && settings.get<bool>("positions"))
    chain.attach(find_positions(microvolts), "positions", source, chain.line.spikes);
}

}  // namespace

Step detect_step() {
  const Json prototype = type::object({required("samples", type::list(type::number(-1e12, 1e12), 1, 4096),
                                                "The shape, at any scale and either way up."),
                                       {"trough_index", type::integer(0, 4095),
                                        "The sample that marks the spike's time; by default the largest."}});
  return {
      "detect",
      "Finds spikes, and writes their times, channels, scores and amplitudes.",
      {{"method", type::choice({"learned", "matched", "threshold"}),
        "`learned` also matches the recording's own templates, takes them off and looks again; `matched` "
        "scores the likeness to a prototype, summed over neighbours; `threshold` scores the "
        "signal itself.",
        "learned"},
       {"threshold", type::positive(1e9),
        "The least score, in units of the noise. By default 4 for `learned`, 4.5 for `matched`, else 5."},
       {"sign", type::choice({"neg", "pos", "both"}), "Which way spikes point.", "neg"},
       {"radius_um", type::number(0, 1e9), "Channels this near share a spike.", 50},
       {"exclusion_ms", type::number(0, 100),
        "Of peaks this close in time on such channels, only the largest counts, unless templates tell them "
        "apart. By default 0.17, or 1 for "
        "`both`, so "
        "that a spike's two lobes count once."},
       {"positions", type::boolean(), "Also writes where each spike's source lies, if there is geometry.",
        true},
       {"prototype", prototype,
        "For `matched` and `learned`: the shape to look for. By default it is learned from the recording."}},
      add};
}

}  // namespace dspk
