#include <numeric>

#include "harness.h"

namespace dspk::testing {
namespace {

using Spikes = std::vector<std::pair<int64_t, int>>;

Signal in_noise_units(Signal x) {
  for (int c = 0; c < x.channels; ++c) {
    std::vector<double> sizes;
    for (int64_t t = 0; t < x.samples; ++t) sizes.push_back(std::abs(x(t, c)));
    std::sort(sizes.begin(), sizes.end());
    for (int64_t t = 0; t < x.samples; ++t) x(t, c) /= sizes[(x.samples - 1) / 2] / 0.6745;
  }
  return x;
}

Signal strengths(Signal x, const std::string& sign) {
  for (double& value : x.values) value = sign == "neg" ? -value : sign == "pos" ? value : std::abs(value);
  return x;
}

/// For sites on a line: rivals are up to 2 channels and `exclusion` samples away.
Spikes peaks_of(const Signal& scores, double threshold, int exclusion) {
  const auto wins = [&](int64_t t, int c) {
    for (int64_t u = t - exclusion; u <= t + exclusion; ++u) {
      for (int d = std::max(0, c - 2); d < std::min(scores.channels, c + 3); ++d) {
        const double rival = scores.or_zero(u, d);
        if (rival > scores(t, c) || (rival == scores(t, c) && std::pair(u, d) < std::pair(t, c)))
          return false;
      }
    }
    return true;
  };
  Spikes peaks;
  for (int64_t t = 0; t < scores.samples; ++t) {
    for (int c = 0; c < scores.channels; ++c) {
      if (scores(t, c) > threshold && wins(t, c)) peaks.emplace_back(t, c);
    }
  }
  return peaks;
}

Signal matched_scores(const Signal& x, const std::vector<double>& upward_shape, int trough,
                      const std::string& sign) {
  const Signal in_time = Signal::of(x.channels, x.samples, [&](int64_t t, int c) {
    double sum = 0;
    for (int k = 0; k < std::ssize(upward_shape); ++k) sum += upward_shape[k] * x.or_zero(t - trough + k, c);
    return sum;
  });
  Signal best = Signal::of(x.channels, x.samples, [](int64_t, int) { return -INFINITY; });
  for (const double width_um : {10.0, 20.0}) {
    const auto sum_near = [&](int64_t t, int c) {
      double sum = 0;
      for (int d = std::max(0, c - 2); d < std::min(x.channels, c + 3); ++d)
        sum += std::exp(-20 * std::abs(d - c) / width_um) * in_time(t, d);
      return sum;
    };
    const Signal row = strengths(in_noise_units(Signal::of(x.channels, x.samples, sum_near)), sign);
    for (size_t i = 0; i < best.values.size(); ++i) best.values[i] = std::max(best.values[i], row.values[i]);
  }
  return best;
}

Signal with_spikes(Signal x, const Spikes& spikes, double trough) {
  for (const auto& [sample, channel] : spikes) add_spike(x, sample, channel, trough);
  return x;
}

/// One every `gap` samples, moving over the channels.
Spikes regular(int channels, int64_t samples, int gap) {
  Spikes spikes;
  for (int64_t t = 100; t < samples - 100; t += gap) spikes.emplace_back(t, t / gap * 7 % channels);
  return spikes;
}

TEST_CASE("threshold detection follows its rule, for each sign" * doctest::test_suite("small")) {
  const Signal x = noise(11, 151, 1);
  for (const std::string sign : {"neg", "pos", "both"}) {
    CAPTURE(sign);
    const Json detect = {
        {"op", "detect"}, {"method", "threshold"}, {"threshold", 1.5}, {"sign", sign}, {"exclusion_ms", 0.1}};
    const Result result = run_every_way(raw(x, on_a_line(11)), Json::array({detect}));
    const Signal scores = strengths(in_noise_units(x), sign);
    const Spikes expected = peaks_of(scores, 1.5, 3);
    REQUIRE(expected.size() > 20);
    REQUIRE(result.spikes() == expected);
    for (size_t i = 0; i < expected.size(); ++i) {
      const auto [t, c] = expected[i];
      CHECK(result.values<float>("spike_scores.npy")[i] == doctest::Approx(scores(t, c)));
      CHECK(result.values<float>("spike_amplitudes.npy")[i] == x(t, c));
    }
  }
}

TEST_CASE("matched detection with a given prototype follows its rule, for each sign") {
  const Signal x =
      with_spikes(with_spikes(noise(19, 3001, 2), regular(19, 3001, 211), -30), regular(19, 3001, 347), 30);
  for (const std::string sign : {"neg", "pos", "both"}) {
    CAPTURE(sign);
    Json detect =
        R"({"op": "detect", "method": "matched", "threshold": 3.5, "exclusion_ms": 0.3, "prototype": {"samples": [-1, -3, -6, -3, -1, 1, 2]}})"_js;
    detect["sign"] = sign;
    const Result result = run_every_way(raw(x, on_a_line(19)), Json::array({detect}));
    const Signal scores = matched_scores(x, {1, 3, 6, 3, 1, -1, -2}, 2, sign);
    const Spikes expected = peaks_of(scores, 3.5, 9);
    const Spikes found = result.spikes();
    const auto found_scores = result.values<float>("spike_scores.npy");
    REQUIRE(expected.size() > 15);
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
      CHECK(result.values<float>("spike_amplitudes.npy")[i] == x(found[i].first, found[i].second));
      CHECK(std::any_of(expected.begin(), expected.end(), [&](const auto& peak) {
        return std::abs(peak.first - found[i].first) <= 3 && std::abs(peak.second - found[i].second) <= 2 &&
               std::abs(scores(peak.first, peak.second) - found_scores[i]) < 1e-3;
      }));
    }
  }
}

TEST_CASE("matched detection runs on a small input" * doctest::test_suite("small")) {
  const Spikes truth = {{60, 1}, {170, 4}};
  const Json chain = R"([{"op": "detect", "threshold": 8}, {"op": "waveforms", "dtype": "int16"}])"_js;
  CHECK(run_every_way(raw(with_spikes(noise(5, 251, 3), truth, -20), on_a_line(5)), chain).spikes() == truth);
}

TEST_CASE("the learned prototype is the recording's own shape") {
  const Spikes truth = regular(19, 30000, 101);
  for (const double trough : {-40.0, 40.0}) {
    const Json detect = {{"op", "detect"}, {"threshold", 12}, {"sign", trough < 0 ? "neg" : "pos"}};
    const Result result = run_every_way(raw(with_spikes(noise(19, 30000, 4), truth, trough), on_a_line(19)),
                                        Json::array({detect}));
    CHECK(result.spikes() == truth);
    Signal shape(1, 45);
    add_spike(shape, 15, 0, 1);
    const auto learned =
        result.lessons.at("0 detect/time").at("prototype").at("shape").get<std::vector<float>>();
    CHECK(max_error(Signal::of(1, 45, [&](int64_t t, int) { return learned.at(t); }), shape) < 0.02);
  }
}

TEST_CASE("rivals are compared by score, and ties go to the earlier sample, then the lower column") {
  Signal x = Signal::of(3, 400, [](int64_t t, int c) { return (t % 2 == 0 ? 1 : -1) * (c == 2 ? 4 : 1); });
  x(50, 1) = x(52, 0) = -20;
  x(150, 0) = x(150, 1) = -20;
  x(250, 1) = -20;
  x(250, 2) = -60;
  const Json detect = R"({"op": "detect", "method": "threshold"})"_js;
  const Spikes expected = {{50, 1}, {150, 0}, {250, 1}};
  CHECK(run_every_way(raw(x, on_a_line(3)), Json::array({detect})).spikes() == expected);
  CHECK(run(raw(x, on_a_line(3)), {R"({"op": "gather", "channels": [2, 1, 0]})"_js, detect}).spikes() ==
        expected);
}

TEST_CASE("tens of thousands of spikes in one chunk are all kept") {
  const Signal x = noise(64, 20000, 5);
  const Result result = run_every_way(raw(x, on_a_line(64)), R"([
      {"op": "detect", "method": "threshold", "threshold": 0.5, "exclusion_ms": 0.034},
      {"op": "waveforms", "before_ms": 0.1, "after_ms": 0.1}])"_js);
  const Spikes expected = peaks_of(strengths(in_noise_units(x), "neg"), 0.5, 1);
  CHECK(expected.size() > 80000);
  CHECK(result.spikes() == expected);
  CHECK(result.values<float>("waveforms.npy").size() == expected.size() * 6 * 5);
}

