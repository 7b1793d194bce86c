// Draws figures as SVG.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dspk {

/// Safe within an element or a quoted attribute.
std::string escaped(std::string_view text);

/// Such as "1,234,567".
std::string count_text(double count);

struct Axis {
  double low = 0;
  double high = 1;
  std::string label;      ///< With its unit. An axis without one has no ticks either.
  bool is_whole = false;  ///< Whether ticks lie only on whole numbers.

  /// From 0 to a little above `most`.
  static Axis up_to(double most, std::string label) {
    return {0, most > 0 ? 1.08 * most : 1, std::move(label)};
  }
};

struct Coordinates {
  double x, y;
};

/// One pair of axes. Styles are classes of the page's style sheet, and all text is escaped here.
class Plot {
 public:
  /// The size in pixels includes the axes' labels.
  Plot(int width, int height, Axis x, Axis y, std::string_view title = "");

  /// It breaks at points that are not finite.
  void line(const std::vector<Coordinates>& points, std::string_view style);
  /// Compact, for very many.
  void dots(const std::vector<Coordinates>& points, std::string_view style);
  /// With a note that shows under the pointer.
  void marker(Coordinates point, std::string_view style, std::string_view note);
  void box(Coordinates corner, Coordinates opposite, std::string_view style);
  /// `right` and `down` are in pixels.
  void text(Coordinates point, std::string_view text, std::string_view style, int right = 0, int down = 0);

  std::string svg() const;

 private:
  Coordinates pixel(Coordinates point) const;
  void draw_axes();

  int width_;
  int height_;
  int left_;
  int top_;
  Axis x_, y_;
  std::string body_;
};

}  // namespace dspk
