#include "conclusion/conclude.h"

namespace dspk {
namespace {

struct Line {
  std::optional<int64_t> level;
  // For falling and for rising edges.
  std::array<int64_t, 2> counts{};
  std::array<Tape*, 2> texts{};
};

}  // namespace

void conclude_edges(ResultFolder& folder, Json& run) {
  const int64_t first_sample = run["pending"]["first_sample"];
  const bool writes_text = run["pending"]["edges_as_text"];
  const double rate_hz = run["input"]["sample_rate_hz"];
  Tape& edges = folder.add_tape("edges.npy", array_of(kInt64, {4}));
  TapeRows<int64_t> levels(folder.needed_tape(kLevelsTape));
  std::map<std::pair<int64_t, int64_t>, Line> lines;
  for (int64_t i = 0; i < levels.size(); ++i) {
    const std::span<const int64_t> row = levels[i];
    const auto [sample, column, bit, level] = std::tie(row[0], row[1], row[2], row[3]);
    Line& line = lines[{column, bit}];
    // A column's first level is where it starts; an event is a change, unless the stream starts with it.
    const bool is_start = !line.level && (column >= 0 || sample == first_sample);
    if (std::exchange(line.level, level) == level || is_start) continue;
    edges.append(std::as_bytes(row));
    ++line.counts.at(level);
    if (!writes_text) continue;
    Tape*& text = line.texts.at(level);
    if (text == nullptr) {
      text = &folder.add_tape(fmt::format("edges/{}{}_bit{}_{}.txt", column < 0 ? "input" : "column",
                                          std::abs(column), bit, level == 1 ? "rising" : "falling"),
                              {});
    }
    text->append(fmt::format("{:.6f}\n", static_cast<double>(sample) / rate_hz));
  }

  run["edges"] = Json::array();
  for (const auto& [name, line] : lines) {
    const auto [column, bit] = name;
    if (line.counts[0] + line.counts[1] == 0) continue;
    run["edges"].push_back(
        {{"column", column}, {"bit", bit}, {"rising", line.counts[1]}, {"falling", line.counts[0]}});
    if (column < 0) run["edges"].back()["input"] = run["input"]["digital_inputs"][-1 - column];
  }
}

}  // namespace dspk
