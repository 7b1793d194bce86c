#include "harness.h"

namespace dspk::testing {
namespace {

using Stretches = std::vector<int64_t>;  // As in blanked.npy.

const Json kBlankAndSave = R"([{"op": "blank"}, {"op": "save"}])"_js;
const Json kBlankAndDetect = R"([{"op": "blank"}, {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000},
                                 {"op": "whiten"}, {"op": "detect", "threshold": 7}])"_js;
constexpr int kMargin = 30;

Stretches blanked(const Result& result) { return result.values<int64_t>("blanked.npy"); }

/// Noise of 10 on a slow wave and an offset.
Signal tissue(int channels, int64_t samples) {
  const Signal fast = noise(channels, samples, 3, 10);
  return Signal::of(channels, samples, [&](int64_t t, int c) {
    return std::round(fast(t, c) + 300 * std::sin(static_cast<double>(t) / 700) + 500 + 40 * c);
  });
}

void overwrite(Signal& signal, int64_t begin, int64_t end, double value, int channels = 4096) {
  for (int64_t t = begin; t < end; ++t) {
    for (int c = 0; c < std::min(channels, signal.channels); ++c) signal(t, c) = value;
  }
}

double mean_of(const Signal& x, int64_t first, int count, int c) {
  double sum = 0;
  for (int t = 0; t < count; ++t) sum += x(first + t, c);
  return sum / count;
}

TEST_CASE("short damage is bridged by a line between the means beside it" * doctest::test_suite("small")) {
  Signal x = tissue(5, 700);
  x(300, 4) = NAN;
  x(310, 0) = -std::numeric_limits<double>::infinity();
  const Result result = run_every_way(raw(x), kBlankAndSave);
  const int64_t begin = 300 - kMargin;
  const int64_t end = 311 + kMargin;
  CHECK(blanked(result) == Stretches{begin, end});
  const Signal expected = Signal::of(5, 700, [&](int64_t t, int c) {
    const double share = static_cast<double>(t - begin + 1) / (end - begin + 1);
    return t < begin || t >= end ? x(t, c)
                                 : std::lerp(mean_of(x, begin - 9, 9, c), mean_of(x, end, 9, c), share);
  });
  CHECK(max_error(result.traces(), expected) < 1e-3);
}

TEST_CASE("a channel that is never finite counts as zero, and costs the others nothing" *
          doctest::test_suite("small")) {
  Signal x = tissue(3, 600);
  Signal expected = x;
  overwrite(x, 0, 600, NAN, 1);
  overwrite(expected, 0, 600, 0, 1);
  const Result result = run_every_way(raw(x), kBlankAndSave);
  CHECK(blanked(result).empty());
  CHECK(max_error(result.traces(), expected) == 0);
  CHECK(result.warns_of("not finite"));
}

