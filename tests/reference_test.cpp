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

float median_of(std::vector<float> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Takes from each channel c the median of the channels `other` for which is_in_pool(c, other).
template <class InPool>
Signal less_median(const Signal& x, InPool is_in_pool) {
  return Signal::of(x.channels, x.samples, [&](int64_t t, int c) {
    std::vector<float> pool;
    for (int other = 0; other < x.channels; ++other) {
      if (is_in_pool(c, other)) pool.push_back(static_cast<float>(x(t, other)));
    }
    return static_cast<float>(x(t, c)) - median_of(pool);
  });
}

Signal less_median(const Signal& x) {
  Signal result = x;
  for (int64_t t = 0; t < x.samples; ++t) {
    const float median =
        median_of({x.values.begin() + t * x.channels, x.values.begin() + (t + 1) * x.channels});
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

TEST_CASE("each group has its own median, however the groups are wired" * doctest::test_suite("small")) {
  const std::vector<std::function<int(int)>> wirings = {
      [](int c) { return c / 16; }, [](int c) { return c / 13; }, [](int c) { return c / 11 % 2; },
      [](int c) { return c % 3; }};
  const Signal x = hard_rows(43, 18);
  for (const auto& group_of : wirings) {
    Json input;
    for (int c = 0; c < x.channels; ++c) input["groups"].push_back(group_of(c));
    const Signal expected = less_median(x, [&](int a, int b) { return group_of(a) == group_of(b); });
    CHECK(max_error(through(R"({"op": "reference", "scope": "group"})"_js, x, input), expected) == 0);
  }
}

TEST_CASE("a local median is exact" * doctest::test_suite("small")) {
  const Signal x = hard_rows(19, 9);
  const auto is_in_ring = [](int a, int b) { return std::abs(a - b) > 1 && std::abs(a - b) <= 6; };
  const Json step = R"({"op": "reference", "scope": "local", "inner_um": 20, "radius_um": 120})"_js;
  CHECK(max_error(through(step, x, on_a_line(19)), less_median(x, is_in_ring)) == 0);
}

TEST_CASE("a wide local median is exact too") {
  const Signal x = hard_rows(150, 90);
  const Json step = R"({"op": "reference", "scope": "local", "inner_um": 0, "radius_um": 800})"_js;
  CHECK(max_error(through(step, x, on_a_line(150)),
                  less_median(x, [](int a, int b) { return a != b && std::abs(a - b) <= 40; })) == 0);
}

TEST_CASE("a reference leaves the signal as it was for other steps") {
  const Signal signal = noise(19, 5000, 1);
  const Json chain = R"([{"op": "branch", "chain": [{"op": "reference"}, {"op": "save", "name": "side"}]},
                         {"op": "branch", "chain": [{"op": "fir", "taps": [0, 0, 1, 0, 0]}, {"op": "save"}]},
                         {"op": "reference"}, {"op": "save", "name": "main"}])"_js;
  const Result result = run_every_way(raw(signal), chain);
  CHECK(max_error(result.traces(), signal) == 0);
  CHECK(max_error(result.traces("side"), through(R"({"op": "reference"})"_js, signal)) == 0);
  CHECK(max_error(result.traces("main"), result.traces("side")) == 0);
}

TEST_CASE("the scope is the group only where all groups are large") {
  const Json chain = R"([{"op": "reference"}, {"op": "save"}])"_js;
  const auto scope = [&](int group_size) {
    return run(raw(noise(64, 9, 1), {{"group_size", group_size}}), chain).run["config"]["chain"][0]["scope"];
  };
  CHECK(scope(32) == "group");
  CHECK(scope(4) == "global");
}

TEST_CASE("a small group does not cost the others their reference") {
  const Signal x = hard_rows(70, 18);
  Json input;
  for (int c = 0; c < 70; ++c) input["groups"].push_back(c / 33);
  const Json step = R"({"op": "reference", "scope": "group", "few_channels": "skip"})"_js;
  CHECK(max_error(through(step, x, input),
                  less_median(x, [](int a, int b) { return (a / 33 == 1) == (b / 33 == 1); })) == 0);
}

TEST_CASE("a reference that would cancel spikes is warned of, or skipped") {
  const Signal x = noise(64, 9, 1);
  const auto warns = [&](Json step, const Json& input) {
    step["op"] = "reference";
    return run(raw(x, input), {step, {{"op", "save"}}}).warns_of("cancels");
  };
  CHECK(warns({{"scope", "group"}}, {{"group_size", 4}}));
  CHECK(!warns({{"scope", "global"}}, {{"group_size", 4}}));
  CHECK(warns({{"scope", "local"}, {"inner_um", 0}, {"radius_um", 60}}, on_a_line(64)));
  CHECK(!warns({{"scope", "local"}}, on_a_line(64)));
  CHECK(max_error(through(R"({"op": "reference", "scope": "group", "few_channels": "skip"})"_js, x,
                          {{"group_size", 4}}),
                  x) == 0);
}

}  // namespace
}  // namespace dspk::testing
