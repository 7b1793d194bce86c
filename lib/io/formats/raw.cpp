// Raw binary files, described by the config, by a sidecar, or by both.
#include "io/formats/flat.h"
#include "io/formats/format.h"
#include "io/formats/pipe.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

int64_t count_frames(const RecordingInfo& info, int64_t header_bytes, bool may_be_cut_off,
                     Warnings& warnings) {
  const Place place = file_place(info.path);
  const auto file_bytes = static_cast<int64_t>(fs::file_size(info.path));
  if (file_bytes == 0) place.fail("the file is empty");
  const int64_t bytes = file_bytes - header_bytes;
  if (bytes <= 0)
    place.fail("the file has {} bytes, which leaves none after header_bytes of {}", file_bytes, header_bytes);

  const int64_t frames = bytes / info.frame_bytes();
  const int64_t rest = bytes % info.frame_bytes();
  if (rest == 0) return frames;
  if (may_be_cut_off && has_whole_frames(info, bytes)) {
    warnings.add("the last {} bytes of {} are not a whole frame, and are not read", rest, place.file);
    return frames;
  }
  fail_on_broken_frame(place, info, bytes, header_bytes > 0);
}

std::unique_ptr<Recording> open(const Opening& opening) {
  Settings& input = opening.input;
  const Place place = file_place(opening.path);
  std::vector<std::string> missing;
  for (const char* key : {"dtype", "channels", "sample_rate_hz"}) {
    if (!input.has(key)) missing.emplace_back(key);
  }
  if (!missing.empty() && opening.path == kStandardStream)
    throw Error(Blame::config,
                "nothing gives the {} of standard input; describe it in the config's \"input\", or with "
                "--set input.{}=...",
                fmt::join(missing, ", "), missing[0]);
  if (!missing.empty()) {
    place.fail(
        "no metadata of a known format lies beside it, and nothing gives its {}. Describe a raw file in the "
        "config's "
        "\"input\", in a sidecar {}, or with --set input.{}=...; for µV, give its gain_uv too",
        fmt::join(missing, ", "), opening.path.stem().string() + ".json", missing[0]);
  }
  if (!input.has("gain_uv") && dtype_named(input.get<std::string>("dtype")).is_integer())
    opening.warnings.note("nothing gives input.gain_uv, so what is called µV is in stored counts");
  input.resolve("gain_uv", Json(1));
  input.resolve("offset_uv", Json(0));
  const auto header_bytes = input.resolve<int64_t>("header_bytes", 0);
  RecordingInfo info{.path = opening.path,
                     .format = "raw",
                     .dtype = dtype_named(input.get<std::string>("dtype")),
                     .layout = input.resolve("layout", Layout::time_major),
                     .sample_rate_hz = input.get<double>("sample_rate_hz"),
                     .columns = std::vector<Column>(input.get<size_t>("channels"))};
  if (info.is_pipe()) {
    if (info.layout != Layout::time_major) input.wrong("layout").fail("standard input must be time_major");
    return std::make_unique<PipedFrames>(std::move(info), header_bytes);
  }
  const bool is_lone_sidecar = extension_of(opening.path) == ".json";
  if (!is_lone_sidecar) info.samples = count_frames(info, header_bytes, input.has("end_s"), opening.warnings);
  return open_flat(std::move(info), header_bytes);
}

bool looks_raw(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".bin" || extension == ".dat" || extension == ".raw";
}

}  // namespace

const Format& raw_format() {
  static const Format format{.leads = looks_raw, .open = open, .has_sidecar = true};
  return format;
}

}  // namespace dspk
