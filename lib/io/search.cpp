#include "io/search.h"

#include <map>
#include <set>

#include "base/stop.h"
#include "io/formats/format.h"
#include "io/joined.h"
#include "io/paths.h"
#include "io/records.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxDepth = 32;
constexpr double kSpikeBandHz = 8000;

struct Found {
  std::vector<fs::path> files;
  std::optional<std::string> stream;
  std::optional<RecordingInfo> info;  ///< Of the last file; none if it needs the config, or cannot be read.
  bool is_spare = false;              ///< A copy whose original was found too.

  bool holds(const std::string& band) const {
    if (!info) {
      const std::string name = stream.value_or(files.front().stem().string());
      const bool is_lfp = is_named(name, "lf") || is_named(name, "lfp");
      return !is_named(name, "nidq") && !is_named(name, "obx") && (band == "lfp" || !is_lfp);
    }
    const auto is_signal = [](const Column& column) { return column.role == Role::signal; };
    return (band == "lfp" ? !info->lacks_lfp : info->sample_rate_hz >= kSpikeBandHz) &&
           std::any_of(info->columns.begin(), info->columns.end(), is_signal);
  }
};

class Search {
 public:
  explicit Search(Settings input) : input_(std::move(input)) {}

  /// For a format with its own metadata.
  void add_file(const fs::path& file) {
    const Format& format = format_of(file);
    std::vector<std::string> streams;
    try {
      if (format.streams != nullptr) streams = format.streams(file);
    } catch (const Error&) {
      return add_unreadable(file);
    }
    if (format.streams == nullptr) add_stream(format, file, Json::object());
    for (const std::string& stream : streams) add_stream(format, file, {{"stream", stream}});
  }

  void add_folder(const fs::path& folder, int depth) {
    throw_if_stopped();
    if (depth > kMaxDepth)
      file_place(folder).fail("is nested deeper than the limit of {} folders", kMaxDepth);
    if (!visited_.insert(fs::canonical(folder)).second) return;
    std::error_code error;
    std::set<fs::path> entries(fs::directory_iterator(folder, error), {});
    if (error) spdlog::warn("{} is not searched: {}", folder.string(), error.message());
    std::erase_if(entries, [](const fs::path& entry) { return entry.filename().string().starts_with('.'); });
    if (depth > 0) drop_results(folder, entries);

    const bool is_raw = input_.has("format");
    bool is_claimed = false;
    for (const fs::path& entry : entries) {
      if (is_raw || !fs::is_regular_file(entry, error)) continue;
      try {
        const Format& format = format_of(entry);
        is_claimed = is_claimed || (format.owns_folder != nullptr && format.owns_folder(entry));
        if (!format.has_sidecar && format.leads(entry)) add_file(entry);
      } catch (const Error&) {
        add_unreadable(entry);
      }
    }
    for (const fs::path& entry : entries) {
      if (!fs::is_directory(entry, error)) {
        if (!is_claimed) add_if_described(entry, depth);
      } else if (is_raw || !existing(folder / "structure.oebin")) {
        // An Open Ephys recording's folders are its own; others may lie anywhere.
        add_folder(entry, depth + 1);
      }
    }
  }

  /// With the files of one acquisition joined, and spare copies marked.
  std::vector<Found> take() {
    if (found_.empty()) found_ = std::move(bare_arrays_);
    std::set<std::string> originals;
    for (const Found& found : found_) {
      if (found.info && !found.info->is_copy && found.info->samples) originals.insert(found.info->origin);
    }
    for (Found& found : found_)
      found.is_spare = found.info && found.info->is_copy && originals.contains(found.info->origin);

    const auto order = [](const Found& found) {
      return found.info && found.info->place ? found.info->place->order : 0;
    };
    std::stable_sort(found_.begin(), found_.end(),
                     [&](const Found& a, const Found& b) { return order(a) < order(b); });
    std::vector<Found> joined;
    std::map<std::string, size_t> last_of_series;
    for (Found& found : found_) {
      if (found.info && found.info->place && found.info->samples) {
        const auto [last, is_new] = last_of_series.try_emplace(found.info->place->series, joined.size());
        if (!is_new && gap_between(joined[last->second].info.value(), *found.info)) {
          joined[last->second].files.push_back(found.files.front());
          joined[last->second].info = std::move(found.info);
          continue;
        }
        last->second = joined.size();
      }
      joined.push_back(std::move(found));
    }
    std::stable_sort(joined.begin(), joined.end(),
                     [](const Found& a, const Found& b) { return a.files < b.files; });
    return joined;
  }

