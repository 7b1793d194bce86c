// A .npy array as a recording. Its rate, gain and geometry come from the config or a sidecar.
#include <cstring>

#include "io/formats/flat.h"
#include "io/formats/format.h"
#include "io/formats/npy_header.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// For what the device does not unpack: big-endian numbers, and 64-bit ones, which become float32.
class Converted : public Recording {
 public:
  Converted(RecordingInfo info, std::unique_ptr<Recording> stored, NpyHeader header)
      : Recording(std::move(info)), stored_(std::move(stored)), header_(std::move(header)) {}

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    std::vector<std::byte> values(part.size() * stored_->info().frame_bytes());
    stored_->read(part, part, values);
    for (auto item = values.begin(); header_.is_big_endian && item != values.end();
         item += header_.item_bytes) {
      std::reverse(item, item + header_.item_bytes);
    }
    if (header_.item_bytes == 8) {
      header_.kind == 'f'   ? narrow<double>(values)
      : header_.kind == 'i' ? narrow<int64_t>(values)
                            : narrow<uint64_t>(values);
    }
    copy_samples(info().strips(), part, values, part, bytes, whole);
  }

 private:
  /// In place, to the front.
  template <class T>
  static void narrow(std::vector<std::byte>& values) {
    for (size_t i = 0; i < values.size() / sizeof(T); ++i) {
      T wide;
      std::memcpy(&wide, &values[i * sizeof(T)], sizeof(T));
      const auto value = static_cast<float>(wide);
      std::memcpy(&values[i * sizeof(float)], &value, sizeof(float));
    }
  }

  std::unique_ptr<Recording> stored_;
  NpyHeader header_;
};

/// 0 or 1. Nothing in the file says, so it takes the config's word, or an axis that is plainly the longer.
int time_axis(const NpyHeader& header, const Opening& opening) {
  const auto channels = opening.input.find<int64_t>("channels");
  const auto layout = opening.input.find<Layout>("layout");
  std::vector<int> axes;
  for (const int axis : {0, 1}) {
    const int64_t across = header.shape[1 - axis];
    const Layout implied =
        (axis == 0) != header.is_fortran_order ? Layout::time_major : Layout::channel_major;
    const bool is_plain =
        header.shape[axis] >= 4 * across || header.shape[axis] > kMaxChannels || across == 1;
    if (across <= kMaxChannels && channels.value_or(across) == across &&
        layout.value_or(implied) == implied && (channels || layout || is_plain)) {
      axes.push_back(axis);
    }
  }
  if (axes.size() != 1) {
    file_place(opening.path)
        .fail(
            "cannot tell which axis of its shape ({}) is time; give the size of the other, at most {}, "
            "as input.channels, and for a square array input.layout",
            fmt::join(header.shape, ", "), kMaxChannels);
  }
  return axes[0];
}

std::unique_ptr<Recording> open(const Opening& opening) {
  const Place place = file_place(opening.path);
  NpyHeader header = read_npy_header(opening.path);
  if (header.shape.size() == 1) header.shape.push_back(1);
  if (header.shape.size() != 2)
    place.fail("has {} axes; a recording has time and channels", header.shape.size());
  if (header.shape[0] == 0 || header.shape[1] == 0) place.fail("holds no samples");
  if (!opening.input.has("sample_rate_hz")) {
    place.fail(
        "a .npy file does not say its rate; give sample_rate_hz in the config's \"input\", in a sidecar "
        "{}.json, "
        "or with --set input.sample_rate_hz=...",
        opening.path.stem().string());
  }
  const int axis = time_axis(header, opening);
  RecordingInfo info{
      .path = opening.path,
      .format = "npy",
      .dtype = header.item_bytes == 8 ? kInt64 : dtype_named(header.dtype_name()),
      .layout = (axis == 0) != header.is_fortran_order ? Layout::time_major : Layout::channel_major,
      .sample_rate_hz = opening.input.get<double>("sample_rate_hz"),
      .samples = header.shape[axis],
      .columns = std::vector<Column>(header.shape[1 - axis])};
  const int64_t bytes = static_cast<int64_t>(fs::file_size(opening.path)) - header.bytes;
  if (bytes / info.frame_bytes() < header.shape[axis]) {
    place.fail("has {} bytes of samples, too few for its shape ({}); it was cut off", bytes,
               fmt::join(header.shape, ", "));
  }
  std::unique_ptr<Recording> stored = open_flat(info, header.bytes);
  if (header.item_bytes < 8 && !header.is_big_endian) return stored;
  info = stored->info();
  info.stored = header.dtype_name();
  if (header.item_bytes == 8) info.dtype = kFloat32;
  return std::make_unique<Converted>(info, std::move(stored), header);
}

bool claims(const fs::path& file) { return extension_of(file) == ".npy"; }

}  // namespace

const Format& npy_format() {
  static const Format format{.claims = claims, .leads = claims, .open = open, .has_sidecar = true};
  return format;
}

}  // namespace dspk
