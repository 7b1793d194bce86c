// Against the filters' gains in closed form. tests/cli compares them with SciPy too.
#include <numbers>

#include "harness.h"

namespace dspk::testing {
namespace {

using std::numbers::pi;

double warped(double hz) { return std::tan(pi * hz / kRateHz); }

/// The gain of a pass forwards and one backwards.
double squared_gain(const Json& step, double hz) {
  if (step["op"] == "notch") {
    const double centre = step["hz"];
    const double distance = std::cos(2 * pi * hz / kRateHz) - std::cos(2 * pi * centre / kRateHz);
    const double width = warped(centre / step["q"].get<double>()) * std::sin(2 * pi * hz / kRateHz);
    return distance * distance / (distance * distance + width * width);
  }
  const double w = warped(hz);
  const double low = warped(step.value("highpass_hz", 0.0));
  const double high = warped(step.value("lowpass_hz", 0.0));
  const double beyond_edge = low == 0    ? w / high
                             : high == 0 ? low / w
                                         : (w * w - low * high) / (w * (high - low));
  return 1 / (1 + std::pow(beyond_edge, 2 * step.value("order", 5)));
}

/// The error on tones over an offset, as a share of the output's RMS.
double tone_error(const Json& step, const std::vector<double>& tones_hz, int channels, int64_t samples,
                  int64_t margin) {
  const auto tones = [&](bool filtered) {
    return Signal::of(channels, samples, [&](int64_t t, int c) {
      double sum = 300 * (filtered ? squared_gain(step, 0) : 1);
      for (const double hz : tones_hz) {
        sum += 50 * std::sin(2 * pi * hz * static_cast<double>(t) / kRateHz + c) *
               (filtered ? squared_gain(step, hz) : 1);
      }
      return sum;
    });
  };
  return max_error(through(step, tones(false)), tones(true), margin) / 25;
}

TEST_CASE("a band-pass has Butterworth's gain and no delay" * doctest::test_suite("small")) {
  const Json step = R"({"op": "filter", "highpass_hz": 3000, "lowpass_hz": 9000, "order": 3})"_js;
  CHECK(tone_error(step, {1500, 3000, 5000, 11000}, 9, 301, 100) < 1e-4);
}

TEST_CASE("filters have no seams between tiles") {
  for (const Json& step : R"([{"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000},
                              {"op": "filter", "highpass_hz": 150, "order": 1},
                              {"op": "filter", "lowpass_hz": 14500, "order": 8},
                              {"op": "notch", "hz": 1000, "q": 5}])"_js) {
    CAPTURE(step);
    CHECK(tone_error(step, {60, 300, 900, 1000, 6000, 14400}, 19, 13001, 1500) < 1e-4);
  }
}

TEST_CASE("a narrow signal, whose tiles share vectors, is filtered as a wide one") {
  const Json step = R"({"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000})"_js;
  const Signal wide = noise(17, 11 * 4096 + 5, 1);
  const Signal expected = through(step, wide);
  for (const int channels : {1, 3}) {
    const auto first_channels = [&](const Signal& signal) {
      return Signal::of(channels, signal.samples, signal);
    };
    CHECK(max_error(through(step, first_channels(wide)), first_channels(expected)) == 0);
  }
}

TEST_CASE("a band-pass of high order is as accurate just inside its edge") {
  const Json step = R"({"op": "filter", "highpass_hz": 100, "lowpass_hz": 3000, "order": 16})"_js;
  CHECK(tone_error(step, {110}, 1, 60'001, 12'000) < 2e-5);
}

TEST_CASE("a slow filter is right in float32") {
  CHECK(tone_error(R"({"op": "filter", "highpass_hz": 5, "lowpass_hz": 200})"_js, {2, 5, 40, 200, 3000}, 1,
                   200'003, 50'000) < 1e-4);
}

TEST_CASE("a slow filter gives the same bytes when it waits for several tiles") {
  const RawFile file = raw(noise(3, 150'001, 1));
  const Json chain = R"([{"op": "filter", "highpass_hz": 10, "order": 1}, {"op": "save"}])"_js;
  const bool is_same = run(file, chain, {Shaped::for_gpu, 12288}).files == run(file, chain).files;
  CHECK(is_same);
}

TEST_CASE("one pass looks only backwards, and two make the zero-phase filter") {
  Signal impulse(3, 9000);
  impulse(4090, 1) = 1;
  Json step = R"({"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000, "zero_phase": false})"_js;
  const Signal once = through(step, impulse);
  CHECK(std::all_of(once.values.begin(), once.values.begin() + 4090L * 3, [](double x) { return x == 0; }));
  const Signal twice = Signal::of(3, 9000, [&](int64_t t, int c) {
    double sum = 0;
    for (int k = 0; k < 1000; ++k) sum += once(4090 + k, 1) * once.or_zero(t + k, c);
    return sum;
  });
  step["zero_phase"] = true;
  CHECK(max_error(through(step, impulse), twice) < 1e-6);
}

TEST_CASE("an offset and a slope leave nothing at the ends, however short the file") {
  for (const int64_t samples : {1, 2, 17, 500, 4096, 4097, 9000}) {
    CAPTURE(samples);
    const Signal ramp =
        Signal::of(3, samples, [](int64_t t, int c) { return 5000 + 0.25 * c * static_cast<double>(t); });
    CHECK(max_error(through(R"({"op": "filter", "highpass_hz": 300})"_js, ramp), Signal(3, samples)) < 0.01);
  }
}

}  // namespace
}  // namespace dspk::testing