TEST_CASE("gaps of zeros are listed, stay out of the fit, and make no spikes at their edges") {
  for (const int channels : {1, 4, 19}) {
    CAPTURE(channels);
    Signal x = tissue(channels, 190'000);
    overwrite(x, 4000, 4241, 0);
    overwrite(x, 20'480, 160'480, 0);
    for (const int64_t t : {3000, 20'200, 160'800}) add_spike(x, t, 0, -200);
    const Result result = run_every_way(raw(x, on_a_line(channels)), kBlankAndDetect);
    const Stretches found = blanked(result);
    REQUIRE(found.size() == 4);
    const Stretches expected = {4000 - kMargin, 4241 + kMargin, 20'480 - kMargin, 160'480 + kMargin};
    for (size_t i = 0; i < 4; ++i) CHECK(std::abs(found[i] - expected[i]) <= 6);
    CHECK(result.spikes() == std::vector<std::pair<int64_t, int>>{{3000, 0}, {20'200, 0}, {160'800, 0}});
    CHECK(result.run["noise_uv"][0].get<double>() == doctest::Approx(5.9).epsilon(0.05));
  }
}

TEST_CASE("without blank, a gap of zeros is warned of") {
  Signal x = tissue(4, 30'000);
  overwrite(x, 1000, 11'000, 0);
  CHECK(run(raw(x), R"([{"op": "detect"}])"_js).warns_of("begin the chain with the step blank"));
}

TEST_CASE("clipping makes no spikes, whether or not its level is known, and on all channels or one") {
  for (const auto& [channels, level, more] : {std::tuple{32, 2000, Json::object()},
                                              {9, 2000, Json::object()},
                                              {1, 32767, Json::object()},
                                              {1, 2500, Json{{"saturation_uv", 2500}}}}) {
    Signal x = tissue(32, 60'000);
    overwrite(x, 0, 600, level, channels);
    overwrite(x, 8000, 8600, -level, channels);
    overwrite(x, 59'800, 60'000, level, channels);
    RawFile file = raw(x, more);
    file.bytes = stored_as<int16_t>(x.values);
    file.input["dtype"] = "int16";
    const Result result = run_every_way(file, kBlankAndDetect);
    CHECK(blanked(result).size() == 6);
    CHECK(blanked(result).front() == 0);
    CHECK(blanked(result).back() == 60'000);
    CHECK(result.spikes().empty());
  }
}

TEST_CASE("channels that are often clipped or not finite are given up, and do not blank the rest") {
  Signal x = tissue(32, 60'000);
  for (int64_t t = 0; t < x.samples; t += 3000) overwrite(x, t, t + 400, 2500, 1);
  for (int64_t t = 0; t < x.samples; t += 200) x(t, 7) = NAN;
  const Result result = run(raw(x, {{"saturation_uv", 2500}}), kBlankAndDetect);
  CHECK(blanked(result).empty());
  CHECK(result.spikes().empty());
  CHECK(result.warns_of("zero throughout: 0, 7"));
}

TEST_CASE("a jump on many channels is an artefact, and a huge clipped spike is not") {
  for (const Json& input : {on_a_line(64), Json{{"group_size", 4}}, Json::object()}) {
    Signal x = tissue(64, 30'000);
    for (int64_t t = 9000; t < 9090; ++t) {
      for (int c = 0; c < 40; ++c) x(t, c) += 800 + 20 * c;
    }
    add_spike(x, 20'000, 9, -8000);
    for (double& value : x.values) value = std::max(value, -6000.0);
    RawFile file = raw(x, input);
    file.input["saturation_uv"] = 6000;
    CHECK(blanked(run_every_way(file, kBlankAndSave)) == Stretches{9000 - kMargin, 9096 + kMargin});
  }
}

TEST_CASE("artefacts are found on a probe of 16 channels") {
  Signal x = tissue(16, 30'000);
  for (int c = 0; c < 16; ++c) x(9000, c) += 1000;
  CHECK(blanked(run(raw(x, on_a_line(16)), kBlankAndSave)).size() == 2);
}

TEST_CASE("clean data is left as it is, at any rate and however little noise it has") {
  for (const double rate_hz : {2500.0, 30000.0}) {
    for (const double counts : {0.3, 1.0, 2.0, 4.0}) {
      for (const int channels : {1, 4, 32}) {
        const Signal fast = noise(channels, 40'000, channels, counts);
        const Signal x = Signal::of(channels, 40'000, [&](int64_t t, int c) {
          return std::round(fast(t, c) + 50 * std::sin(static_cast<double>(t) * 50 / rate_hz));
        });
        const Result result = run(raw(x, {{"sample_rate_hz", rate_hz}}), kBlankAndSave);
        CHECK(blanked(result).empty());
        CHECK(max_error(result.traces(), x) == 0);
      }
    }
  }
}

TEST_CASE("given intervals count from the file's start, and a branch before blank sees none of it") {
  const Signal x = tissue(3, 9000);
  const Json chain = R"([{"op": "branch", "chain": [{"op": "save", "name": "raw"}]},
                         {"op": "blank", "intervals_s": [[0.2, 0.25], [0, 0.11]]}, {"op": "save"}])"_js;
  const Result result = run_every_way(raw(x, {{"start_s", 0.1}}), chain);
  CHECK(blanked(result) == Stretches{3000, 3300, 6000, 7500});
  CHECK(max_error(result.traces("raw"),
                  Signal::of(3, 6000, [&](int64_t t, int c) { return x(t + 3000, c); })) == 0);
  CHECK(result.traces()(3500, 1) == result.traces()(4000, 1));
}

TEST_CASE("a wide margin blanks just so much, in chunks of any size") {
  Signal x = tissue(16, 40000);
  x(10000, 3) = x(25000, 7) = NAN;
  const Result result = run_every_way(raw(x), R"([{"op": "blank", "margin_ms": 50}, {"op": "save"}])"_js);
  CHECK(blanked(result) == Stretches{10000 - 1500, 10001 + 1500, 25000 - 1500, 25001 + 1500});
}

TEST_CASE("a recording with nothing but damage is refused") {
  CHECK_THROWS_WITH(run(raw(Signal(4, 9000)), kBlankAndDetect), doctest::Contains("every sample is blanked"));
}

}  // namespace
}  // namespace dspk::testing
