#include "io/formats/openephys_events.h"

#include "config/schema.h"
#include "io/formats/npy_header.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// Reads its folder at the first call.
class Events {
 public:
  Events(fs::path folder, const RecordingInfo& info)
      : folder_(std::move(folder)), data_(info.path), jumps_(info.jumps) {}

  std::vector<Level> operator()(Range range, Warnings& warnings) {
    if (!std::exchange(is_read_, true)) read(warnings);
    const auto from = [&](int64_t sample) {
      return std::partition_point(levels_.begin(), levels_.end(),
                                  [&](Level level) { return level.sample < sample; });
    };
    return {from(range.begin), from(range.end)};
  }

 private:
  void read(Warnings& warnings) {
    constexpr int64_t kMaxEvents = 100'000'000;
    const auto numbers_path = sample_numbers_in(folder_);
    const auto newer = existing(folder_ / "states.npy");
    const auto states_path = newer ? newer : existing(folder_ / "channel_states.npy");
    if (!numbers_path || !states_path)
      return warnings.add("{} lacks its events' files, so its edges are unknown", folder_.string());
    const auto clock = sample_numbers_in(data_.parent_path());
    if (!clock) file_place(data_).fail("has no sample_numbers.npy beside it, so its events cannot be placed");

    const NpyIntegers<int64_t> number_file(*numbers_path);
    const NpyIntegers<int16_t> state_file(*states_path);
    const int64_t count = std::min(number_file.size(), state_file.size());
    if (count > kMaxEvents) file_place(folder_).fail("has more than the limit of {} events", kMaxEvents);
    if (number_file.size() != state_file.size())
      warnings.add("{} has {} times but {} states, as after a crash; the first {} are used", folder_.string(),
                   number_file.size(), state_file.size(), count);
    const int64_t first = NpyIntegers<int64_t>(*clock)[0];
    const std::vector<int64_t> numbers = number_file.first(count);
    const std::vector<int16_t> states = state_file.first(count);
    // A state is the line's number from 1, and negative for a falling edge.
    for (int64_t i = 0; i < count; ++i) {
      if (states[i] != 0 && numbers[i] >= first)
        levels_.push_back({file_sample(numbers[i] - first), std::abs(states[i]) - 1, states[i] > 0});
    }
    std::stable_sort(levels_.begin(), levels_.end(), [](Level a, Level b) { return a.sample < b.sample; });
  }

  /// An event in a stretch that the file lacks goes to the first sample after it.
  int64_t file_sample(int64_t elapsed) const {
    for (const Jump jump : jumps_) {
      if (elapsed < jump.sample) break;
      elapsed = std::max(jump.sample, elapsed - jump.missing);
    }
    return elapsed;
  }

  fs::path folder_;
  fs::path data_;
  std::vector<Jump> jumps_;
  bool is_read_ = false;
  std::vector<Level> levels_;
};

}  // namespace

// Before GUI 0.6, timestamps.npy held them.
std::optional<fs::path> sample_numbers_in(const fs::path& folder) {
  const auto numbers = existing(folder / "sample_numbers.npy");
  return numbers ? numbers : existing(folder / "timestamps.npy");
}

void add_events(const fs::path& path, const Json& structure, const std::vector<std::string>& streams,
                const std::optional<std::string>& stream_name, RecordingInfo& info) {
  static const Json entry = type::with_others({required("folder_name", type::text(), ""),
                                               {"type", type::any_text(), "", ""},
                                               {"stream_name", type::any_text()}});
  static const Json schema = type::with_others({{"events", type::list(entry, 0, 4096), "", Json::array()}});
  const Json listed = checked(structure, schema, file_place(path));
  for (const Json& events : listed["events"]) {
    std::string name = events["folder_name"];
    std::replace(name.begin(), name.end(), '\\', '/');
    name.erase(name.find_last_not_of('/') + 1);
    const std::string source = name.substr(0, name.find('/'));
    // A processor that only adds events, such as Network Events, names the stream whose clock it uses.
    const bool is_ours = std::count(streams.begin(), streams.end(), source) > 0
                             ? source == info.stream
                             : stream_name && events.value("stream_name", Json()) == *stream_name;
    if (is_ours && events["type"] == "int16")
      info.digital_inputs.push_back({name, Events(path.parent_path() / "events" / name, info)});
  }
}

}  // namespace dspk
