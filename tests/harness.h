// Runs chains through the real pipeline, on the device that DSPK_TEST_DEVICE names (by default, as a run
// would).
#pragma once

#include <doctest/doctest.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <string>

#include "config/json.h"
#include "signals.h"

namespace dspk::testing {

inline constexpr double kRateHz = 30000;

struct TemporaryFolder {
  TemporaryFolder();
  ~TemporaryFolder();

  std::filesystem::path path;
};

/// A raw file, and the `input` that describes it.
struct RawFile {
  std::string bytes;
  Json input;
};

template <class T>
std::string stored_as(const std::vector<double>& values) {
  const std::vector<T> stored(values.begin(), values.end());
  return {reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(T)};
}

/// As time-major float32 at kRateHz, with `more` keys of `input`.
RawFile raw(const Signal& signal, const Json& more = Json::object());

/// Input keys for sites on a line, 20 µm apart.
Json on_a_line(int channels);

struct Result {
  Json run;
  std::map<std::string, std::string> files;  ///< All but run.json, the report and the fit.
  nlohmann::json lessons;

  template <class T>
  std::vector<T> values(const std::string& name) const {
    const std::string& bytes = files.at(name);
    const size_t header = name.ends_with(".npy") ? bytes.find('\n', 10) + 1 : 0;
    std::vector<T> result((bytes.size() - header) / sizeof(T));
    std::copy(bytes.begin() + static_cast<std::ptrdiff_t>(header), bytes.end(),
              reinterpret_cast<char*>(result.data()));
    return result;
  }

  /// From a time-major float32 `save`.
  Signal traces(const std::string& name = "traces") const;
  /// Each spike's sample and channel.
  std::vector<std::pair<int64_t, int>> spikes() const;
  bool warns_of(const std::string& words) const;
};

enum class Shaped { for_cpu, for_wide_cpu, for_gpu };

struct Way {
  Shaped shaped = Shaped::for_cpu;
  int64_t chunk = 0;  ///< Samples; 0 for the default.
  int parts = 1;
};

Result run(const RawFile& file, const Json& chain, Way way = {});

/// Runs with vector and scalar kernels, with awkward chunk sizes and in parts, and checks that all give the
/// same bytes.
Result run_every_way(const RawFile& file, const Json& chain);

/// What one step makes of `signal`, run every way.
Signal through(const Json& step, const Signal& signal, const Json& more_input = Json::object());

/// Shorter than building Json from braces.
inline Json operator""_js(const char* text, size_t size) { return Json::parse(std::string_view(text, size)); }

/// Before main returns, since a driver may be gone when static objects are destroyed.
void close_devices();

}  // namespace dspk::testing

template <>
struct doctest::StringMaker<std::vector<std::pair<int64_t, int>>> {
  static String convert(const std::vector<std::pair<int64_t, int>>& spikes) {
    return dspk::Json(spikes).dump().substr(0, 500).c_str();
  }
};
