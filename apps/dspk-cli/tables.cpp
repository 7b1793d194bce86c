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

std::string roles_text(const RecordingInfo& info) {
  std::map<Role, int> counts;
  for (const Column& column : info.columns) ++counts[column.role];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [role, count] : counts)
    parts.push_back(fmt::format("{} {}", count, Json(role).get<std::string>()));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string gains_text(const RecordingInfo& info) {
  std::set<double> gains;
  for (const Column& column : info.columns) {
    if (column.role == Role::signal) gains.insert(column.gain_uv);
  }
  if (gains.empty()) return "-";
  return fmt::format("{:g}", *gains.begin()) +
         (gains.size() > 1 ? fmt::format(" to {:g}", *gains.rbegin()) : "");
}

std::string geometry_text(const RecordingInfo& info) {
  std::set<double> xs;
  std::set<double> ys;
  std::set<int> groups;
  for (const Column& column : info.columns) {
    if (column.role != Role::signal) continue;
    const Site& site = column.site;
    if (site.group) groups.insert(*site.group);
    if (!site.position_um) continue;
    xs.insert((*site.position_um)[0]);
    ys.insert((*site.position_um)[1]);
  }
  std::vector<std::string> parts;
  if (!xs.empty())
    parts.push_back(fmt::format("{:g} x {:g} um", *xs.rbegin() - *xs.begin(), *ys.rbegin() - *ys.begin()));
  if (groups.size() > 1) parts.push_back(fmt::format("{} groups", groups.size()));
  return parts.empty() ? "-" : fmt::format("{}", fmt::join(parts, ", "));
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
  Rows rows = {{"format", "stream", "dtype", "columns", "rate_hz", "seconds", "gain_uv", "geometry", "path"}};
  for (const RecordingInfo& info : recordings) {
    const double seconds = static_cast<double>(info.samples.value_or(0)) / info.sample_rate_hz;
    rows.push_back({info.format, info.stream.value_or("-"),
                    info.stored.value_or(std::string(info.dtype.name)), roles_text(info),
                    fmt::format("{:.10g}", info.sample_rate_hz),
                    info.samples     ? fmt::format("{:.3f}", seconds)
                    : info.is_pipe() ? "unknown"
                                     : "no data",
                    gains_text(info), geometry_text(info),
                    info.path.string() +
                        (info.parts.size() > 1 ? fmt::format(" and {} more", info.parts.size() - 1) : "")});
  }
  return table_text(rows);
}

std::string plan_text(const Job& job, const DeviceInfo& device) {
  const ChunkPlan plan = job.plan(device, tuning_for(device));
  const RecordingInfo& info = job.recording().info();
  const Rows facts = {{"device", device.name},
                      {"buffers", size_text(static_cast<double>(plan.bytes))},
                      {"output", job.output().value_or("only standard output").string() +
                                     (job.finished_run() ? " (complete; a run would skip it)" : "")}};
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
