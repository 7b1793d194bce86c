#include "dsp/excerpts.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace dspk {
namespace {

auto as_array(std::span<const float> values) {
  return Eigen::Map<const Eigen::ArrayXf>(values.data(), std::ssize(values));
}

/// Room for `count` more at the end of `values`.
auto appended(std::vector<float>& values, Eigen::Index count) {
  values.resize(values.size() + count);
  return Eigen::Map<Eigen::ArrayXf>(values.data() + values.size() - count, count);
}

}  // namespace

std::vector<std::span<const float>> Excerpts::stretches(int channel) const {
  std::vector<std::span<const float>> result;
  size_t begin = 0;
  for (const size_t end : ends) {
    result.push_back(std::span(channels[channel]).subspan(begin, end - begin));
    begin = end;
  }
  return result;
}

std::vector<float> Excerpts::changes(int channel, int lag) const {
  std::vector<float> result;
  result.reserve(channels[channel].size());
  for (const std::span<const float> stretch : stretches(channel)) {
    const Eigen::Index count = std::ssize(stretch) - lag;
    if (count > 0) appended(result, count) = as_array(stretch.last(count)) - as_array(stretch.first(count));
  }
  return result;
}

std::vector<float> Excerpts::centred(int channel) const {
  std::vector<float> result;
  result.reserve(channels[channel].size());
  for (const std::span<const float> stretch : stretches(channel))
    appended(result, std::ssize(stretch)) = as_array(stretch) - as_array(stretch).mean();
  return result;
}

int fast_lag(double rate_hz) { return static_cast<int>(std::clamp(std::round(rate_hz / 5000), 1.0, 64.0)); }

std::vector<float> block_levels(const std::vector<float>& values) {
  constexpr size_t kBlock = 48;  // Short enough to fall between the spikes of a busy channel.
  const auto per_magnitude = static_cast<float>(std::sqrt(std::numbers::pi / 2));
  std::vector<float> levels;
  for (size_t begin = 0; begin < values.size(); begin += kBlock) {
    const auto block = std::span(values).subspan(begin, std::min(kBlock, values.size() - begin));
    levels.push_back(per_magnitude * as_array(block).abs().mean());
  }
  return levels;
}

}  // namespace dspk
