// fir, resample, downsample and phase_shift, against their definitions.
#include <numbers>

#include "harness.h"

namespace dspk::testing {
namespace {

double extended(const Signal& x, int64_t t, int c, const std::string& edge) {
  const int64_t last = x.samples - 1;
  if (t >= 0 && t <= last) return x(t, c);
  const int64_t end = t < 0 ? 0 : last;
  if (edge == "zeros") return 0;
  if (edge == "nearest" || last == 0) return x(end, c);
  if (edge == "reflect") return extended(x, t < 0 ? -1 - t : 2 * last + 1 - t, c, edge);
  return 2 * x(end, c) - extended(x, 2 * end - t, c, edge);
}

Signal stuff_convolve_and_pick(const Signal& x, const std::vector<double>& taps, int up, int down,
                               const std::string& edge) {
  return Signal::of(x.channels, (x.samples * up + down - 1) / down, [&](int64_t m, int c) {
    double sum = 0;
    for (int64_t k = 0; k < std::ssize(taps); ++k) {
      const int64_t position = m * down + (std::ssize(taps) - 1) / 2 - k;
      if (position % up == 0) sum += up * taps[k] * extended(x, position / up, c, edge);
    }
    return sum;
  });
}

const std::vector<std::string> kEdges = {"zeros", "odd", "reflect", "nearest"};

TEST_CASE("fir and resample at every edge" * doctest::test_suite("small")) {
  const Signal x = noise(9, 71, 1);
  const std::vector<double> taps = noise(1, 14, 2, 0.2).values;
  for (const std::string& edge : kEdges) {
    CAPTURE(edge);
    CHECK(max_error(through({{"op", "fir"}, {"taps", taps}, {"edge", edge}}, x),
                    stuff_convolve_and_pick(x, taps, 1, 1, edge)) < 1e-5);
    CHECK(max_error(through({{"op", "resample"}, {"up", 3}, {"down", 2}, {"taps", taps}, {"edge", edge}}, x),
                    stuff_convolve_and_pick(x, taps, 3, 2, edge)) < 1e-5);
  }
}

TEST_CASE("fir takes any number of taps, also more than the file has samples") {
  for (const int64_t samples : {1, 2, 5, 1009}) {
    for (const int count : {1, 2, 3, 4, 61}) {
      const Signal x = noise(19, samples, 3);
      const std::vector<double> taps = noise(1, count, 4, 0.02).values;
      for (const std::string& edge : kEdges) {
        INFO(samples, " samples, ", count, " taps, ", edge);
        CHECK(max_error(through({{"op", "fir"}, {"taps", taps}, {"edge", edge}}, x),
                        stuff_convolve_and_pick(x, taps, 1, 1, edge)) < 1e-5);
      }
    }
  }
}

TEST_CASE("resample takes awkward ratios and lengths") {
  for (const auto& ratio : {std::pair{1, 12}, {2, 3}, {160, 147}, {7, 1}, {1, 300}}) {
    for (const int64_t samples : {3, 1009}) {
      for (const int count : {2, 201}) {
        const auto [up, down] = ratio;
        INFO(ratio.first, "/", ratio.second, ", ", samples, " samples, ", count, " taps");
        const Signal x = noise(5, samples, 5);
        const std::vector<double> taps = noise(1, count, 6, 0.01 / up).values;
        CHECK(
            max_error(
                through({{"op", "resample"}, {"up", up}, {"down", down}, {"taps", taps}, {"edge", "odd"}}, x),
                stuff_convolve_and_pick(x, taps, up, down, "odd")) < 1e-5);
      }
    }
  }
}

TEST_CASE("downsample picks samples exactly") {
  const Signal x = noise(19, 1009, 7);
  for (const auto& pick : {std::pair{1, 0}, {3, 2}, {12, 0}, {500, 8}, {5000, 1008}}) {
    const int step = pick.first;
    const int phase = pick.second;
    CAPTURE(step);
    CHECK(max_error(through({{"op", "downsample"}, {"step", step}, {"phase", phase}}, x),
                    Signal::of(19, (1009 - phase + step - 1) / step,
                               [&](int64_t t, int c) { return x(phase + t * step, c); })) == 0);
  }
}

TEST_CASE("phase_shift puts channels that were sampled late back on the clock" *
          doctest::test_suite("small")) {
  const std::vector<double> shifts = {0, 1. / 13, 0.5, 11. / 13, 15. / 16, 1, -0.25, 2.5, 0};
  const auto sampled = [&](double lateness) {
    return Signal::of(9, 101, [&](int64_t t, int c) {
      const double turns = (static_cast<double>(t) + lateness * shifts[c]) / kRateHz * 2 * std::numbers::pi;
      return 100 + std::sin(300 * turns) + std::sin(3000 * turns) + std::sin(9000 * turns);
    });
  };
  CHECK(max_error(through(R"({"op": "phase_shift"})"_js, sampled(1), {{"sample_shifts", shifts}}), sampled(0),
                  12) < 1e-3);
}

}  // namespace
}  // namespace dspk::testing
