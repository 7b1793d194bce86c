// Seeded through RC_PARAMS, in main.cpp.
#include <rapidcheck.h>

#include "base/sort.h"
#include "dsp/fir.h"
#include "harness.h"
#include "pipeline/fitter.h"

namespace dspk::testing {
namespace {

/// From `least` to below `end`, over the whole range from the first case on.
template <class T>
T any(T least, T end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, end));
}

TEST_CASE("any chain gives the same bytes at any chunk size") {
  const Json steps =
      R"([{"op": "filter", "highpass_hz": 60, "order": 1}, {"op": "phase_shift"}, {"op": "reference"},
      {"op": "filter", "highpass_hz": 100, "order": 1, "zero_phase": false}, {"op": "whiten", "radius_um": 30},
      {"op": "fir", "taps": [1, 2, 3, 4], "edge": "reflect"}, {"op": "resample", "up": 3, "down": 2, "edge": "odd"},
      {"op": "resample", "up": 2, "down": 3, "edge": "nearest"}, {"op": "downsample", "step": 3},
      {"op": "reference", "scope": "local", "inner_um": 30}, {"op": "bad_channels", "channels": [4], "action": "interpolate"},
      {"op": "gather", "channels": [8, 7, 6, 5, 4, 3, 2, 1, 0]}])"_js;
  CHECK(rc::check([&] {
    Json chain = Json::array();
    const auto add_some = [&](int most) {
      for (int count = any(0, most + 1); count > 0; --count)
        chain.push_back(steps[any<size_t>(0, steps.size())]);
    };
    if (any(0, 2) == 0) chain.push_back(R"({"op": "blank", "intervals_s": [[0.1, 0.11]]})"_js);
    add_some(3);
    chain.push_back({{"op", "detect"},
                     {"threshold", 2},
                     {"method", *rc::gen::element("learned", "matched", "threshold")}});
    add_some(1);
    chain.insert(chain.end(), {R"({"op": "waveforms"})"_js, R"({"op": "save"})"_js});
    RC_LOG() << chain;

    Json input = on_a_line(9);
    input["sample_shifts"] = {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8};
    Signal signal = noise(9, any(0, 3) == 0 ? any(1, 40) : any(1, 14000), 1);
    for (int gaps = signal.samples > 8000 ? any(0, 4) : 0; gaps > 0; --gaps) {
      const auto begin = any<int64_t>(0, signal.samples);
      std::fill_n(signal.values.begin() + 9 * begin,
                  9 * std::min(any<int64_t>(1, 1000), signal.samples - begin), 0);
    }
    const RawFile file = raw(signal, input);
    const Result whole = run(file, chain);
    const bool is_same =
        run(file, chain, {any(0, 2) == 0 ? Shaped::for_cpu : Shaped::for_gpu, any(20, 5000)}).files ==
        whole.files;
    RC_ASSERT(is_same);
    const auto times = whole.values<int64_t>("spike_times.npy");
    RC_ASSERT(std::is_sorted(times.begin(), times.end()));
    const Range file_samples{0, whole.run["input"]["samples"]};
    for (const int64_t time : times) RC_ASSERT(file_samples.contains(time));
    const size_t each = times.empty() ? 1 : whole.values<float>("waveforms.npy").size() / times.size();
    RC_ASSERT(whole.values<float>("waveforms.npy").size() == each * times.size());
  }));
}

TEST_CASE("a noise level is the exact median, whatever the sizes and ties") {
  CHECK(rc::check([] {
    Signal signal =
        noise(*rc::gen::element(1, 3, 9), any(600, 3000), any(0U, 1000U), std::pow(10, any(-9, 9)));
    // Repeats make ties, but no stretch that stands still.
    const auto period = any<size_t>(50, 20000);
    for (size_t i = period; i < signal.values.size(); ++i) signal.values[i] = -signal.values[i - period];
    const Result result = run(raw(signal), R"([{"op": "detect", "method": "threshold"}])"_js,
                              {any(0, 2) == 0 ? Shaped::for_cpu : Shaped::for_gpu});
    const auto levels = result.lessons.at("input").at("noise").get<std::vector<float>>();
    for (int c = 0; c < signal.channels; ++c) {
      std::vector<float> sizes(signal.samples);
      for (int64_t t = 0; t < signal.samples; ++t) sizes[t] = static_cast<float>(std::abs(signal(t, c)));
      std::sort(sizes.begin(), sizes.end());
      RC_ASSERT(levels.at(c) == sizes[(sizes.size() - 1) / 2] / 0.6745F);
    }
  }));
}

TEST_CASE("sorting by time agrees with a stable sort") {
  CHECK(rc::check([] {
    using Event = std::array<int64_t, 3>;  // Its time, its rank at that time, and its first place.
    const int64_t span = int64_t{1} << any(0, 40);
    std::vector<Event> events(any(0, 300));
    for (int64_t i = 0; i < std::ssize(events); ++i) events[i] = {any(-span, span), any(0, 3), i};
    std::vector<Event> expected = events;
    std::sort(expected.begin(), expected.end());
    sort_by_time(
        events, [](const Event& event) { return event[0]; },
        [](const Event& a, const Event& b) { return a[1] < b[1]; });
    RC_ASSERT(events == expected);
  }));
}

TEST_CASE("a resampled clock stays exact after any number of samples") {
  CHECK(rc::check([] {
    const Ratio ratio{any<int64_t>(1, 2000), any<int64_t>(1, 2000)};
    const auto first = any<int64_t>(0, int64_t{1} << 40);
    const auto turns = any<int64_t>(0, int64_t{1} << 36);
    const Clock clock = Clock{.first = first}.resampled(ratio, 0).value();
    RC_ASSERT(clock.nearest(turns * ratio.up, Clock()) == first + turns * ratio.down);
    RC_ASSERT(Clock().nearest(first + turns * ratio.down, clock) == turns * ratio.up);
  }));
}

TEST_CASE("the simplest ratio is near enough, and finds exact small ones") {
  CHECK(rc::check([] {
    const double value = any(1000, 1'000'000) / 30000.39;
    const Ratio near = simplest_ratio(value);
    RC_ASSERT(std::abs(static_cast<double>(near.up) / static_cast<double>(near.down) / value - 1) <= 1e-4);
    const Ratio small{any<int64_t>(1, 60), any<int64_t>(1, 60)};
    const Ratio found = simplest_ratio(static_cast<double>(small.up) / static_cast<double>(small.down));
    RC_ASSERT(found.up * small.down == found.down * small.up);
  }));
}

TEST_CASE("fit pieces lie in the stream, apart, and add up to what is wanted") {
  CHECK(rc::check([] {
    const auto samples = any<int64_t>(1, int64_t{1} << any(1, 36));
    const auto wanted = any<int64_t>(1, 1'000'000);
    int64_t end = 0;
    int64_t total = 0;
    for (const Range piece : fit_pieces(samples, wanted, any<int64_t>(1, 500'000))) {
      RC_ASSERT(piece.begin >= end);
      RC_ASSERT(!piece.empty());
      end = piece.end;
      total += piece.size();
    }
    RC_ASSERT(end <= samples);
    RC_ASSERT(total >= std::min(samples, wanted));
    RC_ASSERT(total <= wanted + 32);
  }));
}

}  // namespace
}  // namespace dspk::testing
