#include "harness.h"

namespace dspk::testing {
namespace {

using Spikes = std::vector<std::pair<int64_t, int>>;

const Json kDetect = R"({"op": "detect", "method": "threshold", "threshold": 15})"_js;
const Json kWaveforms = R"({"op": "waveforms"})"_js;

/// For sites on a line, and the default 15 + 45 samples on 5 channels.
std::vector<float> cut_from(const Signal& x, const Spikes& spikes) {
  std::vector<float> values;
  for (const auto& [sample, channel] : spikes) {
    const int first = std::max(0, channel - 2);
    for (int64_t t = sample - 15; t < sample + 45; ++t) {
      for (int c = first; c < first + 5; ++c) {
        values.push_back(c <= channel + 2 && c < x.channels ? static_cast<float>(x.or_zero(t, c)) : 0);
      }
    }
  }
  return values;
}

TEST_CASE("waveforms are whole, with zeros past the ends and for missing neighbours" *
          doctest::test_suite("small")) {
  const Spikes truth = {{0, 0}, {60, 8}, {61, 2}, {122, 5}, {200, 7}};
  Signal x = noise(9, 201, 1);
  for (const auto& [sample, channel] : truth) add_spike(x, sample, channel, -60);
  const Result result = run_every_way(raw(x, on_a_line(9)), {kDetect, kWaveforms});
  CHECK(result.spikes() == truth);
  CHECK(result.values<float>("waveforms.npy") == cut_from(x, truth));
  const auto channels = result.values<int32_t>("waveform_channels.npy");
  CHECK(std::vector(channels.begin(), channels.begin() + 15) ==
        std::vector{0, 1, 2, -1, -1, 0, 1, 2, 3, -1, 0, 1, 2, 3, 4});
}

TEST_CASE("spikes on and beside every border come once, cut from the signal before whitening") {
  Spikes truth;
  for (int64_t t = 1000, i = 0; t < 30000; t += 1000, ++i) truth.emplace_back(t + i % 5 - 2, i % 10);
  for (int64_t t = 4096, i = 0; t < 30000; t += 4096, ++i) truth.emplace_back(t + i - 3, 16);
  std::sort(truth.begin(), truth.end());
  Signal x = noise(19, 30010, 2);
  for (const auto& [sample, channel] : truth) add_spike(x, sample, channel, -60);
  Json input = on_a_line(19);
  input["sample_rate_hz"] = 30000.39;
  const Json chain = R"([{"op": "filter", "highpass_hz": 300}, {"op": "save"}, {"op": "whiten"},
                         {"op": "detect", "threshold": 15}, {"op": "waveforms"}])"_js;
  for (const Result& result :
       {run_every_way(raw(x, input), chain), run(raw(x, input), chain, {.chunk = 1})}) {
    CHECK(result.spikes() == truth);
    CHECK(result.values<float>("waveforms.npy") == cut_from(result.traces(), truth));
  }
}

TEST_CASE("times and channels are the file's, whatever happened on the way") {
  const Spikes truth = {{3000, 7}, {6006, 2}, {9012, 4}};
  Signal x = noise(9, 12000, 3, 0.5);
  for (const auto& [sample, channel] : truth) add_spike(x, sample, channel, -60);
  Json input = on_a_line(9);
  input.update({{"start_s", 0.05}, {"sync_channels", {0}}});
  for (Json chain : R"([[{"op": "gather", "channels": [8, 7, 4, 3, 2]}],
                        [{"op": "resample", "up": 2, "down": 3}],
                        [{"op": "resample", "up": 3}, {"op": "downsample", "step": 2}],
                        [{"op": "whiten"}, {"op": "downsample", "step": 2, "phase": 1}, {"op": "gather", "channels": [7, 4, 2]}]])"_js) {
    CAPTURE(chain);
    chain.insert(
        chain.end(),
        {R"({"op": "detect", "method": "threshold", "threshold": 15, "exclusion_ms": 1})"_js, kWaveforms});
    const Result result = run_every_way(raw(x, input), chain);
    REQUIRE(result.spikes() == truth);
    const auto waveforms = result.values<float>("waveforms.npy");
    CHECK(*std::min_element(waveforms.begin(), waveforms.end()) ==
          std::ranges::min(result.values<float>("spike_amplitudes.npy")));
  }
}

TEST_CASE("int16 waveforms are the float ones, rounded") {
  Signal x = noise(7, 500, 4);
  add_spike(x, 250, 3, -60);
  std::vector<int16_t> expected;
  for (const float value : cut_from(x, {{250, 3}}))
    expected.push_back(static_cast<int16_t>(std::lround(value * 4)));
  const Json chain = {kDetect, R"({"op": "waveforms", "dtype": "int16", "gain_uv": 0.25})"_js};
  CHECK(run_every_way(raw(x, on_a_line(7)), chain).values<int16_t>("waveforms.npy") == expected);
}

}  // namespace
}  // namespace dspk::testing
