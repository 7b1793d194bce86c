// SpikeGLX: a .bin of interleaved int16, or its .cbin, and a .meta.
#include <numeric>
#include <regex>

#include "base/text.h"
#include "io/formats/flat.h"
#include "io/formats/mtscomp.h"
#include "io/formats/spikeglx_imec.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// Sets the columns from the saved `counts` of each kind, in the order of `kinds`.
void fill_columns(const Meta& meta, std::string_view counts, const std::vector<Column>& kinds,
                  RecordingInfo& info) {
  std::vector<Column> columns;
  const std::vector<int> saved = meta.counts(counts, kinds.size());
  for (size_t i = 0; i < kinds.size(); ++i) columns.insert(columns.end(), saved[i], kinds[i]);
  if (columns.size() != info.columns.size())
    meta.fail(counts, "adds up to {}, but nSavedChans is {}", columns.size(), info.columns.size());
  info.columns = columns;
}

double count_uv(const Meta& meta, const std::string& prefix) {
  return 1e6 * meta.number(prefix + "AiRangeMax") /
         (meta.has(prefix + "MaxInt") ? meta.number(prefix + "MaxInt") : 32768);
}

/// Gives its threshold to the analog input that has the sync wave, if there is one and it was saved.
void add_analog_sync(const Meta& meta, RecordingInfo& info) {
  for (const char* key : {"syncSourceIdx", "syncNiChanType", "syncNiThresh"}) {
    if (!meta.has(key) || meta.number(key) == 0) return;
  }
  const std::vector<int> acquired = meta.counts("acqMnMaXaDw", 4);
  const std::vector<int> saved =
      meta.subset("snsSaveChanSubset", std::accumulate(acquired.begin(), acquired.end(), 0));
  const size_t column = std::find(saved.begin(), saved.end(), meta.number("syncNiChan")) - saved.begin();
  if (column < std::min(saved.size(), info.columns.size()) && info.columns[column].role == Role::aux)
    info.columns[column].threshold_uv = 1e6 * meta.number("syncNiThresh");
}

/// Returns the kind of stream, as the file's name would give it.
std::string describe_stream(const Meta& meta, RecordingInfo& info, Warnings& warnings) {
  std::string type = folded(meta.text("typeThis"));
  const Column digital{.role = Role::sync};
  info.columns.resize(meta.whole("nSavedChans", kMaxChannels));
  if (type == "imec") {
    info.sample_rate_hz = meta.number("imSampRate");
    return "imec." + describe_imec(meta, info, warnings);
  }
  if (type == "nidq") {
    info.sample_rate_hz = meta.number("niSampRate");
    const double count = count_uv(meta, "ni");
    fill_columns(meta, "snsMnMaXaDw",
                 {{Role::signal, count / meta.number("niMNGain")},
                  {Role::aux, count / meta.number("niMAGain")},
                  {Role::aux, count},
                  digital},
                 info);
    add_analog_sync(meta, info);
  } else if (type == "obx") {
    info.sample_rate_hz = meta.number("obSampRate");
    fill_columns(meta, "snsXaDwSy", {{Role::aux, count_uv(meta, "ob")}, digital, digital}, info);
  } else {
    meta.fail("typeThis", "'{:.40}' is not imec, nidq or obx", type);
  }
  return type;
}

/// A name such as run_g0_t3.imec1.ap gives the stream, and the file's place in its gate.
void add_what_the_name_says(const Meta& meta, const fs::path& path, RecordingInfo& info) {
  static const std::regex pattern(
      R"((.*_g\d+)_t(\d{1,9}|cat)\.((?:imec\d*\.(?:ap|lf))|nidq|obx\d*\.obx)(\..*)?)", std::regex::icase);
  const std::string stem = path.stem().string();
  std::smatch parts;
  if (!std::regex_match(stem, parts, pattern)) return;
  info.stream = folded(parts[3].str());
  // Runs often share a name, but seldom also the probe and the day.
  const auto text_of = [&](const char* key) { return meta.has(key) ? meta.text(key) : ""; };
  const std::string created =
      text_of(meta.has("fileCreateTime_original") ? "fileCreateTime_original" : "fileCreateTime");
  info.origin = fmt::format("{} {} {} {:.10}", parts[1].str(), *info.stream, text_of("imDatPrb_sn"), created);
  info.is_copy = folded(parts[2].str()) == "cat";
  if (info.is_copy || !meta.has("firstSample")) return;
  info.place = {
      (fs::weakly_canonical(fs::absolute(path).parent_path()) / (parts[1].str() + *info.stream)).string(),
      std::stoi(parts[2]), meta.whole("firstSample", int64_t{1} << 52)};
}

std::unique_ptr<Recording> open(const Opening& opening) {
  const fs::path meta_path = sibling(opening.path, {".meta"}).value_or(opening.path);
  const Meta meta(file_place(meta_path));
  RecordingInfo info{.path = meta_path, .format = "spikeglx", .dtype = kInt16, .metadata_files = {meta_path}};
  info.stream = describe_stream(meta, info, opening.warnings);
  check_metadata(info);
  add_what_the_name_says(meta, meta_path, info);

  const std::optional<fs::path> data = sibling(meta_path, {".bin"});
  if (mtscomp_format().claims(opening.path) || (!data && sibling(meta_path, {".cbin"})))
    return open_mtscomp(opening, info);
  if (data) {
    info.path = *data;
    info.samples = whole_units(*data, 0, info.frame_bytes(), opening.warnings);
    const auto bytes = static_cast<double>(fs::file_size(*data));
    if (!meta.has("fileSizeBytes")) {
      opening.warnings.add("{} was never finished, as after a crash; the .bin's own length is used",
                           meta_path.string());
    } else if (meta.number("fileSizeBytes") != bytes) {
      opening.warnings.add("{} has {:.0f} bytes, but its .meta says {}; its own length is used",
                           data->string(), bytes, meta.text("fileSizeBytes"));
    }
  }
  return open_flat(std::move(info), 0);
}

bool claims(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".meta" ||
         ((extension == ".bin" || mtscomp_format().claims(file)) && sibling(file, {".meta"}));
}

}  // namespace

const Format& spikeglx_format() {
  static const Format format{.claims = claims,
                             .leads = [](const fs::path& file) { return extension_of(file) == ".meta"; },
                             .open = open};
  return format;
}

}  // namespace dspk
