#include "io/recording.h"

#include <cmath>

#include "base/text.h"
#include "config/schema.h"
#include "io/raw.h"

namespace dspk {

Json input_schema() {
  std::vector<Key> keys = {{"path", type::text(), "The data file, or its sidecar."}};
  for (const Key& key : raw_keys()) keys.push_back(key);
  keys.push_back(
      {"start_s", type::number(0, 1e9), "Where to start. Spike times still count from the file's start."});
  keys.push_back(
      {"end_s", type::positive(1e9), "Where to end. With it, a cut-off file's whole frames are read."});
  return type::object(keys);
}

std::unique_ptr<Recording> open_recording(Json& input, const Place& place, Warnings& warnings) {
  return open_raw(input, place, warnings);
}

Range selected_samples(const RecordingInfo& info, const Settings& input, Warnings& warnings) {
  if (!info.samples) {
    throw Error(Blame::recording, "{}: no data file (.bin, .dat or .raw) of the same name lies beside it",
                info.path.string());
  }
  const int64_t samples = *info.samples;
  const double duration = static_cast<double>(samples) / info.sample_rate_hz;
  const double start_s = input.find<double>("start_s").value_or(0);
  const double end_s = input.find<double>("end_s").value_or(duration);
  if (input.has("end_s") && end_s <= start_s) input.wrong("end_s").fail("{} is not after start_s", end_s);

  const Range range{std::llround(start_s * info.sample_rate_hz), std::llround(end_s * info.sample_rate_hz)};
  if (range.begin >= samples) {
    input.unsuited("start_s").fail("{} is not before the recording's end at {:.6g} s", start_s, duration);
  }
  if (range.empty()) input.unsuited("end_s").fail("the stretch that ends at {} s holds no sample", end_s);
  if (range.end > samples) warnings.add("end_s is {}, but the recording ends at {:.6g} s", end_s, duration);
  return range.within({0, samples});
}

std::string recording_name(const RecordingInfo& info) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(info.path);
  return fmt::format("{}-{:.8}", path.stem().string(), digest(path.string()));
}

Json describe(const RecordingInfo& info) {
  Json result = {{"path", info.path.string()},
                 {"stream", nullptr},
                 {"format", info.format},
                 {"dtype", info.dtype.name},
                 {"layout", info.layout},
                 {"channels", info.columns.size()},
                 {"samples", info.samples ? Json(*info.samples) : Json()},
                 {"sample_rate_hz", info.sample_rate_hz}};
  bool has_geometry = false;
  for (const Column& column : info.columns) {
    const auto& position = column.site.position_um;
    has_geometry = has_geometry || position.has_value();
    result["gain_uv"].push_back(column.gain_uv);
    result["offset_uv"].push_back(column.offset_uv);
    result["positions_um"].push_back(position ? Json(*position) : Json());
    result["groups"].push_back(column.role == Role::signal ? column.site.group.value_or(0) : -1);
    result["sample_shifts"].push_back(column.sample_shift);
    result["roles"].push_back(column.role);
  }
  if (!has_geometry) result["positions_um"] = nullptr;
  return result;
}

}  // namespace dspk