const Json kFullChain = R"([{"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}, {"op": "reference"},
                            {"op": "whiten"}, {"op": "detect", "threshold": 6}])"_js;

TEST_CASE("the scale of the data does not change the spikes") {
  const Spikes truth = regular(33, 20000, 101);
  const Signal x = with_spikes(noise(33, 20000, 6), truth, -12);
  const Spikes usual = run(raw(x, on_a_line(33)), kFullChain).spikes();
  CHECK(usual.size() == truth.size());
  for (const double scale : {1e-6, 0.01, 10000.0}) {
    CAPTURE(scale);
    CHECK(run(raw(Signal::of(33, 20000, [&](int64_t t, int c) { return scale * x(t, c); }), on_a_line(33)),
              kFullChain)
              .spikes() == usual);
  }
}

TEST_CASE("flat channels, and those that flicker by a count, are silent") {
  const Spikes truth = {{3000, 20}, {9000, 25}, {15000, 30}};
  Signal x = with_spikes(noise(33, 20000, 7, 4), truth, -60);
  for (int64_t t = 0; t < x.samples; ++t) {
    for (int c = 0; c < 33; ++c) x(t, c) = std::round(x(t, c) * (c < 8 ? 0.025 * c : 1)) + 100;
  }
  RawFile file = raw(x, on_a_line(33));
  file.input["dtype"] = "int16";
  file.bytes = stored_as<int16_t>(x.values);
  const Json threshold = R"({"op": "detect", "method": "threshold", "threshold": 6})"_js;
  for (const Json& chain :
       {kFullChain, Json{kFullChain[0], kFullChain[2], kFullChain[3]}, Json{kFullChain[0], threshold}}) {
    CAPTURE(chain);
    const Result result = run(file, chain);
    CHECK(result.spikes() == truth);
    CHECK(result.warns_of("flat, and so give no spikes: 0-3"));
  }
}

