// NWB: each ElectricalSeries in an HDF5 file is a stream.
#include <cmath>
#include <map>

#include "io/formats/format.h"
#include "io/formats/hdf5_recording.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> series_in(const Hdf5Object& root) {
  std::vector<std::string> names;
  for (const std::string& path : root.descendants()) {
    const std::optional<Hdf5Object> object = root.find(path);
    if (object && object->text_attribute("neurodata_type") == "ElectricalSeries") names.push_back(path);
  }
  return names;
}

/// The median step over stretches long enough that rounding in the timestamps hardly matters.
double usual_step(const std::vector<double>& times) {
  const size_t stretch = std::clamp<size_t>(times.size() / 64, 1, 4096);
  std::vector<double> steps;
  for (size_t i = 0; i + stretch < times.size(); i += stretch)
    steps.push_back((times[i + stretch] - times[i]) / static_cast<double>(stretch));
  std::sort(steps.begin(), steps.end());
  return (steps[(steps.size() - 1) / 2] + steps[steps.size() / 2]) / 2;
}

/// Takes the rate from the regular steps between timestamps, unless it is `given`, and notes where they jump.
void add_timestamps(const Hdf5Object& timestamps, std::optional<double> given, RecordingInfo& info) {
  const Place& place = timestamps.place();
  const int64_t samples = info.samples.value_or(0);
  if (timestamps.shape() != std::vector{samples} || samples < 2)
    place.fail("must have a value for each of the {} samples, and at least 2", samples);
  constexpr int64_t kBatch = 1 << 20;
  double usual = 0;
  double regular_seconds = 0;
  int64_t regular_steps = 0;
  for (int64_t begin = 0; begin + 1 < samples; begin += kBatch) {
    const std::vector<double> times = timestamps.numbers({begin, std::min(begin + kBatch + 1, samples)});
    if (!std::all_of(times.begin(), times.end(), [](double t) { return std::abs(t) < 1e10; }))
      place.fail("are not all finite");
    if (begin == 0 && (usual = usual_step(times)) < 1e-7) place.fail("do not rise");
    // Times that were once float32 are coarser than a sample after a few minutes.
    const bool is_coarse =
        std::all_of(times.begin(), times.end(), [](double t) { return static_cast<float>(t) == t; });
    for (int64_t i = 1; i < std::ssize(times); ++i) {
      const double step = times[i] - times[i - 1];
      if (std::abs(step - usual) < std::max(usual / 2, is_coarse ? 2.4e-7 * std::abs(times[i]) : 0)) {
        regular_seconds += step;
        ++regular_steps;
      } else if (info.jumps.size() < kMaxJumps) {
        info.jumps.push_back({begin + i, std::llround(step / usual) - 1});
      }
    }
  }
  if (!given && samples - regular_steps > 100 + samples / 100)
    place.fail("are too uneven to give a rate; set input.sample_rate_hz");
  // The mean only refines the median, by taking out its rounding.
  const double mean = regular_seconds / static_cast<double>(regular_steps);
  info.sample_rate_hz = given.value_or(1 / (std::abs(mean / usual - 1) < 0.01 ? mean : usual));
}

void add_scales(const Hdf5Object& series, const Hdf5Object& data, std::vector<Column>& columns) {
  const std::optional<Hdf5Object> factors = series.find("channel_conversion");
  const std::vector<double> by_channel =
      factors ? factors->numbers() : std::vector<double>(columns.size(), 1);
  if (by_channel.size() != columns.size())
    series.place().fail("has {} channel_conversion for {} channels", by_channel.size(), columns.size());
  const double gain_uv = 1e6 * data.number_attribute("conversion").value_or(1);
  const double offset_uv = 1e6 * data.number_attribute("offset").value_or(0);
  for (size_t i = 0; i < columns.size(); ++i)
    columns[i] = {.gain_uv = gain_uv * by_channel[i], .offset_uv = offset_uv};
}

/// The rows of the electrodes table that a series' columns were recorded from.
class ElectrodeRows {
 public:
  ElectrodeRows(const Hdf5Object& region, Hdf5Object table)
      : table_(std::move(table)), rows_(region.numbers()) {}

  size_t size() const { return rows_.size(); }

