#include "report/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace dspk {
namespace {

constexpr int kRight = 16;
constexpr int kBottom = 42;
constexpr int kFine =
    4;  // Paths count in quarters of a pixel, since whole numbers are short and quick to write.

/// At most `most` round numbers.
std::vector<double> ticks(const Axis& axis, int most) {
  if (axis.label.empty()) return {};
  const double least_step = std::max((axis.high - axis.low) / most, axis.is_whole ? 1.0 : 0.0);
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  const double ratio = least_step / decade;
  const double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  std::vector<double> values;
  for (int i = 0; i <= most; ++i) {
    const double value = (std::ceil(axis.low / step) + i) * step;
    if (value <= axis.high) values.push_back(value);
  }
  return values;
}

Axis with_extent(Axis axis) {
  if (!std::isfinite(axis.high - axis.low)) return {0, 1, axis.label};
  if (axis.high <= axis.low) return {axis.low - 1, axis.low + 1, axis.label, axis.is_whole};
  return axis;
}

int fine(double pixels) { return static_cast<int>(std::lround(std::clamp(pixels, -1e4, 1e4) * kFine)); }

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

std::string count_text(double count) {
  return fmt::format("{}", fmt::group_digits(static_cast<uint64_t>(std::llround(count))));
}

Plot::Plot(int width, int height, Axis x, Axis y, std::string_view title)
    : width_(width),
      height_(height),
      left_(y.label.empty() ? 14 : 62),
      top_(title.empty() ? 10 : 26),
      x_(with_extent(std::move(x))),
      y_(with_extent(std::move(y))) {
  draw_axes();
  if (!title.empty()) text({x_.low, y_.high}, title, "title", 0, -9);
}

void Plot::draw_axes() {
  box({x_.low, y_.low}, {x_.high, y_.high}, "frame");
  for (const double x : ticks(x_, std::max(4, width_ / 60))) {
    line({{x, y_.low}, {x, y_.high}}, "grid");
    text({x, y_.low}, fmt::format("{:.9g}", x), "middle", 0, 16);
  }
  for (const double y : ticks(y_, std::max(5, height_ / 50))) {
    line({{x_.low, y}, {x_.high, y}}, "grid");
    text({x_.low, y}, fmt::format("{:.7g}", y), "end", -5, 4);
  }
  text({(x_.low + x_.high) / 2, y_.low}, x_.label, "middle label", 0, 34);
  body_ +=
      fmt::format(R"svg(<text class="middle label" transform="translate(14 {}) rotate(-90)">{}</text>)svg",
                  (top_ + height_ - kBottom) / 2, escaped(y_.label));
}

Coordinates Plot::pixel(Coordinates point) const {
  return {left_ + (point.x - x_.low) / (x_.high - x_.low) * (width_ - left_ - kRight),
          top_ + (y_.high - point.y) / (y_.high - y_.low) * (height_ - top_ - kBottom)};
}

void Plot::line(const std::vector<Coordinates>& points, std::string_view style) {
  body_ += fmt::format(R"svg(<path class="{}" transform="scale({})" d=")svg", style, 1.0 / kFine);
  bool is_drawing = false;
  for (const Coordinates point : points) {
    const bool goes_on = std::exchange(is_drawing, std::isfinite(point.y));
    if (is_drawing)
      fmt::format_to(std::back_inserter(body_), "{}{} {}", goes_on ? ' ' : 'M', fine(pixel(point).x),
                     fine(pixel(point).y));
  }
  body_ += "\"/>";
}

void Plot::dots(const std::vector<Coordinates>& points, std::string_view style) {
  body_ += fmt::format(R"svg(<path class="dots {}" transform="scale({})" d=")svg", style, 1.0 / kFine);
  for (const Coordinates point : points) {
    if (point.y >= y_.low && point.y <= y_.high)
      fmt::format_to(std::back_inserter(body_), "M{} {}h0", fine(pixel(point).x), fine(pixel(point).y));
  }
  body_ += "\"/>";
}

void Plot::marker(Coordinates point, std::string_view style, std::string_view note) {
  const auto [x, y] = pixel(point);
  body_ += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3">)", style, x, y);
  body_ += note.empty() ? "</circle>" : fmt::format("<title>{}</title></circle>", escaped(note));
}

void Plot::box(Coordinates corner, Coordinates opposite, std::string_view style) {
  const Coordinates a = pixel(corner);
  const Coordinates b = pixel(opposite);
  body_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", style,
                       std::min(a.x, b.x), std::min(a.y, b.y), std::abs(a.x - b.x), std::abs(a.y - b.y));
}

void Plot::text(Coordinates point, std::string_view text, std::string_view style, int right, int down) {
  const auto [x, y] = pixel(point);
  body_ += fmt::format(R"(<text class="{}" x="{:.0f}" y="{:.0f}">{}</text>)", style, x + right, y + down,
                       escaped(text));
}

std::string Plot::svg() const {
  return fmt::format("<svg viewBox=\"0 0 {0} {1}\" width=\"{0}\" role=\"img\">{2}</svg>\n", width_, height_,
                     body_);
}

}  // namespace dspk
