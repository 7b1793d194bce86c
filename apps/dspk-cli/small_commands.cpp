#include "base/allowance.h"
#include "base/embedded.h"
#include "base/text.h"
#include "commands.h"
#include "conclusion/merge.h"
#include "config/overrides.h"
#include "config/schema.h"
#include "console.h"
#include "failure.h"
#include "io/description.h"
#include "io/identity.h"
#include "io/open.h"
#include "io/search.h"
#include "tables.h"

namespace dspk {

int merge_command(const MergeArguments& arguments) {
  StatusLine line(nullptr);
  const std::filesystem::path folder = std::filesystem::absolute(arguments.output);
  const auto [record, is_skipped] =
      merge_parts({arguments.parts.begin(), arguments.parts.end()}, folder, arguments.force);
  spdlog::info("{} is {}complete; the parts are no longer needed", folder.string(),
               is_skipped ? "already " : "");
  line.keys.update({{"recording", record["input"]["path"]}, {"output", folder.string()}});
  line.succeed(record, is_skipped);
  line.print();
  return 0;
}

int info_command(const InfoArguments& arguments) {
  const Place place{"--set"};
  Json config = {{"input", {{"band", "all"}}}};
  for (const std::string& assignment : arguments.overrides) apply_override(config, assignment);
  config = checked(config, type::object({required("input", input_schema(), "")}), place);

  int code = 0;
  std::vector<RecordingInfo> infos;
  Json descriptions = Json::array();
  const auto reporting = [&](const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& error) {
      const Failure failure = explain(error);
      spdlog::error("{}", failure.message);
      code = std::max(code, static_cast<int>(failure.blame));
    }
  };
  for (const std::string& path : arguments.recordings) {
    config["input"]["path"] = path;
    std::vector<Json> inputs;
    reporting([&] { inputs = find_recordings(config["input"], place / "input"); });
    for (Json& input : inputs) {
      reporting([&] {
        Warnings warnings;
        infos.push_back(open_recording(input, place / "input", 1, warnings)->info());
        descriptions.push_back(describe(infos.back()));
      });
    }
  }
  if (arguments.as_json) print_output(json_text(descriptions));
  if (!arguments.as_json && !infos.empty()) print_output(recordings_text(infos));
  return code;
}

int presets_command(const std::string& name) {
  if (!name.empty()) {
    print_output(preset_text(name));
    return 0;
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& [preset, text] : preset_files()) {
    const std::string_view first_line = text.substr(0, text.find('\n'));
    rows.push_back({preset, std::string(first_line.substr(std::string_view("// ").size()))});
  }
  print_output(table_text(rows));
  return 0;
}

int schema_command() {
  print_output(json_text(full_schema()));
  return 0;
}

int devices_command() {
  limit_cpu_threads(allowed_cores());
  const std::vector<DeviceInfo> devices = list_devices();
  std::vector<std::vector<std::string>> rows = {
      {"index", "type", "name", "units", "memory", "platform", "driver", ""}};
  for (size_t i = 0; i < devices.size(); ++i) {
    const DeviceInfo& device = devices[i];
    rows.push_back({std::to_string(i), device.type, device.name, std::to_string(device.compute_units),
                    size_text(static_cast<double>(device.memory_bytes)), device.platform, device.driver,
                    i == choose_device(devices, "") ? "(default)" : ""});
  }
  print_output(table_text(rows));
  return 0;
}

int simulate_command(const std::string& folder, const Simulation& simulation) {
  const int64_t spikes = simulate(folder, simulation);
  spdlog::info("{} s on {} channels, with {} known spikes. To detect them, run the config {}",
               simulation.seconds, simulation.channels, spikes,
               (std::filesystem::path(folder) / "config.json").string());
  return 0;
}

}  // namespace dspk
