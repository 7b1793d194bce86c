#include "pipeline/saved_fit.h"

#include "io/file.h"
#include "results/identity.h"

namespace dspk {
namespace {

constexpr int kFormatVersion = 1;

nlohmann::json what_was_learned_for(const nlohmann::json& job) {
  nlohmann::json parts = {{"chain", job.at("config").at("chain")}, {"fit", job.at("config").at("fit")}};
  for (const char* key : {"channels", "dtype", "sample_rate_hz", "gain_uv", "offset_uv", "positions_um",
                          "groups", "sample_shifts", "roles"})
    parts["input"][key] = job.at("input").at(key);
  parts["input"]["saturation_uv"] = job["config"].at("input").value("saturation_uv", nlohmann::json());
  return parts;
}

}  // namespace

std::string SavedFit::bytes() const {
  std::string item;
  nlohmann::json::to_cbor(
      {{"format_version", kFormatVersion},
       {"job", job},
       {"bad_channels", json_line(findings.bad_channels)},  // As text, which keeps the order of keys.
       {"unread_columns", findings.unread_columns},
       {"warnings", warnings},
       {"lessons", lessons}},
      item);
  return item + digest(item);
}

SavedFit SavedFit::read(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  const std::string_view item = std::string_view(bytes).substr(0, bytes.size() - fit_digest(bytes).size());
  if (digest(item) != fit_digest(bytes)) file_place(path).fail("is damaged; learn it again, with --force");
  nlohmann::json content = nlohmann::json::from_cbor(item);
  if (content.at("format_version") > kFormatVersion) file_place(path).fail("a newer dspk-cli wrote this");
  return {std::move(content.at("job")),
          {Json::parse(content.at("bad_channels").get<std::string>()), content.at("unread_columns")},
          content.at("warnings"),
          std::move(content.at("lessons"))};
}

void SavedFit::check_suits(const nlohmann::json& other, const Place& place) const {
  if (const auto key = first_difference(what_was_learned_for(job), what_was_learned_for(other)))
    place.fail("its fit was learned with other settings, or on other columns ({} differs)", *key);
}

std::string fit_digest(std::string_view bytes) {
  return std::string(bytes.substr(bytes.size() - std::min(bytes.size(), digest("").size())));
}

}  // namespace dspk
