#include <numeric>

#include "dsp/clusters.h"
#include "harness.h"

namespace dspk::testing {
namespace {

using Spikes = std::vector<std::pair<int64_t, int>>;

const Json kLearned = R"([{"op": "detect", "method": "learned", "threshold": 6}])"_js;
const Json kMatched = R"([{"op": "detect", "method": "matched", "threshold": 6}])"_js;

/// Neurons on channels 1 and 2 take turns; in every `pair_each`th turn from the tenth, if that is above 10,
/// the second fires just after the first.
Spikes two_neurons(Signal& x, int64_t gap, int pair_each) {
  Spikes truth;
  for (int64_t turn = 0; (turn + 1) * gap + 60 < x.samples; ++turn) {
    const int64_t t = (turn + 1) * gap;
    if (turn % 2 == 0) truth.emplace_back(t, 1);
    if (turn % 2 == 1) truth.emplace_back(t, 2);
    if (turn % pair_each == 10) truth.emplace_back(t + 2 + turn / pair_each % 4, 2);
  }
  for (const auto& [sample, channel] : truth) add_spike(x, sample, channel, channel == 1 ? -30 : -20);
  return truth;
}

size_t found_of(const Spikes& truth, const Spikes& found) {
  return std::count_if(truth.begin(), truth.end(), [&](const auto& own) {
    return std::any_of(found.begin(), found.end(), [&](const auto& other) {
      return std::abs(other.first - own.first) <= 3 && other.second == own.second;
    });
  });
}

TEST_CASE("spikes that overlap are told apart, with the same bytes at any chunk size") {
  Signal x = noise(5, 60'000, 1);
  const Spikes truth = two_neurons(x, 256, 50);
  const Result result = run_every_way(raw(x, on_a_line(5)), kLearned);
  CHECK(result.spikes().size() == truth.size());
  CHECK(found_of(truth, result.spikes()) == truth.size());
  CHECK(found_of(truth, run(raw(x, on_a_line(5)), kMatched).spikes()) < truth.size() - 3);

  // The first spike of the second neuron that stands alone.
  const auto unit = result.values<int32_t>("spike_templates.npy").at(1);
  const auto channels = result.values<int32_t>("template_channels.npy");
  REQUIRE(unit >= 0);
  CHECK(std::vector(channels.begin() + 5L * unit, channels.begin() + 5L * unit + 5) ==
        std::vector{0, 1, 2, 3, 4});
  CHECK(result.values<float>("templates.npy").at((unit * 60 + 15) * 5 + 2) ==
        doctest::Approx(-20).epsilon(0.1));
}

TEST_CASE("peaks so dense that all touch, and several threads share them, still give the same bytes") {
  Signal x = noise(5, 90'000, 1);
  two_neurons(x, 70, 12);
  const Result result = run_every_way(raw(x, on_a_line(5)), R"([{"op": "detect", "threshold": 1}])"_js);
  CHECK(result.run["templates"] >= 2);
  CHECK(result.spikes().size() > 4000);
}

TEST_CASE("learned detection runs on a small input" * doctest::test_suite("small")) {
  Signal x = noise(4, 1500, 1);
  const Spikes truth = two_neurons(x, 90, 2);
  const Result result = run(raw(x, on_a_line(4)), kLearned);
  CHECK(result.run["templates"] == 2);
  CHECK(found_of(truth, result.spikes()) >= truth.size() - 1);
}

TEST_CASE("a neuron that the fit never saw is found by the generic prototype, once a spike") {
  Signal x = noise(12, 60'000, 1);
  Spikes truth = two_neurons(x, 256, 2);
  for (const auto& [t, channel, size] : {std::tuple{30'100, 9, -25}, {40'050, 9, -25}, {50'050, 3, -120}}) {
    add_spike(x, t, channel, size);
    truth.emplace_back(t, channel);
  }
  const Result result = run(raw(x, on_a_line(12)), kLearned);
  CHECK(result.spikes().size() == truth.size());
  CHECK(found_of(truth, result.spikes()) == truth.size());
  const auto units = result.values<int32_t>("spike_templates.npy");
  CHECK(std::count(units.begin(), units.end(), -1) == 3);
}

TEST_CASE("templates work for either sign, and without geometry") {
  Signal x = noise(4, 40'000, 2);
  const Spikes truth = two_neurons(x, 256, 2);
  for (double& value : x.values) value = -value;
  for (const char* sign : {"pos", "both"}) {
    Json chain = kLearned;
    chain[0]["sign"] = sign;
    const Result result = run(raw(x, {{"group_size", 4}}), chain);
    CHECK(result.run["templates"] >= 2);
    CHECK(found_of(truth, result.spikes()) >= truth.size() - 1);
    CHECK(result.spikes().size() <= truth.size());
  }
}

TEST_CASE("noise gives no templates, and under 0.05 spikes a second a channel") {
  const Json chain =
      R"([{"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}, {"op": "whiten"}, {"op": "detect"}])"_js;
  const Result result = run(raw(noise(16, 900'000, 1), on_a_line(16)), chain);
  CHECK(result.run["templates"] == 0);
  CHECK(result.spikes().size() < 0.05 * 16 * 30);
}

TEST_CASE("with too few spikes for templates, learned finds what matched does") {
  Signal x = noise(1, 9000, 4);
  for (int64_t t = 200; t < x.samples; t += 400) add_spike(x, t, 0, t == 4200 ? -60 : -3.5);
  Json chain = R"([{"op": "filter", "highpass_hz": 300}, {"op": "detect"}])"_js;
  const Spikes learned = run(raw(x), chain).spikes();
  chain[1]["method"] = "matched";
  CHECK(learned == run(raw(x), chain).spikes());
  CHECK(learned.size() > 10);
}

TEST_CASE("a signal without noise gives finite results") {
  Signal x(4, 30'000);
  const Spikes truth = two_neurons(x, 256, 2);
  const Result result =
      run(raw(x, on_a_line(4)), R"([{"op": "filter", "highpass_hz": 300}, {"op": "detect"}])"_js);
  for (const char* name : {"spike_scores.npy", "templates.npy"}) {
    const auto values = result.values<float>(name);
    CHECK(std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); }));
  }
  CHECK(result.spikes().size() >= truth.size());
}

TEST_CASE("clusters are the neurons, and outliers do not move them") {
  constexpr int kSize = 40;
  const Signal scatter = noise(kSize, 300, 1);
  std::vector<float> features;
  for (int i = 0; i < 300; ++i) {
    for (int k = 0; k < kSize; ++k)
      features.push_back(static_cast<float>(scatter(i, k) + (k == i % 3 ? 9 : 0) +
                                            (i % 17 == 0 && k == 5 + i % 30 ? 40 : 0)));
  }
  const std::vector<Cluster> clusters = find_clusters(features, kSize);
  REQUIRE(clusters.size() == 3);
  for (const Cluster& cluster : clusters) {
    CHECK(*std::max_element(cluster.centre.begin(), cluster.centre.end()) ==
          doctest::Approx(9).epsilon(0.05));
    CHECK(std::inner_product(cluster.centre.begin(), cluster.centre.end(), cluster.centre.begin(), 0.0) < 92);
  }
}

}  // namespace
}  // namespace dspk::testing
