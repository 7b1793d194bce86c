#include <limits>

#include "harness.h"

namespace dspk::testing {
namespace {

const Json kSave = R"([{"op": "save"}])"_js;

template <class T>
void check_unpacking(const std::string& dtype) {
  CAPTURE(dtype);
  const double lowest = std::is_integral_v<T> ? std::numeric_limits<T>::min() : -1e6;
  const double highest = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1e6;
  std::mt19937 random(1);
  Signal counts = Signal::of(19, 203, [&](int64_t, int) {
    return static_cast<T>(std::uniform_real_distribution(lowest, highest)(random));
  });
  counts(0, 0) = lowest;
  counts(202, 18) = highest;
  const Signal turned = Signal::of(203, 19, [&](int64_t c, int t) { return counts(t, static_cast<int>(c)); });

  RawFile file = raw(counts, {{"dtype", dtype}, {"header_bytes", 3}});
  for (int c = 0; c < 19; ++c) {
    file.input["gain_uv"].push_back(0.25 * (c - 9.5));
    file.input["offset_uv"].push_back(7.3 * c);
  }
  const Signal expected =
      Signal::of(19, 203, [&](int64_t t, int c) { return counts(t, c) * 0.25 * (c - 9.5) + 7.3 * c; });
  for (const std::string layout : {"time_major", "channel_major"}) {
    CAPTURE(layout);
    file.input["layout"] = layout;
    file.bytes = "abc" + stored_as<T>(layout == "time_major" ? counts.values : turned.values);
    CHECK(max_error(run_every_way(file, kSave).traces(), expected) < 5e-7 * highest);
  }
}

TEST_CASE("every dtype unpacks in both layouts, with a header and a gain and offset for each column" *
          doctest::test_suite("small")) {
  check_unpacking<int8_t>("int8");
  check_unpacking<uint8_t>("uint8");
  check_unpacking<int16_t>("int16");
  check_unpacking<uint16_t>("uint16");
  check_unpacking<int32_t>("int32");
  check_unpacking<uint32_t>("uint32");
  check_unpacking<float>("float32");
}

TEST_CASE("any number of channels and samples comes through unchanged") {
  for (const auto& shape :
       {std::pair{1, 1}, {1, 5000}, {2, 9}, {3, 130}, {8, 7}, {129, 70}, {385, 33}, {4096, 11}}) {
    CAPTURE(shape.first);
    const Signal signal = noise(shape.first, shape.second, 2);
    CHECK(max_error(run_every_way(raw(signal), kSave).traces(), signal) == 0);
  }
}

TEST_CASE("an offset is applied once, and costs no precision") {
  RawFile twelve_bits =
      raw(Signal(1, 1), {{"dtype", "uint16"}, {"gain_uv", 3.05176}, {"offset_uv", -2048 * 3.05176}});
  twelve_bits.bytes = stored_as<uint16_t>({3847});
  CHECK(run(twelve_bits, kSave).traces()(0, 0) == doctest::Approx(5490.116));

  RawFile wide = raw(Signal(1, 2), {{"dtype", "uint32"}, {"offset_uv", -2147483648.0}});
  wide.bytes = stored_as<uint32_t>({2147483649.0, 2147483645.0});
  CHECK(run(wide, kSave).traces().values == std::vector<double>{1, -3});
}

TEST_CASE("sync columns stay out of the signal, whatever they hold") {
  Signal signal = noise(10, 50, 3);
  signal(7, 2) = NAN;
  const Result result = run_every_way(raw(signal, {{"sync_channels", {2, 9}}}), kSave);
  CHECK(max_error(result.traces(),
                  Signal::of(8, 50, [&](int64_t t, int c) { return signal(t, c < 2 ? c : c + 1); })) == 0);
  CHECK(Json::parse(result.files.at("traces.json"))["source_columns"] == Json({0, 1, 3, 4, 5, 6, 7, 8}));
}

TEST_CASE("a sample that is not finite is an error that gives its place") {
  for (const double bad : {std::nan(""), -std::numeric_limits<double>::infinity(), 3e38}) {
    Signal signal = noise(11, 300, 4);
    signal(123, 9) = signal(250, 1) = bad;
    for (const Way way : {Way{Shaped::for_cpu, 50}, Way{Shaped::for_gpu}}) {
      CHECK_THROWS_WITH(run(raw(signal), kSave, way), doctest::Contains("sample 123 of channel 9"));
    }
  }
}

TEST_CASE("gather reorders, omits and repeats, always by the file's columns" * doctest::test_suite("small")) {
  const Signal signal = noise(21, 131, 5);
  const std::vector<int> columns = {20, 3, 3, 0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19};
  const Json gather = {{"op", "gather"}, {"channels", columns}};
  CHECK(max_error(through(gather, signal),
                  Signal::of(17, 131, [&](int64_t t, int c) { return signal(t, columns[c]); })) == 0);

  const Result twice = run(raw(signal), {gather, R"({"op": "gather", "channels": [19]})"_js, kSave[0]});
  CHECK(max_error(twice.traces(), Signal::of(1, 131, [&](int64_t t, int) { return signal(t, 19); })) == 0);
  CHECK_THROWS_WITH(through(R"({"op": "gather", "channels": [0, 21]})"_js, signal),
                    doctest::Contains("21 is out of range"));
}

}  // namespace
}  // namespace dspk::testing