 private:
  /// If a file without metadata is meant as a recording. Sorters leave many .npy files, in their own folders
  /// and beside the data.
  void add_if_described(const fs::path& file, int depth) {
    try {
      const Format& format = input_.has("format") ? raw_format() : format_of(file);
      if (!format.has_sidecar || !format.leads(file)) return;
      if (extension_of(file) == ".cbin" || sibling(file, {".json"})) return found_.push_back({{file}});
    } catch (const Error&) {
      return add_unreadable(file);
    }
    if (!input_.has("sample_rate_hz")) return;
    const bool is_array = extension_of(file) == ".npy";
    if (is_array && depth == 0) bare_arrays_.push_back({{file}});
    if (!is_array && input_.has("dtype")) found_.push_back({{file}});
  }

  /// Only the files of a result, which may lie beside its recording.
  static void drop_results(const fs::path& folder, std::set<fs::path>& entries) {
    try {
      // In this order, so that a result which another process is just completing shows in one of them.
      for (const std::optional<Json>& record : {read_record(folder / kManifest), read_result(folder)}) {
        for (const char* list : {"files", "unfinished"}) {
          for (const std::string& name : listed_files(record.value_or(Json::object()), list))
            entries.erase(folder / name);
        }
      }
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
    }
  }

  /// Once. Its own turn will say what is wrong.
  void add_unreadable(const fs::path& file) {
    if (unreadable_.insert(file).second) found_.push_back({{file}});
  }

  void add_stream(const Format& format, const fs::path& file, Json input) {
    Settings settings(input, {});
    Found& found = found_.emplace_back(Found{{file}, settings.find<std::string>("stream")});
    Warnings unspoken(Warnings::kUnspoken);
    try {
      found.info = format.open({file, settings, 1, unspoken})->info();
      found.stream = found.info->stream;
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
    }
  }

  Settings input_;
  std::set<fs::path> visited_;
  std::set<fs::path> unreadable_;
  std::vector<Found> found_;
  std::vector<Found> bare_arrays_;  ///< .npy files without a sidecar, which count only where nothing else is.
};

}  // namespace

std::vector<Json> find_recordings(const Json& input, const Place& place) {
  Json values = input;
  const Settings settings(values, place);
  if (settings.has("files") || input["path"] == kStandardStream) return {input};
  const fs::path path = settings.get<std::string>("path");
  std::error_code missing;
  const bool is_folder = fs::is_directory(path, missing);
  if (!is_folder &&
      (settings.has("format") || !fs::is_regular_file(path, missing) || format_of(path).streams == nullptr)) {
    return {input};
  }

  Search search(settings);
  is_folder ? search.add_folder(path, 0) : search.add_file(path);
  const std::vector<Found> all = search.take();
  const auto wanted = settings.find<std::string>("stream");
  const std::string band = settings.find<std::string>("band").value_or("spikes");
  std::vector<Json> inputs;
  std::set<std::string> names;
  for (const Found& found : all) {
    if (found.stream) names.insert(*found.stream);
    const bool is_usual =
        band == "all" ? !(found.is_spare && is_folder) : found.holds(band) && !found.is_spare;
    const bool is_wanted = wanted ? is_named(found.stream, *wanted) && !(found.is_spare && is_folder)
                                  : is_usual || all.size() == 1;
    // A file that could not be read may hold the stream that is wanted.
    const bool is_unread =
        wanted && !found.info && !found.stream && !format_of(found.files.front()).has_sidecar;
    if (!is_wanted && found.is_spare)
      spdlog::info("{} is passed over: its original is there", found.info->path.string());
    if (!is_wanted && !is_unread) continue;
    Json& own = inputs.emplace_back(input);
    own["path"] = found.files.front().string();
    if (found.stream) own["stream"] = *found.stream;
    if (found.files.size() == 1) continue;
    own.erase("path");
    for (const fs::path& file : found.files) own["files"].push_back(file.string());
  }
  if (all.empty())
    file_place(path).fail(
        "holds no recording of a known format, and no raw file with a sidecar. For a bare .bin or .dat, give "
        "input.dtype, input.channels and input.sample_rate_hz");
  if (inputs.empty()) {
    file_place(path).fail("holds no {}; choose with --set input.stream= one of: {}",
                          wanted          ? fmt::format("stream '{}'", *wanted)
                          : band == "lfp" ? "stream with LFP"
                                          : "spike-band stream",
                          fmt::join(names, ", "));
  }
  return inputs;
}

}  // namespace dspk
