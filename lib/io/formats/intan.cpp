// Intan RHD, as a single file, as a file for each type of signal, or as a file for each channel.
#include <chrono>
#include <regex>

#include "base/text.h"
#include "io/file.h"
#include "io/formats/flat.h"
#include "io/formats/format.h"
#include "io/formats/intan_digital.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr double kGainUv = 0.195;
constexpr double kAuxGainUv = 37.4;

class SingleFile : public Recording {
 public:
  SingleFile(RecordingInfo described, IntanHeader header, File file)
      : Recording(std::move(described)), header_(std::move(header)), file_(std::move(file)) {}

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    // A few blocks at a time, which stay in the cache while they are taken apart.
    const int64_t samples = header_.block_samples;
    const int64_t batch = ceil_div(256 << 10, header_.block_bytes);
    const int64_t end = ceil_div(part.end, samples);
    std::vector<std::byte> blocks(batch * header_.block_bytes);
    for (int64_t first = part.begin / samples; first < end; first += batch) {
      const int64_t count = std::min(batch, end - first);
      file_.read(std::span(blocks).first(count * header_.block_bytes),
                 header_.bytes + first * header_.block_bytes);
      for (int64_t i = 0; i < count; ++i) {
        const Range block{(first + i) * samples, (first + i + 1) * samples};
        const auto amplifiers =
            std::span(blocks).subspan(i * header_.block_bytes + samples * sizeof(int32_t));
        copy_samples(info().strips(), part.within(block), amplifiers, block, bytes, whole);
      }
    }
  }

 private:
  IntanHeader header_;
  File file_;
};

class FilePerChannel : public Recording {
 public:
  explicit FilePerChannel(RecordingInfo described) : Recording(std::move(described)) {
    for (const fs::path& path : info().data_files) files_.push_back(File::open(path));
  }

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    const Strips strips = info().strips();
    for (int64_t i = 0; i < strips.count; ++i) {
      files_[i].read(bytes.subspan(strips.offset(i, part.begin - whole.begin, whole.size()),
                                   part.size() * strips.sample_bytes),
                     part.begin * strips.sample_bytes);
    }
  }

 private:
  std::vector<File> files_;
};

/// Timestamps are 32 bits, which wrap after 20 hours at 30 kHz. offset_of(i) is that of sample i's in `file`.
std::vector<Jump> jumps_in(const File& file, int64_t samples,
                           const std::function<int64_t(int64_t)>& offset_of) {
  if (samples == 0) return {};
  const int64_t first = file.value_at<int32_t>(offset_of(0));
  return find_jumps(samples, [&](int64_t i) {
    return i + static_cast<int32_t>(file.value_at<int32_t>(offset_of(i)) - first - i);
  });
}

/// The files, or folders, of one session differ only in the _YYMMDD_HHMMSS that ends their names.
SeriesPlace place_of(const fs::path& path, int32_t first_timestamp) {
  static const std::regex dated(R"((.*)_(\d\d)(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d))");
  const std::string name = path.filename().string();
  std::smatch parts;
  if (!std::regex_match(name, parts, dated)) return {path.string(), 0, first_timestamp, true};
  const auto number = [&](int i) { return std::stoi(parts[i]); };
  const std::chrono::sys_days day = std::chrono::year(2000 + number(2)) / number(3) / number(4);
  const double seconds = 86400.0 * static_cast<double>(day.time_since_epoch().count()) + 3600 * number(5) +
                         60 * number(6) + number(7);
  return {(path.parent_path() / parts[1].str()).string(), 0, first_timestamp, true, seconds};
}

std::unique_ptr<Recording> open_single_file(RecordingInfo info, const IntanHeader& header,
                                            Warnings& warnings) {
  const int64_t samples =
      header.block_samples * whole_units(info.path, header.bytes, header.block_bytes, warnings);
  File file = File::open(info.path);
  info.dtype = dtype_named("uint16");
  info.layout = Layout::channel_major;
  info.samples = samples;
  info.data_files = {info.path};
  for (Column& column : info.columns) column.offset_uv = -32768 * kGainUv;
  info.jumps = jumps_in(file, samples, [&](int64_t i) {
    return header.bytes + i / header.block_samples * header.block_bytes + i % header.block_samples * 4;
  });
  info.place = place_of(fs::canonical(info.path).replace_extension(), file.value_at<int32_t>(header.bytes));
  return std::make_unique<SingleFile>(std::move(info), header, std::move(file));
}