  /// Empty if the table has no such column, or if any of these rows has no value in it.
  std::vector<double> numbers(const char* name) const {
    const std::optional<Hdf5Object> column = table_.find(name);
    std::vector<double> values = column ? picked(*column, column->numbers()) : std::vector<double>();
    if (!std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); }))
      values.clear();
    return values;
  }
  std::vector<std::string> group_names() const {
    if (const auto names = table_.find("group_name")) return picked(*names, names->texts());
    const auto groups = table_.find("group");
    return groups ? picked(*groups, groups->references()) : std::vector<std::string>();
  }

 private:
  template <class T>
  std::vector<T> picked(const Hdf5Object& column, const std::vector<T>& all) const {
    std::vector<T> values;
    for (const double row : rows_) {
      if (!(row >= 0 && row < static_cast<double>(all.size())))
        column.place().fail("has {} rows, but a series refers to row {}", all.size(), row);
      values.push_back(all[static_cast<size_t>(row)]);
    }
    return values;
  }

  Hdf5Object table_;
  std::vector<double> rows_;
};

void add_electrodes(const ElectrodeRows& rows, std::vector<Column>& columns) {
  std::vector<double> xs = rows.numbers("rel_x");
  std::vector<double> ys = rows.numbers("rel_y");
  // A probe may lie in another plane.
  const auto varies = [](const std::vector<double>& axis) {
    return std::adjacent_find(axis.begin(), axis.end(), std::not_equal_to()) != axis.end();
  };
  if (const std::vector<double> zs = rows.numbers("rel_z"); varies(zs) && !(varies(xs) && varies(ys)))
    (varies(ys) ? xs : ys) = zs;
  // These two are outside the schema; SpikeInterface and NeuroConv write them.
  const std::vector<double> offsets = rows.numbers("offset");
  const std::vector<double> shifts = rows.numbers("inter_sample_shift");
  const std::vector<std::string> names = rows.group_names();
  std::map<std::string, int> groups;
  for (const std::string& name : names) groups.try_emplace(name, groups.size());
  // Every file must name a group. One for many channels, with no geometry, does not say that they lie
  // together.
  constexpr size_t kLargestBundle = 8;
  const bool has_geometry = !xs.empty() && !ys.empty();
  const bool has_groups =
      !names.empty() && (has_geometry || groups.size() > 1 || columns.size() <= kLargestBundle);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (has_geometry) columns[i].site.position_um = {xs[i], ys[i]};
    if (has_groups) columns[i].site.group = groups[names[i]];
    if (!offsets.empty() && columns[i].offset_uv == 0) columns[i].offset_uv = 1e6 * offsets[i];
    if (!shifts.empty()) columns[i].sample_shift = shifts[i];
  }
}

std::unique_ptr<Recording> open(const Opening& opening) {
  const Hdf5Object root = Hdf5Object::open(opening.path);
  const std::vector<std::string> names = series_in(root);
  const std::string& name = names[chosen_stream(opening, names)];
  const Hdf5Object series = root.at(name);
  const Hdf5Object data = series.at("data");
  std::vector<int64_t> shape = data.shape();
  if (shape.size() == 1) shape.push_back(1);
  if (shape.size() != 2 || shape[0] <= 0 || shape[1] <= 0 || shape[1] > kMaxChannels) {
    data.place().fail("has the shape ({}); expected samples, and up to {} channels", fmt::join(shape, ", "),
                      kMaxChannels);
  }

  RecordingInfo info{.path = opening.path,
                     .stream = name,
                     .format = "nwb",
                     .samples = shape[0],
                     .columns = std::vector<Column>(shape[1]),
                     .origin = opening.path.string(),
                     .is_copy = !name.starts_with("acquisition/")};
  if (const std::optional<Hdf5Object> start = series.find("starting_time")) {
    info.sample_rate_hz = start->number_attribute("rate").value_or(0);
  } else {
    add_timestamps(series.at("timestamps"), opening.input.find<double>("sample_rate_hz"), info);
  }
  add_scales(series, data, info.columns);
  const Hdf5Object region = series.at("electrodes");
  const std::optional<Hdf5Object> table = region.referenced_by("table");
  const ElectrodeRows rows(region, table ? *table : root.at("general/extracellular_ephys/electrodes"));
  if (rows.size() != info.columns.size()) {
    series.place().fail("has {} electrodes, but data of shape ({}); time must be its first axis", rows.size(),
                        fmt::join(shape, ", "));
  }
  add_electrodes(rows, info.columns);

  return open_dataset(std::move(info), data, opening.threads);
}

bool claims(const fs::path& file) { return extension_of(file) == ".nwb"; }

}  // namespace

const Format& nwb_format() {
  static const Format format{
      .claims = claims, .leads = claims, .open = open, .streams = [](const fs::path& file) {
        return series_in(Hdf5Object::open(file));
      }};
  return format;
}

}  // namespace dspk