TEST_CASE("a file that starts and ends on a steep slope has no spikes at its ends") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Signal quiet = noise(384, 3000, seed, 10);
    const Signal x = Signal::of(
        384, 3000, [&](int64_t t, int c) { return quiet(t, c) + 3000 + (c % 5) * static_cast<double>(t); });
    CHECK(run(raw(x, on_a_line(384)), kFullChain).spikes().empty());
  }
}

TEST_CASE("spikes close to the ends of a filtered file are still found") {
  const Spikes truth = {{6, 3}, {20, 12}, {2979, 20}, {2993, 30}};
  Spikes found = run(raw(with_spikes(noise(33, 3000, 9), truth, -25), on_a_line(33)),
                     Json{kFullChain[0], R"({"op": "detect", "threshold": 12})"_js})
                     .spikes();
  CHECK(found == truth);
}

TEST_CASE("a filter's ringing around very large spikes is not taken for more spikes") {
  const Spikes truth = regular(8, 30000, 500);
  const Json chain = {kFullChain[0], R"({"op": "detect", "threshold": 5.5})"_js};
  CHECK(run_every_way(raw(with_spikes(noise(8, 30000, 10), truth, -100), on_a_line(8)), chain).spikes() ==
        truth);
}

TEST_CASE("a result without spikes says why") {
  CHECK(run(raw(noise(4, 3000, 8)), Json{kFullChain[0], kFullChain[3]})
            .warns_of("no spikes: nothing passed the threshold"));
  CHECK(run(raw(Signal(40, 3000)), kFullChain).warns_of("no spikes: every channel is flat"));
}

}  // namespace
}  // namespace dspk::testing
