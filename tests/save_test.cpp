#include "harness.h"

namespace dspk::testing {
namespace {

TEST_CASE("save transposes" * doctest::test_suite("small")) {
  const Signal signal = noise(19, 211, 1);
  const Signal turned = Signal::of(211, 19, [&](int64_t c, int t) { return signal(t, static_cast<int>(c)); });
  const Result result = run_every_way(raw(signal), R"([{"op": "save", "layout": "channel_major"}])"_js);
  CHECK(result.values<float>("traces.bin") == std::vector<float>(turned.values.begin(), turned.values.end()));
}

TEST_CASE("int16 rounds to nearest, clamps and counts" * doctest::test_suite("small")) {
  Signal signal(9, 1);
  signal.values = {11.98, -0.6, 0.4, 32767.4, 32767.6, -32768.4, -32768.6, 1e15, -1e15};
  const Result result = run_every_way(raw(signal), R"([{"op": "save", "dtype": "int16"}])"_js);
  CHECK(result.values<int16_t>("traces.bin") ==
        std::vector<int16_t>{12, -1, 0, 32767, 32767, -32768, -32768, 32767, -32768});
  CHECK(result.run["clamped"]["traces.bin"] == 4);
  CHECK(result.warns_of("clamped"));
}

TEST_CASE("unsigned counts become signed ones exactly") {
  const Signal counts = Signal::of(4, 16384, [](int64_t t, int c) { return static_cast<double>(4 * t + c); });
  RawFile file = raw(counts, {{"dtype", "uint16"}, {"gain_uv", 0.195}, {"offset_uv", -32768 * 0.195}});
  file.bytes = stored_as<uint16_t>(counts.values);
  std::vector<int16_t> expected;
  for (const double count : counts.values) expected.push_back(static_cast<int16_t>(count - 32768));
  CHECK(run(file, R"([{"op": "save", "dtype": "int16"}])"_js).values<int16_t>("traces.bin") == expected);
}

}  // namespace
}  // namespace dspk::testing
