#include <numeric>

#include "harness.h"

namespace dspk::testing {
namespace {

/// Rows of every kind that could mislead a search for the median.
Signal hard_rows(int channels, int64_t samples) {
  const Signal normal = noise(channels, samples, channels, 10);
  return Signal::of(channels, samples, [&](int64_t t, int c) -> double {
    const double x = normal(t, c);
    const std::array kinds = {x,
                              std::round(x),
                              std::round(x / 15),
                              7.0,
                              c == 0 ? 1e15 : x,
                              std::exp(std::clamp(x, -30.0, 30.0)),
                              x + (c % 2 == 0 ? 1e4 : -1e4),
                              1e6 + std::round(x) / 16,
                              c % 2 == 0 ? 0.0 : -0.0};
    return static_cast<float>(kinds[t % kinds.size()]);
  });
}

Signal less_median(const Signal& x) {
  Signal result = x;
  for (int64_t t = 0; t < x.samples; ++t) {
    std::vector<float> row(x.values.begin() + t * x.channels, x.values.begin() + (t + 1) * x.channels);
    std::sort(row.begin(), row.end());
    const float median = (row[(x.channels - 1) / 2] + row[x.channels / 2]) / 2;
    for (int c = 0; c < x.channels; ++c) result(t, c) = static_cast<float>(x(t, c)) - median;
  }
  return result;
}

TEST_CASE("the median of a few channels is exact" * doctest::test_suite("small")) {
  for (const int channels : {1, 2, 3, 8, 19}) {
    CAPTURE(channels);
    const Signal x = hard_rows(channels, 27);
    CHECK(max_error(through(R"({"op": "reference"})"_js, x), less_median(x)) == 0);
  }
}

TEST_CASE("the median of many channels is exact") {
  for (const int channels : {32, 63, 384, 385, 4096}) {
    CAPTURE(channels);
    const Signal x = hard_rows(channels, 400'000 / channels);
    CHECK(max_error(through(R"({"op": "reference"})"_js, x), less_median(x)) == 0);
  }
}

TEST_CASE("the mean is as in float64, also on a large offset" * doctest::test_suite("small")) {
  for (const int channels : {3, 19, 384}) {
    CAPTURE(channels);
    Signal x = noise(channels, 9, 1, 100);
    for (double& value : x.values) value = std::round(value + 30000);
    const Signal expected = Signal::of(channels, 9, [&](int64_t t, int c) {
      const auto row = x.values.begin() + t * channels;
      return x(t, c) - std::accumulate(row, row + channels, 0.0) / channels;
    });
    CHECK(max_error(through(R"({"op": "reference", "method": "mean"})"_js, x), expected) < 2e-3);
  }
}

}  // namespace
}  // namespace dspk::testing
