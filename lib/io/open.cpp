#include "io/open.h"

#include <cmath>

#include "base/text.h"
#include "io/formats/format.h"
#include "io/formats/pipe.h"
#include "io/joined.h"
#include "io/paths.h"
#include "io/second_look.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

void warn_of_jumps(const RecordingInfo& info, Warnings& warnings) {
  if (info.jumps.empty()) return;
  const Jump first = info.jumps.front();
  warnings.add(
      "{}: the timestamps jump by {} samples at sample {}{}. Spike times count the samples that are in the "
      "file",
      info.path.string(), first.missing, first.sample,
      info.jumps.size() > 1 ? fmt::format(", and at {} more places", info.jumps.size() - 1) : "");
}

std::string groups_text(const RecordingInfo& info) {
  std::map<std::optional<int>, std::vector<int>> groups;
  for (int c = 0; c < std::ssize(info.columns); ++c) {
    if (info.columns[c].role == Role::signal) groups[info.columns[c].site.group].push_back(c);
  }
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const auto& group : groups) parts.push_back(runs_text(group.second));
  return fmt::format("{}", fmt::join(parts, " | "));
}

bool has_touching_groups(const RecordingInfo& info) {
  constexpr double kTouchingUm = 40;
  return std::adjacent_find(info.columns.begin(), info.columns.end(), [](const Column& a, const Column& b) {
           return a.site.group != b.site.group &&
                  distance_um(a.site, b.site).value_or(INFINITY) < kTouchingUm;
         }) != info.columns.end();
}

std::unique_ptr<Recording> open_file(fs::path path, Json& input, const Place& place, int threads,
                                     Warnings& warnings) {
  const bool is_pipe = path == kStandardStream;
  if (!is_pipe) check_is_file(path);
  Description description{.settings = {input, place}};
  const bool is_raw = is_pipe || description.settings.has("format");
  if (!is_pipe && (is_raw || format_of(path).has_sidecar)) path = merge_sidecar(path, input, description);
  const Format& format = is_raw ? raw_format() : format_of(path);

  std::unique_ptr<Recording> recording = format.open({path, description.settings, threads, warnings});
  RecordingInfo& info = recording->info();
  check_metadata(info);
  if (const auto stream = description.settings.find<std::string>("stream");
      stream && !is_named(info.stream, *stream)) {
    description.settings.unsuited("stream").fail("{} holds no stream '{}'", path.string(), *stream);
  }
  apply_description(description, info);
  if (description.settings.has("fallback_group_size")) {
    warnings.note("groups: {}", groups_text(info));
    if (has_touching_groups(info))
      warnings.add(
          "the channels are taken as separate tetrodes, but their positions lie as close as a probe's, so "
          "spikes count several times; use the preset probe or neuropixels");
  }
  if (&format == &raw_format() && !is_pipe && info.layout == Layout::time_major)
    doubt_description(*recording, warnings);
  warn_of_jumps(info, warnings);
  if (info.lacks_lfp && description.settings.find<std::string>("band") == "lfp") {
    warnings.add("{} is an AP band, from which the probe filters the LFP by default; its LF stream has that",
                 info.path.string());
  }
  return recording;
}

}  // namespace

std::unique_ptr<Recording> open_recording(Json& input, const Place& place, int threads, Warnings& warnings) {
  const Settings settings(input, place);
  if (!settings.has("files"))
    return open_file(settings.get<std::string>("path"), input, place, threads, warnings);
  const Json config = input;
  std::vector<std::unique_ptr<Recording>> recordings;
  for (const std::string& file : settings.get<std::vector<std::string>>("files")) {
    if (file == kStandardStream) settings.wrong("files").fail("standard input cannot be joined to files");
    Json own = config;
    own.erase("files");
    recordings.push_back(open_file(file, own, place, threads, warnings));
    for (const char* key : {"start_s", "end_s"}) {
      if (!settings.has(key) && Settings(own, place).has(key))
        file_place(file).fail(
            "its sidecar has {}, which cannot apply to one of several joined files; give it in the config, "
            "for the whole",
            key);
    }
    if (recordings.size() == 1) input.update(own);
  }
  return join(std::move(recordings), warnings);
}

Range selected_samples(const RecordingInfo& info, const Settings& input, Warnings& warnings) {
  if (!info.samples && !info.is_pipe()) {
    throw Error(Blame::recording, "{}: its data file is missing", info.path.string());
  }
  const int64_t samples = info.samples.value_or(PipedFrames::kMostSamples);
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

}  // namespace dspk
