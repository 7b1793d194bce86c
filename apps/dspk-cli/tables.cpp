#include "tables.h"

#include <set>

#include "base/text.h"

namespace dspk {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string columns_text(const RecordingInfo& info) {
  Rows rows = {{"column", "role", "gain_uv", "offset_uv", "x_um", "y_um", "group", "shift"}};
  for (const Column& column : info.columns) {
    const auto& [position, group] = column.site;
    rows.push_back({std::to_string(rows.size() - 1), Json(column.role), fmt::format("{:g}", column.gain_uv),
                    fmt::format("{:g}", column.offset_uv),
                    position ? fmt::format("{:g}", (*position)[0]) : "-",
                    position ? fmt::format("{:g}", (*position)[1]) : "-",
                    group ? std::to_string(*group) : "-", fmt::format("{:.3g}", column.sample_shift)});
  }
  return table_text(rows);
}

std::string stages_text(const Chain& chain, const ChunkPlan& plan) {
  Rows rows = {{"stage", "channels", "rate_hz", "samples", "at a time", ""}};
  for (const Node& node : chain.nodes) {
    const Stream& stream = node.stage->stream();
    rows.push_back({node.label, std::to_string(stream.size()), fmt::format("{:.10g}", stream.rate_hz),
                    std::to_string(stream.samples), std::to_string(plan.nodes[rows.size() - 1].step),
                    node.stage->summary()});
  }
  return table_text(rows);
}

}  // namespace

std::string table_text(const Rows& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:<{}}  ", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string recordings_text(const std::vector<RecordingInfo>& recordings) {
  Rows rows = {
      {"format", "dtype", "signal", "sync", "rate_hz", "seconds", "gain_uv", "geometry", "groups", "path"}};
  for (const RecordingInfo& info : recordings) {
    size_t signals = 0;
    bool has_geometry = false;
    std::set<double> gains;
    std::set<int> groups;
    for (const Column& column : info.columns) {
      if (column.role != Role::signal) continue;
      ++signals;
      has_geometry = column.site.position_um.has_value();
      gains.insert(column.gain_uv);
      if (column.site.group) groups.insert(*column.site.group);
    }
    std::string gain = gains.empty() ? "-" : fmt::format("{:g}", *gains.begin());
    if (gains.size() > 1) gain += fmt::format(" to {:g}", *gains.rbegin());
    rows.push_back(
        {info.format, std::string(info.dtype.name), std::to_string(signals),
         std::to_string(info.columns.size() - signals), fmt::format("{:.10g}", info.sample_rate_hz),
         info.samples ? fmt::format("{:.3f}", static_cast<double>(*info.samples) / info.sample_rate_hz)
                      : "no data",
         gain, has_geometry ? "yes" : "no", groups.empty() ? "-" : std::to_string(groups.size()),
         info.path.string()});
  }
  return table_text(rows);
}

std::string plan_text(const Job& job, const DeviceInfo& device) {
  const ChunkPlan plan = job.plan(device, tuning_for(device));
  const RecordingInfo& info = job.recording().info();
  const Rows facts = {
      {"device", device.name},
      {"buffers", size_text(static_cast<double>(plan.bytes))},
      {"output", job.output().string() + (job.finished_run() ? " (complete; a run would skip it)" : "")}};
  return fmt::format("{}\nconfig {}\n{}\n{}\n{}", columns_text(info), json_text(job.config().values),
                     recordings_text({info}), stages_text(job.chain(), plan), table_text(facts));
}

std::string profile_text(const Json& run) {
  const Json& seconds = run["seconds"];
  const auto time = [](double value) { return fmt::format("{:.3f}", value); };
  Rows rows = {{"stage", "fit s", "stream s", "ms a recorded s", "GB/s of signal"}};
  for (const Json& stage : run["profile"]) {
    const double stream_s = stage["stream_s"];
    const double bytes = stage["signal_bytes"];
    rows.push_back({stage["stage"], time(stage["fit_s"]), time(stream_s),
                    time(1000 * stream_s / seconds["recording"].get<double>()),
                    bytes > 0 && stream_s > 0 ? fmt::format("{:.1f}", 1e-9 * bytes / stream_s) : "-"});
  }
  rows.push_back({"waiting for input", "-", time(seconds["waiting_for_input"])});
  rows.push_back({"wall clock", time(seconds["fit"]), time(seconds["stream"])});
  return table_text(rows);
}

}  // namespace dspk