/// RHX can put the aux inputs at the end of each row, and only the files' sizes show it.
void add_aux_columns(RecordingInfo& info, int aux_inputs, std::optional<int64_t> timestamps) {
  if (aux_inputs == 0 || existing(info.path.parent_path() / "auxiliary.dat")) return;
  if (!timestamps)
    file_place(info.path).fail("without time.dat, it is not known whether its rows end in aux inputs");
  const double columns = static_cast<double>(fs::file_size(info.path)) / 2 /
                         static_cast<double>(std::max<int64_t>(*timestamps, 1));
  if (columns > static_cast<double>(info.columns.size()) + aux_inputs / 2.0) {
    info.columns.insert(info.columns.end(), aux_inputs, {Role::aux, kAuxGainUv, 32768 * kAuxGainUv});
  }
}

void add_channel_files(RecordingInfo& info, const IntanHeader& header, Warnings& warnings) {
  Range lengths{INT64_MAX, 0};
  for (const std::string& name : header.amplifiers) {
    const std::string file = "amp-" + name + ".dat";
    const std::optional<fs::path> path = existing(info.path.parent_path() / file);
    if (!path) file_place(info.path).fail("lists channel {:.20}, but {:.30} is not beside it", name, file);
    info.data_files.push_back(*path);
    const int64_t samples = whole_units(*path, 0, sizeof(int16_t), warnings);
    lengths = {std::min(lengths.begin, samples), std::max(lengths.end, samples)};
  }
  if (!lengths.empty()) {
    warnings.add(
        "{}: the channels' files have from {} to {} samples, as after a crash; the shortest length is used",
        info.path.string(), lengths.begin, lengths.end);
  }
  info.layout = Layout::channel_major;
  info.samples = lengths.begin;
}

std::unique_ptr<Recording> open(const Opening& opening) {
  const fs::path folder = opening.path.parent_path();
  const fs::path path = extension_of(opening.path) == ".dat"
                            ? existing(folder / "info.rhd").value_or(opening.path)
                            : opening.path;
  const IntanHeader header = read_intan_header(path);
  RecordingInfo info{.path = path,
                     .stream = "amplifier",
                     .format = "intan",
                     .dtype = kInt16,
                     .sample_rate_hz = header.sample_rate_hz,
                     .columns = std::vector<Column>(header.amplifiers.size(), {.gain_uv = kGainUv}),
                     .digital_inputs = intan_digital_inputs(path, header),
                     .metadata_files = {path}};
  if (static_cast<int64_t>(fs::file_size(path)) > header.bytes)
    return open_single_file(std::move(info), header, opening.warnings);

  const std::optional<fs::path> times = existing(folder / "time.dat");
  const auto timestamps =
      times ? std::optional<int64_t>(fs::file_size(*times) / sizeof(int32_t)) : std::nullopt;
  if (const std::optional<fs::path> data = existing(folder / "amplifier.dat")) {
    info.path = *data;
    add_aux_columns(info, header.aux_inputs, timestamps);
    info.samples = whole_units(*data, 0, info.frame_bytes(), opening.warnings);
  } else if (times || existing(folder / ("amp-" + header.amplifiers[0] + ".dat"))) {
    add_channel_files(info, header, opening.warnings);
  }
  if (times && timestamps && info.samples) {
    if (*timestamps != *info.samples) {
      opening.warnings.add("{} has {} samples, but time.dat has {}", info.path.string(), *info.samples,
                           *timestamps);
    }
    const File file = File::open(*times);
    if (*timestamps > 0)
      info.place = place_of(fs::canonical(*times).parent_path(), file.value_at<int32_t>(0));
    info.jumps = jumps_in(file, std::min(*timestamps, *info.samples), [](int64_t i) { return 4 * i; });
  }
  if (info.data_files.empty()) return open_flat(std::move(info), 0);
  return std::make_unique<FilePerChannel>(std::move(info));
}

bool is_header(const fs::path& file) { return extension_of(file) == ".rhd" || extension_of(file) == ".rhs"; }

bool claims(const fs::path& file) {
  return is_header(file) ||
         (folded(file.filename().string()) == "amplifier.dat" && existing(file.parent_path() / "info.rhd"));
}

}  // namespace

const Format& intan_format() {
  static const Format format{
      .claims = claims, .leads = is_header, .open = open, .owns_folder = [](const fs::path& file) {
        return folded(file.stem().string()) == "info";
      }};
  return format;
}

}  // namespace dspk
