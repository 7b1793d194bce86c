// Facts about Neuropixels probes, for the formats that only name the part.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace dspk {

/// The order in which a probe's converters visit its channels.
enum class Multiplexing {
  np1,     ///< In 12 groups, with a 13th slot for the LF band.
  np1200,  ///< The same, in an irregular order.
  np2,     ///< In 16 groups; there is no LF band.
};

struct ProbeModel {
  double even_x_um, odd_x_um;  ///< Of the first column, in even and in odd rows.
  double dx_um, dy_um;
  int columns, rows, shanks;
  Multiplexing multiplexing;
  int reference_channel;  ///< The channel whose site is no electrode, or -1.

  static constexpr double kShankPitchUm = 250;

  int electrodes_per_shank() const { return columns * rows; }
  std::array<double, 2> position_um(int shank, int column, int row) const {
    return {shank * kShankPitchUm + (row % 2 == 0 ? even_x_um : odd_x_um) + column * dx_um, row * dy_um};
  }
  /// Electrodes count along the rows of one shank after another.
  std::array<double, 2> position_um(int electrode) const {
    return position_um(electrode / electrodes_per_shank(), electrode % columns,
                       electrode % electrodes_per_shank() / columns);
  }
};

std::optional<ProbeModel> probe_model(std::string_view part_number);

/// How late a channel that is digitised in turn `group` of `groups` is sampled, in samples of its band.
double sample_shift(Multiplexing multiplexing, int group, int groups, bool is_lf);

/// The same for a hardware channel, in the usual order.
double sample_shift(Multiplexing multiplexing, int channel, bool is_lf);

}  // namespace dspk
