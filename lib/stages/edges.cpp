// Edges are found on the host: lines are few, and their stored values pass through its memory anyway.
#include "stages/steps.h"
#include "stages/writer.h"

namespace dspk {
namespace {

/// A column of the file: digital lines, or one analog line.
struct Tapped {
  int column;
  std::optional<double> threshold_uv;
  double hysteresis_uv = 0;
  std::optional<uint32_t> last_word;
};

class Edges : public Writer {
 public:
  Edges(const Chain& chain, std::vector<Tapped> tapped, bool writes_text)
      : Writer(chain.stream(0)),
        recording_(chain.recording),
        reading_(chain.reading),
        warnings_(chain.warnings),
        tapped_(std::move(tapped)),
        writes_text_(writes_text) {}

  std::string summary() const override {
    return fmt::format("writes edges.npy, from {} columns and {} other inputs", tapped_.size(),
                       recording_.digital_inputs.size());
  }
  void open(ResultFolder& folder, int64_t /*samples*/) override {
    folder.claim("edges.npy");
    if (writes_text_) folder.check_can_be_folder("edges");
    tape_ = add_tape(folder, kLevelsTape, array_of(kInt64, {4}));
  }
  void describe(Json& run) const override { run["pending"]["edges_as_text"] = writes_text_; }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}

  void run(Device& /*device*/, const Work& work) override {
    const Range range = work.range.shifted(stream().clock.first);
    std::vector<std::pair<int, Level>> levels;
    for (size_t i = 0; i < tapped_.size(); ++i) {
      const Range chunk = reading_.tapped_range;
      const auto stored =
          std::span(reading_.tapped).subspan(i * chunk.size() + work.range.begin - chunk.begin, range.size());
      const uint32_t bits = tapped_[i].threshold_uv ? 1 : ~0U >> (32 - 8 * recording_.dtype.bytes);
      const std::vector<uint32_t> known = words(stored, work.range.begin == 0, tapped_[i]);
      const int64_t first = range.end - std::ssize(known);
      for (const Level level : levels_in(known, first, bits)) levels.emplace_back(tapped_[i].column, level);
    }
    for (int i = 0; i < std::ssize(recording_.digital_inputs); ++i) {
      for (const Level level : recording_.digital_inputs[i].levels(range, warnings_))
        levels.emplace_back(-1 - i, level);
    }
    std::stable_sort(levels.begin(), levels.end(),
                     [](const auto& a, const auto& b) { return a.second.sample < b.second.sample; });
    for (const auto& [column, level] : levels) add(column, level);
  }

 private:
  /// A value that is not a number, or within the hysteresis, leaves the lines as they were. There is no word
  /// before the first that tells.
  std::vector<uint32_t> words(std::span<const double> stored, bool is_start, Tapped& tapped) const {
    const Column& column = recording_.columns[tapped.column];
    std::vector<uint32_t> result;
    result.reserve(stored.size());
    for (const double value : stored) {
      if (tapped.threshold_uv) {
        const double above = value * column.gain_uv + column.offset_uv - *tapped.threshold_uv;
        const double slack = std::exchange(is_start, false) ? 0 : tapped.hysteresis_uv / 2;
        if (above >= slack || above < -slack) tapped.last_word = above >= slack ? 1 : 0;
      } else if (std::abs(value) < 0x1p32) {
        tapped.last_word = static_cast<uint32_t>(static_cast<int64_t>(value));
        if (value != std::trunc(value))
          warnings_.add("sync column {} has fractions, so its bits mean nothing; list it in edges.analog",
                        tapped.column);
      }
      if (tapped.last_word) result.push_back(*tapped.last_word);
    }
    return result;
  }

  void add(int column, Level level) {
    if (std::exchange(last_levels_[{column, level.bit}], level.is_high) == level.is_high) return;
    tape_->append_one(std::array<int64_t, 4>{level.sample, column, level.bit, level.is_high ? 1 : 0});
  }

  const RecordingInfo& recording_;
  const Reading& reading_;
  Warnings& warnings_;
  std::vector<Tapped> tapped_;
  bool writes_text_;
  Tape* tape_ = nullptr;
  std::map<std::pair<int, int>, std::optional<bool>> last_levels_;  ///< By column and bit.
};

void add(Settings& settings, Chain& chain) {
  const std::vector<Column>& columns = chain.recording.columns;
  std::map<int, Tapped> by_column;
  for (size_t i = 0; settings.has("analog") && i < settings["analog"].size(); ++i) {
    const Settings line = settings["analog"][i];
    const int column = line.get<int>("channel");
    if (column >= std::ssize(columns))
      line.unsuited("channel").fail("{} is out of range; the file's columns are 0 to {}", column,
                                    columns.size() - 1);
    if (!by_column
             .try_emplace(column,
                          Tapped{column, line.get<double>("threshold_uv"), line.get<double>("hysteresis_uv")})
             .second)
      line.wrong("channel").fail("{} is listed twice", column);
  }
  std::vector<Tapped> tapped;
  for (int c = 0; c < std::ssize(columns); ++c) {
    if (columns[c].role == Role::sync || columns[c].threshold_uv)
      by_column.try_emplace(c, Tapped{c, columns[c].threshold_uv});
    if (!by_column.contains(c)) continue;
    tapped.push_back(by_column.at(c));
    chain.reading.tapped_columns.push_back(c);
  }
  if (tapped.empty() && chain.recording.digital_inputs.empty())
    chain.warnings.note("step {} has no lines to read; input.sync_channels and edges.analog name some",
                        chain.step);
  chain.attach(std::make_unique<Edges>(chain, std::move(tapped), settings.get<bool>("text")), "", 0);
}

}  // namespace

Step edges_step() {
  const Json line =
      type::object({required("channel", type::integer(0, 1'000'000'000), "A column of the file."),
                    required("threshold_uv", type::number(-1e15, 1e15),
                             "The line is high from here up. 2.5 V is `2.5e6`."),
                    {"hysteresis_uv", type::number(0, 1e15),
                     "The width of a band around the threshold, within which the line stays as it was.", 0}});
  return {
      "edges",
      "Lists every change on the file's digital lines in `edges.npy`. Its place in the chain does not "
      "matter.",
      {{"analog", type::list(line, 0, kMaxChannels),
        "Analog lines to read too. SpikeGLX's analog sync line needs no entry."},
       {"text", type::boolean(), "Also writes each line's times in seconds, as TPrime reads them.", false}},
      add};
}

}  // namespace dspk
