#include "results/identity.h"

namespace dspk {

nlohmann::json deciding(const Json& record) {
  auto parts = nlohmann::json::parse(json_line({{"config", record.value("config", Json::object())},
                                                {"input", record.value("input", Json())},
                                                {"part", record.value("part", Json())}}));
  parts["config"].erase("output");
  // `input` has what these lead to, however they were written.
  for (const char* key : {"path", "files", "stream", "band"}) parts["config"]["input"].erase(key);
  // A copy on another disk is the same input: its size, time and digest tell.
  if (parts["input"].is_object()) parts["input"].erase("path");
  if (parts["input"].contains("files")) {
    for (nlohmann::json& file : parts["input"]["files"]) file.erase("path");
  }
  return parts;
}

std::optional<std::string> first_difference(const nlohmann::json& a, const nlohmann::json& b) {
  const nlohmann::json changes = nlohmann::json::diff(a, b);
  return changes.empty() ? std::nullopt : std::optional(changes[0]["path"].get<std::string>());
}

std::optional<std::string> difference(const Json& earlier, const Json& job) {
  if (auto place = first_difference(deciding(earlier), deciding(job))) return place;
  const Json earlier_fit = earlier.value("fit", Json::object());
  const Json fit = job.value("fit", Json::object());
  const bool fit_matters = fit.contains("digest") || earlier_fit.contains("borrowed_from");
  if (fit_matters && earlier_fit.value("digest", "") != fit.value("digest", "")) return "/fit";
  return std::nullopt;
}

std::optional<Json> finished_result(const std::filesystem::path& folder, const Json& job) {
  std::optional<Json> earlier = read_result(folder);
  if (!earlier) return std::nullopt;
  if (const std::optional<std::string> place = difference(*earlier, job)) {
    file_place(folder).fail(
        "holds a result of other settings or other input ({} differs in its {}); choose another folder with "
        "-o, or "
        "replace it with --force",
        *place, record_name(ending_of(*earlier)));
  }
  if (ending_of(job) == Ending::fit && ending_of(*earlier) != Ending::fit && !is_intact(folder, *earlier))
    file_place(folder).fail("holds a result that has lost a file; give --fit-only another folder");
  const auto has_phy = [](const Json& record) {
    return record.value(Json::json_pointer("/config/output/phy"), false);
  };
  const bool is_enough = ending_of(job) == Ending::fit ||
                         (ending_of(*earlier) != Ending::fit && (has_phy(*earlier) || !has_phy(job)));
  return is_enough && is_intact(folder, *earlier) ? earlier : std::nullopt;
}

}  // namespace dspk
