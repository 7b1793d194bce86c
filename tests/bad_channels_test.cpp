#include "harness.h"

namespace dspk::testing {
namespace {

using Reasons = std::map<int, std::string>;

constexpr int64_t kSamples = 30'000;

Reasons reasons(const Result& result) {
  Reasons found;
  for (const Json& entry : result.run["bad_channels"]) found[entry["channel"]] = entry["reason"];
  return found;
}

/// Each channel has noise of its own, and all share some more and a slow wave.
Signal healthy(int channels) {
  const Signal own = noise(channels, kSamples, 1, 8);
  const Signal shared = noise(1, kSamples, 2, 6);
  return Signal::of(channels, kSamples, [&](int64_t t, int c) {
    return std::round(own(t, c) + shared(t, 0) + 80 * std::sin(static_cast<double>(t) / 200) + 30 * c);
  });
}

void mix_in(Signal& x, int channel, double kept, double noise_size) {
  const Signal added = noise(1, x.samples, 100 + channel, 1);
  for (int64_t t = 0; t < x.samples; ++t)
    x(t, channel) = std::round(kept * x(t, channel) + noise_size * added(t, 0));
}

TEST_CASE("flat, dead and noisy channels are named, also side by side, before a filter or after it") {
  Signal x = healthy(48);
  for (const int c : {0, 20}) mix_in(x, c, 0, 0);
  for (const int c : {5, 6, 7}) mix_in(x, c, 0, 10);
  mix_in(x, 13, 0.1, 2);
  for (const int c : {30, 31, 32, 47}) mix_in(x, c, 1, 30);
  const Reasons expected = {{0, "flat"},   {5, "dead"},   {6, "dead"},   {7, "dead"},
                            {13, "dead"},  {20, "flat"},  {30, "noisy"}, {31, "noisy"},
                            {32, "noisy"}, {40, "given"}, {47, "noisy"}};
  const Json filter = R"({"op": "filter", "highpass_hz": 300})"_js;
  const Json bad = R"({"op": "bad_channels", "channels": [40]})"_js;
  const Json save = R"({"op": "save"})"_js;
  const Result before = run_every_way(raw(x, on_a_line(48)), {bad, filter, save});
  const Result after = run_every_way(raw(x, on_a_line(48)), {filter, bad, save});
  CHECK(reasons(before) == expected);
  CHECK(reasons(after) == expected);
  CHECK(before.traces().channels == 37);
  CHECK(max_error(before.traces(), after.traces()) == 0);
}

TEST_CASE("the good channels are kept where most are bad") {
  for (const double size : {1.5, 100.0}) {
    for (const auto& [channels, good] : {std::pair{64, 24}, {4, 2}, {4, 1}}) {
      Signal x = healthy(channels);
      for (int c = good; c < channels; ++c) mix_in(x, c, 0, size);
      const Reasons found =
          reasons(run(raw(x, on_a_line(channels)), R"([{"op": "bad_channels"}, {"op": "save"}])"_js));
      const std::string which = fmt::format("{} on all but {} of {}", size, good, channels);
      INFO(which);
      // One live wire has nothing to vouch for it, so beside louder ones it may be taken for dead.
      if (good > 1 || size < 10) CHECK((found.empty() || found.begin()->first == good));
      if (good > 1) CHECK(found.size() == channels - good);
    }
  }
}

TEST_CASE("a channel that is noisy for part of the time is bad") {
  Signal x = healthy(16);
  const Signal added = noise(1, kSamples, 9, 100);
  for (int64_t t = kSamples * 7 / 10; t < kSamples; ++t) x(t, 7) += std::round(added(t, 0));
  CHECK(reasons(run(raw(x, on_a_line(16)), R"([{"op": "bad_channels"}, {"op": "save"}])"_js)) ==
        Reasons{{7, "noisy"}});
}

TEST_CASE("a busy channel with large spikes is not bad, nor are its neighbours") {
  for (const Json& input : {on_a_line(16), Json{{"group_size", 4}}, Json::object()}) {
    Signal x = healthy(16);
    for (int64_t t = 50; t < kSamples; t += 200) add_spike(x, t, 5, -900);
    CHECK(reasons(run(raw(x, input), R"([{"op": "bad_channels"}, {"op": "save"}])"_js)).empty());
  }
}

TEST_CASE("dropped channels stay out of what follows, and the others keep their names") {
  Signal x = healthy(8);
  mix_in(x, 1, 1, 60);
  add_spike(x, 5000, 2, -300);
  Json input = {{"group_size", 4}};
  const Json chain = R"([{"op": "branch", "chain": [{"op": "save", "name": "all"}]}, {"op": "bad_channels"},
      {"op": "gather", "channels": [3, 2, 1, 0]}, {"op": "filter", "highpass_hz": 300},
      {"op": "detect", "threshold": 12}, {"op": "waveforms"}])"_js;
  const Result result = run_every_way(raw(x, input), chain);
  CHECK(max_error(result.traces("all"), x) == 0);
  CHECK(result.spikes() == std::vector<std::pair<int64_t, int>>{{5000, 2}});
  const auto cut = result.values<int32_t>("waveform_channels.npy");
  CHECK(std::vector(cut.begin() + 3, cut.begin() + 9) == std::vector{-1, -1, -1, 3, 2, 0});
}

TEST_CASE("interpolation takes the nearest good channels of the group" * doctest::test_suite("small")) {
  const Signal x = noise(6, 20, 1);
  Json input = on_a_line(6);
  input["groups"] = {0, 0, 0, 1, 1, 1};
  const Json step =
      R"({"op": "bad_channels", "channels": [1, 3], "find": false, "action": "interpolate"})"_js;
  const double further = std::exp(1 - std::pow(2, 1.3));
  const Signal expected = Signal::of(6, 20, [&](int64_t t, int c) {
    return c == 1   ? (x(t, 0) + x(t, 2)) / 2
           : c == 3 ? (x(t, 4) + further * x(t, 5)) / (1 + further)
                    : x(t, c);
  });
  CHECK(max_error(through(step, x, input), expected) < 1e-6);
}

TEST_CASE("a flat, repeated or often still channel makes no flood of spikes, with the step or without") {
  Signal x = healthy(32);
  mix_in(x, 3, 0, 0);
  for (int64_t t = 0; t < kSamples; ++t) {
    x(t, 11) = x(t, 10);
    if (t > kSamples / 3) x(t, 20) = x(kSamples / 3, 20);
  }
  for (const bool has_step : {false, true}) {
    for (const char* method : {"matched", "threshold"}) {
      Json chain = R"([{"op": "filter", "highpass_hz": 300}, {"op": "reference"}, {"op": "whiten"}])"_js;
      if (has_step) chain.insert(chain.begin(), R"({"op": "bad_channels"})"_js);
      chain.push_back({{"op", "detect"}, {"method", method}, {"threshold", 6}});
      CHECK(run(raw(x, on_a_line(32)), chain).spikes().empty());
    }
  }
}

}  // namespace
}  // namespace dspk::testing
