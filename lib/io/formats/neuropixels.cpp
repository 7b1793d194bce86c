#include "io/formats/neuropixels.h"

#include <string>

#include "base/text.h"

namespace dspk {

// From the maker's table of probe features.
std::optional<ProbeModel> probe_model(std::string_view part_number) {
  using enum Multiplexing;
  struct Row {
    std::string_view parts;
    ProbeModel model;
  };
  static constexpr auto kRows = std::to_array<Row>({
      {" np1000 np1001 np1010 np1011 np1012 np1013 np1014 ", {27, 11, 32, 20, 2, 480, 1, np1, 191}},
      {" prb_1_2_0480_2 prb_1_4_0480_1 prb_1_4_0480_1_c ", {27, 11, 32, 20, 2, 480, 1, np1, 191}},
      {" np1015 np1016 np1017 ", {27, 27, 32, 20, 2, 480, 1, np1, 191}},
      {" np1020 np1021 ", {27, 11, 87, 20, 2, 1248, 1, np1, 191}},
      {" np1022 ", {11, 11, 103, 20, 2, 1248, 1, np1, 191}},
      {" np1030 np1031 ", {27, 11, 87, 20, 2, 2208, 1, np1, 191}},
      {" np1032 np1033 ", {11, 11, 103, 20, 2, 2208, 1, np1, 191}},
      {" np1100 ", {14, 14, 6, 6, 8, 48, 1, np1, -1}},
      {" np1110 ", {15.5, 15.5, 6, 6, 8, 768, 1, np1, -1}},
      {" np1120 ", {6.75, 6.75, 4.5, 4.5, 2, 192, 1, np1, -1}},
      {" np1121 ", {6.25, 6.25, 0, 3, 1, 384, 1, np1, -1}},
      {" np1122 ", {12.5, 12.5, 3, 3, 16, 24, 1, np1, -1}},
      {" np1123 ", {10.25, 10.25, 4.5, 4.5, 12, 32, 1, np1, -1}},
      {" np1200 np1210 ", {56.5, 36.5, 32, 31, 2, 64, 1, np1200, -1}},
      {" np1300 ", {11, 11, 48, 20, 2, 480, 1, np1, 191}},
      {" np2000 prb2_1_2_0640_0 ", {27, 27, 32, 15, 2, 640, 1, np2, 127}},
      {" np2010 prb2_4_2_0640_0 ", {27, 27, 32, 15, 2, 640, 4, np2, 127}},
      {" np2003 np2004 np2005 np3010 np3011 ", {27, 27, 32, 15, 2, 640, 1, np2, -1}},
      {" np2006 ", {27, 11, 32, 15, 2, 640, 1, np2, -1}},
      {" np2013 np2014 np2020 np2021 np3020 np3021 np3022 ", {27, 27, 32, 15, 2, 640, 4, np2, -1}},
      {" np3000 ", {59, 59, 0, 15, 1, 128, 1, np1200, -1}},
  });
  for (const Row& row : kRows) {
    if (row.parts.find(' ' + folded(part_number) + ' ') != std::string_view::npos) return row.model;
  }
  return std::nullopt;
}

double sample_shift(Multiplexing multiplexing, int group, int groups, bool is_lf) {
  return static_cast<double>(group) / (groups + (multiplexing == Multiplexing::np2 || is_lf ? 0 : 1));
}

double sample_shift(Multiplexing multiplexing, int channel, bool is_lf) {
  static constexpr std::array<int, 128> kIrregular = {
      2, 4, 6, 8,  10, 0, 2,  4,  6, 8, 0,  0,  5,  6, 7,  2,  4,  3, 3, 9, 5,  10, 11, 7, 1, 1,
      1, 3, 3, 5,  7,  9, 11, 1,  3, 5, 7,  9,  11, 0, 4,  10, 2,  2, 8, 1, 0,  6,  11, 6, 4, 7,
      8, 2, 5, 10, 0,  9, 11, 10, 3, 9, 8,  1,  7,  6, 11, 5,  4,  1, 3, 2, 9,  4,  0,  5, 6, 10,
      7, 8, 8, 3,  2,  6, 0,  0,  4, 2, 10, 5,  7,  9, 11, 1,  3,  5, 7, 9, 11, 1,  1,  3, 3, 3,
      9, 5, 4, 11, 7,  1, 1,  10, 0, 9, 8,  11, 2,  2, 6,  8,  10, 0, 2, 4, 6,  8,  10, 0};
  const int groups = multiplexing == Multiplexing::np2 ? 16 : 12;
  const int group =
      multiplexing == Multiplexing::np1200 ? kIrregular[channel % kIrregular.size()] : channel / 2 % groups;
  return sample_shift(multiplexing, group, groups, is_lf);
}

}  // namespace dspk
