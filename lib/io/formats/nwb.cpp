// NWB: each ElectricalSeries in an HDF5 file is a stream.
#include <cmath>
#include <map>

#include "io/formats/blocks.h"
#include "io/formats/flat.h"
#include "io/formats/format.h"
#include "io/formats/hdf5.h"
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

/// Takes the rate from the usual step between timestamps, and notes where they jump.
void add_timestamps(const Hdf5Object& timestamps, int64_t samples, RecordingInfo& info) {
  const std::vector<int64_t> shape = timestamps.shape();
  if (shape.size() != 1 || shape[0] != samples || samples < 2)
    timestamps.place().fail("must have a value for each of the {} samples, and at least 2", samples);
  constexpr int64_t kBatch = 1 << 20;
  double usual = 0;
  double regular_seconds = 0;
  int64_t regular_steps = 0;
  for (int64_t begin = 0; begin + 1 < samples; begin += kBatch) {
    std::vector<double> steps = timestamps.numbers({begin, std::min(begin + kBatch + 1, samples)});
    for (size_t i = 0; i + 1 < steps.size(); ++i) steps[i] = steps[i + 1] - steps[i];
    steps.pop_back();
    if (!std::all_of(steps.begin(), steps.end(), [](double step) { return std::abs(step) < 1e9; }))
      timestamps.place().fail("are not all finite");
    if (begin == 0) {
      std::vector<double> sorted = steps;
      std::nth_element(sorted.begin(), sorted.begin() + std::ssize(sorted) / 2, sorted.end());
      usual = sorted[sorted.size() / 2];
      if (usual < 1e-7) timestamps.place().fail("do not rise");
    }
    for (int64_t i = 0; i < std::ssize(steps); ++i) {
      const int64_t missing = std::llround(steps[i] / usual) - 1;
      if (missing != 0 && info.jumps.size() < kMaxJumps) info.jumps.push_back({begin + i + 1, missing});
      regular_seconds += missing == 0 ? steps[i] : 0;
      regular_steps += missing == 0 ? 1 : 0;
    }
  }
  // The mean is free of the rounding in any one step.
  info.sample_rate_hz = static_cast<double>(regular_steps) / regular_seconds;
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
  std::vector<std::string> texts(const char* name) const {
    const std::optional<Hdf5Object> column = table_.find(name);
    return column ? picked(*column, column->texts()) : std::vector<std::string>();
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
  const std::vector<double> xs = rows.numbers("rel_x");
  const std::vector<double> ys = rows.numbers("rel_y");
  // These two are outside the schema; SpikeInterface and NeuroConv write them.
  const std::vector<double> offsets = rows.numbers("offset");
  const std::vector<double> shifts = rows.numbers("inter_sample_shift");
  const std::vector<std::string> names = rows.texts("group_name");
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

/// Reads whole rows of chunks at a time, so that each chunk is inflated once.
std::unique_ptr<Recording> open_through_library(RecordingInfo info, const Hdf5Object& data, hid_t type) {
  constexpr int64_t kLeastBytes = 4 << 20;
  constexpr int64_t kMostBytes = 256 << 20;
  constexpr int64_t kMostBlocks = 10'000'000;
  const int64_t rows = std::min(round_up(ceil_div(kLeastBytes, info.frame_bytes()), data.chunk_rows()),
                                kMostBytes / info.frame_bytes());
  const int64_t samples = info.samples.value_or(0);
  if (samples / rows > kMostBlocks) data.place().fail("is larger than the limit of 40 TiB");
  std::vector<int64_t> bounds;
  for (int64_t begin = 0; begin < samples; begin += rows) bounds.push_back(begin);
  bounds.push_back(samples);
  info.data_files = {info.path};
  return std::make_unique<BlockRecording>(std::move(info), bounds, 1,
                                          [=](size_t block, std::span<std::byte> bytes) {
                                            data.read_rows({bounds[block], bounds[block + 1]}, type, bytes);
                                          });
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
    add_timestamps(series.at("timestamps"), shape[0], info);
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

  const std::map<std::string, hid_t> unpackable = {
      {"int8", H5T_NATIVE_INT8},     {"uint8", H5T_NATIVE_UINT8}, {"int16", H5T_NATIVE_INT16},
      {"uint16", H5T_NATIVE_UINT16}, {"int32", H5T_NATIVE_INT32}, {"uint32", H5T_NATIVE_UINT32},
      {"float32", H5T_NATIVE_FLOAT}};
  const std::string stored = data.dtype_name();
  if (!unpackable.contains(stored)) {
    info.stored = stored;
    return open_through_library(std::move(info), data, H5T_NATIVE_FLOAT);
  }
  info.dtype = dtype_named(stored);
  if (const std::optional<int64_t> offset = data.plain_offset()) return open_flat(std::move(info), *offset);
  return open_through_library(std::move(info), data, unpackable.at(stored));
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
