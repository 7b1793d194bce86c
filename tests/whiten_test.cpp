#include "harness.h"

namespace dspk::testing {
namespace {

using Matrix = std::vector<std::vector<double>>;

Signal correlated(int channels, int64_t samples, double offset) {
  const Signal own = noise(channels + 2, samples, 1, 10);
  return Signal::of(channels, samples, [&](int64_t t, int c) {
    return static_cast<float>(own(t, c) + 0.5 * own(t, c + 1) + 0.4 * own(t, channels + 1) +
                              offset * (1 + c % 3));
  });
}

double mean(const Signal& x, int c) {
  double sum = 0;
  for (int64_t t = 0; t < x.samples; ++t) sum += x(t, c);
  return sum / static_cast<double>(x.samples);
}

/// Of the `count` channels from `first` on.
Matrix second_moments(const Signal& x, int first, int count) {
  Matrix moments(count, std::vector<double>(count));
  for (int64_t t = 0; t < x.samples; ++t) {
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < count; ++j)
        moments[i][j] += x(t, first + i) * x(t, first + j) / static_cast<double>(x.samples);
    }
  }
  return moments;
}

Matrix product(const Matrix& a, const Matrix& b, double scale) {
  Matrix result(a.size(), std::vector<double>(a.size()));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a.size(); ++j) {
      for (size_t k = 0; k < a.size(); ++k) result[i][j] += scale * a[i][k] * b[k][j];
    }
  }
  return result;
}

/// By the Newton-Schulz iteration, which shares nothing with an eigendecomposition.
Matrix inverse_root(const Matrix& moments) {
  Matrix inverse(moments.size(), std::vector<double>(moments.size()));
  double trace = 0;
  for (size_t i = 0; i < moments.size(); ++i) trace += moments[i][i];
  for (size_t i = 0; i < moments.size(); ++i) inverse[i][i] = 1 / std::sqrt(trace);
  Matrix root = product(moments, inverse, 1);
  for (int round = 0; round < 40; ++round) {
    Matrix step = product(inverse, root, -0.5);
    for (size_t i = 0; i < step.size(); ++i) step[i][i] += 1.5;
    root = product(root, step, 1);
    inverse = product(step, inverse, 1);
  }
  return inverse;
}

/// Each channel against those up to `reach` channels away.
Signal whitened(Signal x, int reach, bool centred) {
  for (int c = 0; centred && c < x.channels; ++c) {
    const double level = mean(x, c);
    for (int64_t t = 0; t < x.samples; ++t) x(t, c) -= level;
  }
  Signal result(x.channels, x.samples);
  for (int c = 0; c < x.channels; ++c) {
    const int first = std::max(0, c - reach);
    const int count = std::min(x.channels, c + reach + 1) - first;
    const std::vector<double> weights = inverse_root(second_moments(x, first, count))[c - first];
    for (int64_t t = 0; t < x.samples; ++t) {
      for (int i = 0; i < count; ++i) result(t, c) += weights[i] * x(t, first + i);
    }
  }
  return result;
}

TEST_CASE("local whitening is ZCA on each neighbourhood" * doctest::test_suite("small")) {
  const Signal x = correlated(11, 301, 20);
  CHECK(max_error(through(R"({"op": "whiten", "radius_um": 40})"_js, x, on_a_line(11)),
                  whitened(x, 2, true)) < 1e-4);
}

TEST_CASE("global whitening is ZCA, centred or not") {
  const Signal x = correlated(19, 9001, 20);
  for (const bool centred : {true, false}) {
    CAPTURE(centred);
    CHECK(max_error(through({{"op", "whiten"}, {"radius_um", nullptr}, {"centred", centred}}, x),
                    whitened(x, 19, centred)) < 1e-4);
  }
}

TEST_CASE("384 channels on large offsets come out white") {
  const Signal white =
      run(raw(correlated(384, 2000, 10000)), R"([{"op": "whiten", "radius_um": null}, {"op": "save"}])"_js)
          .traces();
  const Matrix moments = second_moments(white, 300, 40);
  for (int i = 0; i < 40; ++i) {
    for (int j = 0; j < 40; ++j) CHECK(std::abs(moments[i][j] - (i == j ? 1 : 0)) < 2e-3);
  }
}

TEST_CASE("groups are whitened apart, and without groups or geometry each channel is") {
  const Signal x = correlated(8, 3000, 0);
  const Signal second = Signal::of(4, 3000, [&](int64_t t, int c) { return x(t, 4 + c); });
  const Signal grouped = through(R"({"op": "whiten"})"_js, x, {{"group_size", 4}});
  CHECK(max_error(Signal::of(4, 3000, [&](int64_t t, int c) { return grouped(t, 4 + c); }),
                  whitened(second, 4, true)) < 1e-4);
  CHECK(max_error(through(R"({"op": "whiten"})"_js, x), whitened(x, 0, true)) < 1e-4);
}

TEST_CASE("flat and repeated channels, and a mean reference, do not blow whitening up") {
  Signal x = correlated(12, 5000, 50);
  for (int64_t t = 0; t < x.samples; ++t) {
    x(t, 3) = 17;
    x(t, 8) = x(t, 7);
  }
  const Json whiten = R"({"op": "whiten", "radius_um": null})"_js;
  const Json save = R"({"op": "save"})"_js;
  for (const Json& chain :
       {Json{whiten, save}, Json{R"({"op": "reference", "method": "mean"})"_js, whiten, save}}) {
    const Matrix moments = second_moments(run(raw(x), chain).traces(), 0, 12);
    for (int c = 0; c < 12; ++c)
      CHECK(std::abs(moments[c][c] - (c == 3 ? 0 : c == 7 || c == 8 ? 0.5 : 1)) < 1e-3);
  }
}

}  // namespace
}  // namespace dspk::testing
