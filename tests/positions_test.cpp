#include "harness.h"

namespace dspk::testing {
namespace {

using Place = std::array<double, 2>;

const Json kDetect = R"([{"op": "detect", "method": "threshold", "threshold": 100, "radius_um": 200}])"_js;

Place site(int channel) { return {1000.0 + 20 * (channel % 3), -500.0 + 20 * std::floor(channel / 3.0)}; }

Json grid(int channels) {
  Json input;
  for (int c = 0; c < channels; ++c) input["positions_um"].push_back(site(c));
  return input;
}

TEST_CASE("point sources are found where they are" * doctest::test_suite("small")) {
  constexpr int kSpikes = 11;
  Signal x = noise(21, int64_t{30} * kSpikes, 1, 0.01);
  std::vector<Place> sources;
  for (int n = 0; n < kSpikes; ++n) {
    const Place source = sources.emplace_back(Place{995.0 + 5 * n, -480.0 + 7 * n});
    for (int c = 0; c < x.channels; ++c) {
      const double squared =
          std::pow(site(c)[0] - source[0], 2) + std::pow(site(c)[1] - source[1], 2) + 38 * 38;
      x(30 * n + 10, c) -= 2e5 / squared;
    }
  }
  const auto found = run_every_way(raw(x, grid(21)), kDetect).values<float>("spike_positions.npy");
  REQUIRE(found.size() == 2 * sources.size());
  for (size_t i = 0; i < found.size(); ++i) CHECK(std::abs(found[i] - sources[i / 2].at(i % 2)) < 1.5);
}

TEST_CASE("a spike whose neighbours are zero or dropped lies at its channel") {
  Signal x = noise(9, 2000, 1, 0.01);
  x(1000, 2) = -100;
  Signal alone = Signal::of(9, 2000, [&](int64_t t, int c) { return c == 2 ? x(t, c) : 0; });
  Json dropping = kDetect;
  dropping.insert(dropping.begin(), R"({"op": "bad_channels", "channels": [0, 1, 3, 4, 5, 6, 7, 8]})"_js);
  for (const Result& result :
       {run(raw(alone, grid(9)), kDetect), run(raw(x, grid(9)), dropping), run(raw(x, grid(9)), kDetect)})
    CHECK(result.values<float>("spike_positions.npy") == std::vector<float>{1040, -500});
}

TEST_CASE("positions are finite and near, for noise at any scale and sites on top of each other") {
  Json input = grid(12);
  input["positions_um"][1] = input["positions_um"][0];
  for (const double size : {1e-15, 1.0, 1e15}) {
    const Result result = run_every_way(raw(noise(12, 3000, 1, size), input),
                                        R"([{"op": "detect", "method": "threshold", "threshold": 2}])"_js);
    const auto found = result.values<float>("spike_positions.npy");
    const auto spikes = result.spikes();
    REQUIRE(spikes.size() > 50);
    for (size_t i = 0; i < found.size(); ++i)
      CHECK(std::abs(found[i] - site(spikes.at(i / 2).second).at(i % 2)) < 100);
  }
}

}  // namespace
}  // namespace dspk::testing
