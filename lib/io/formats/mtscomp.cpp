// mtscomp: a .cbin of zlib chunks that hold differences, and a .ch in JSON that lists them.
#include "io/formats/mtscomp.h"

#include "config/schema.h"
#include "io/file.h"
#include "io/formats/blocks.h"
#include "io/formats/inflate.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

struct Chunks {
  std::vector<int64_t> bounds;
  std::vector<int64_t> offsets;
  bool has_time_differences;
  bool has_channel_differences;
};

/// Running sums along one axis of [outer][length][inner]. Integers wrap, as their differences did.
template <class T>
void sum_up(T* values, int64_t outer, int64_t length, int64_t inner) {
  using Wrapping =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  for (auto* row = reinterpret_cast<Wrapping*>(values); outer-- > 0; row += length * inner) {
    if (inner == 1) {
      Wrapping sum = 0;  // In a register, where the general loop would wait for each store.
      for (int64_t i = 0; i < length; ++i) row[i] = sum += row[i];
    } else {
      for (int64_t i = inner; i < length * inner; ++i) row[i] += row[i - inner];
    }
  }
}

void decode(const File& file, const RecordingInfo& info, const Chunks& chunks, size_t chunk,
            std::span<std::byte> bytes) {
  const size_t size = chunks.offsets[chunk + 1] - chunks.offsets[chunk];
  const std::unique_ptr<std::byte[]> packed(new std::byte[size]);
  file.read({packed.get(), size}, chunks.offsets[chunk]);
  if (!inflate({packed.get(), size}, bytes)) {
    file_place(info.path).fail("chunk {} (samples {} to {}) is corrupt, or is not what the .ch describes",
                               chunk, chunks.bounds[chunk], chunks.bounds[chunk + 1] - 1);
  }
  const int64_t samples = chunks.bounds[chunk + 1] - chunks.bounds[chunk];
  const int64_t channels = std::ssize(info.columns);
  const bool is_time_major = info.layout == Layout::time_major;
  with_type(info.dtype, [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(bytes.data());
    if (chunks.has_channel_differences)
      sum_up(values, is_time_major ? samples : 1, channels, is_time_major ? 1 : samples);
    if (chunks.has_time_differences)
      sum_up(values, is_time_major ? 1 : channels, samples, is_time_major ? channels : 1);
  });
}

Json read_header(const Place& place) {
  const Json counts = type::list(type::integer(0, int64_t{1} << 50), 2, 10'000'000);
  return checked(read_json(place),
                 type::with_others({required("algorithm", type::choice({"zlib"}), ""),
                                    required("dtype", dtype_schema(), ""),
                                    required("n_channels", type::integer(1, kMaxChannels), ""),
                                    required("sample_rate", type::number(kMinRateHz, kMaxRateHz), ""),
                                    required("chunk_bounds", counts, ""),
                                    required("chunk_offsets", counts, ""),
                                    required("do_time_diff", type::boolean(), ""),
                                    required("do_spatial_diff", type::boolean(), ""),
                                    {"chunk_order", type::choice({"f", "c"}), "", "f"}}),
                 place);
}

void check_chunks(const Chunks& chunks, int64_t frame_bytes, const Place& place) {
  if (chunks.bounds.size() != chunks.offsets.size() || chunks.bounds[0] != 0) {
    place.fail("chunk_bounds must start at 0, and be as long as chunk_offsets");
  }
  for (size_t i = 1; i < chunks.bounds.size(); ++i) {
    const int64_t samples = chunks.bounds[i] - chunks.bounds[i - 1];
    const int64_t bytes = chunks.offsets[i] - chunks.offsets[i - 1];
    if (samples <= 0 || bytes <= 0)
      place.fail("chunk_bounds and chunk_offsets must rise, but do not at chunk {}", i - 1);
    if (samples > BlockRecording::kMaxBlockBytes / frame_bytes ||
        bytes > 2 * BlockRecording::kMaxBlockBytes) {
      place.fail("chunk {} is larger than the limit of 1 GiB", i - 1);
    }
  }
}

bool claims(const fs::path& file) { return extension_of(file) == ".cbin" || extension_of(file) == ".ch"; }

}  // namespace

std::unique_ptr<Recording> open_mtscomp(const Opening& opening,
                                        const std::optional<RecordingInfo>& described) {
  const std::optional<fs::path> header_path = sibling(opening.path, {".ch"});
  if (!header_path) file_place(opening.path).fail("a .cbin needs the .ch of the same name beside it");
  const Place place = file_place(*header_path);
  Json header = read_header(place);

  RecordingInfo info =
      described.value_or(RecordingInfo{.sample_rate_hz = header["sample_rate"],
                                       .columns = std::vector<Column>(header["n_channels"].get<size_t>())});
  const Dtype dtype = dtype_named(header["dtype"].get<std::string>());
  if (described && (header["n_channels"] != info.columns.size() || dtype.name != info.dtype.name)) {
    place.fail("has {} channels of {}, but the .meta beside it has {} of {}", header["n_channels"].get<int>(),
               dtype.name, info.columns.size(), info.dtype.name);
  }
  const std::optional<fs::path> data = sibling(opening.path, {".cbin"});
  info.path = data.value_or(*header_path);
  info.format = "mtscomp";
  info.dtype = dtype;
  info.layout = header["chunk_order"] == "c" ? Layout::time_major : Layout::channel_major;
  info.metadata_files.push_back(*header_path);
  const Chunks chunks{header["chunk_bounds"], header["chunk_offsets"], header["do_time_diff"],
                      header["do_spatial_diff"]};
  check_chunks(chunks, info.frame_bytes(), place);
  if (!data) return std::make_unique<BlockRecording>(std::move(info), std::vector<int64_t>(), 1, nullptr);

  if (static_cast<int64_t>(fs::file_size(*data)) != chunks.offsets.back()) {
    file_place(*data).fail("has {} bytes, but its .ch says {}; was it copied whole?", fs::file_size(*data),
                           chunks.offsets.back());
  }
  if (!described && !opening.input.has("gain_uv")) {
    opening.warnings.add(
        "{} has no .meta beside it, so its gain is unknown and results are in counts; set input.gain_uv",
        data->string());
  }
  info.samples = chunks.bounds.back();
  info.data_files = {*data};
  const auto file = std::make_shared<File>(File::open(*data));
  return std::make_unique<BlockRecording>(
      info, chunks.bounds, opening.threads,
      [=](size_t chunk, std::span<std::byte> bytes) { decode(*file, info, chunks, chunk, bytes); });
}

const Format& mtscomp_format() {
  static const Format format{
      .claims = claims,
      .leads = [](const fs::path& file) { return extension_of(file) == ".cbin" && !sibling(file, {".bin"}); },
      .open = [](const Opening& opening) { return open_mtscomp(opening, std::nullopt); },
      .has_sidecar = true};
  return format;
}

}  // namespace dspk
