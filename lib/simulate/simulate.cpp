#include "simulate/simulate.h"

#include <cmath>
#include <numbers>
#include <random>

#include "base/range.h"
#include "base/site.h"
#include "base/stop.h"
#include "config/config.h"
#include "io/file.h"
#include "io/formats/neuropixels.h"
#include "io/npy.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr double kRateHz = 30000;
constexpr double kGainUv = 0.195;
constexpr int64_t kBefore = 30;  // Samples of a spike before and after its trough.
constexpr int64_t kAfter = 90;
constexpr int kReach = 12;  // Channels, to either side.

std::array<double, 2> position_um(int channel) {
  return {32.0 * (channel % 2), 20.0 * std::floor(channel / 2.0)};
}

double sample_shift(int channel) { return sample_shift(Multiplexing::np1, channel, false); }

struct Neuron {
  int channel;
  double peak_uv;
  double width_ms;
  double rate_hz;

  double voltage_uv(int on_channel, double samples_after_trough) const {
    const double ms = samples_after_trough * 1000 / kRateHz;
    const double shape =
        -std::exp(-0.5 * std::pow(ms / width_ms, 2)) + 0.3 * std::exp(-0.5 * std::pow((ms - 0.6) / 0.3, 2));
    const auto [x, y] = position_um(on_channel);
    const auto [own_x, own_y] = position_um(channel);
    return peak_uv * shape * std::exp(-distance_um({{{x, y}}}, {{{own_x, own_y}}}).value() / 28);
  }
};

struct Firing {
  int64_t sample;
  Neuron neuron;
};

std::vector<Firing> firings(int channels, int64_t samples, std::mt19937& random) {
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  std::vector<Firing> all;
  for (int channel = 0; channel < channels; channel += 3) {
    const Neuron neuron{channel, uniform(70, 220), uniform(0.08, 0.15), uniform(2, 15)};
    std::exponential_distribution gap(neuron.rate_hz / kRateHz);
    // A neuron rests for the length of its spike.
    for (int64_t t = kBefore + std::llround(gap(random)); t + kAfter < samples;
         t += kAfter + std::llround(gap(random))) {
      all.push_back({t, neuron});
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Firing& a, const Firing& b) { return a.sample < b.sample; });
  return all;
}

void write_signal(const File& file, int channels, int64_t samples, const std::vector<Firing>& spikes,
                  std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::vector<double> offsets(channels);
  for (double& offset : offsets) offset = 100 * normal(random);

  constexpr int64_t kBlock = 4096;
  auto oldest = spikes.begin();
  for (int64_t begin = 0; begin < samples; begin += kBlock) {
    throw_if_stopped();
    const Range block = Range{begin, begin + kBlock}.within({0, samples});
    std::vector<double> signal;
    for (int64_t t = block.begin; t < block.end; ++t) {
      const double common =
          80 * std::sin(2 * std::numbers::pi * 7 * static_cast<double>(t) / kRateHz) + 3 * normal(random);
      for (const double offset : offsets) signal.push_back(offset + common + 10 * normal(random));
    }
    while (oldest != spikes.end() && oldest->sample + kAfter <= block.begin) ++oldest;
    for (auto spike = oldest; spike != spikes.end() && spike->sample - kBefore < block.end; ++spike) {
      const Range times = block.within({spike->sample - kBefore, spike->sample + kAfter});
      const int centre = spike->neuron.channel;
      for (int64_t t = times.begin; t < times.end; ++t) {
        for (int c = std::max(0, centre - kReach); c < std::min(channels, centre + kReach + 1); ++c) {
          signal[(t - begin) * channels + c] +=
              spike->neuron.voltage_uv(c, static_cast<double>(t - spike->sample) + sample_shift(c));
        }
      }
    }
    std::vector<int16_t> counts(signal.size());
    std::transform(signal.begin(), signal.end(), counts.begin(),
                   [](double uv) { return std::lround(uv / kGainUv); });
    file.write(std::as_bytes(std::span(counts)), begin * channels * int64_t{sizeof(int16_t)});
  }
}

Json sidecar(int channels) {
  Json keys = {{"dtype", "int16"}, {"channels", channels}, {"sample_rate_hz", kRateHz}, {"gain_uv", kGainUv}};
  for (int c = 0; c < channels; ++c) {
    keys["positions_um"].push_back(position_um(c));
    keys["sample_shifts"].push_back(sample_shift(c));
  }
  return keys;
}

Json config(int channels) {
  const std::string preset = channels >= 32 ? "probe" : "tetrodes";  // The second has no common reference.
  return {{"input", {{"path", "rec.bin"}}},
          {"chain", parse_json(preset_text(preset), {preset})["chain"]},
          {"output", {{"dir", "rec.dspk"}}}};
}

int64_t write_files(const fs::path& folder, const Simulation& simulation) {
  std::mt19937 random(simulation.seed);
  const int64_t samples = std::llround(simulation.seconds * kRateHz);
  const std::vector<Firing> spikes = firings(simulation.channels, samples, random);
  write_signal(File::create(folder / "rec.bin"), simulation.channels, samples, spikes, random);

  std::vector<int64_t> times;
  std::vector<int32_t> channels;
  for (const Firing& spike : spikes) {
    times.push_back(spike.sample);
    channels.push_back(spike.neuron.channel);
  }
  File::create(folder / "true_times.npy").write(npy_bytes({kInt64}, times));
  File::create(folder / "true_channels.npy").write(npy_bytes({kInt32}, channels));
  File::create(folder / "rec.json").write(json_text(sidecar(simulation.channels)));
  File::create(folder / "config.json").write(json_text(config(simulation.channels)));
  return std::ssize(spikes);
}

}  // namespace

int64_t simulate(const fs::path& folder, const Simulation& simulation) {
  const auto names = {"rec.bin", "rec.json", "config.json", "true_times.npy", "true_channels.npy"};
  for (const char* name : names) {
    if (fs::exists(folder / name))
      file_place(folder / name).fail("exists, and simulate never replaces a file; choose another folder");
  }
  fs::create_directories(folder);
  try {
    return write_files(folder, simulation);
  } catch (...) {
    std::error_code ignored;
    for (const char* name : names) fs::remove(folder / name, ignored);
    throw;
  }
}

}  // namespace dspk
