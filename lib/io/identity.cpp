#include "io/identity.h"

#include "io/file.h"

namespace dspk {
namespace {

/// From its start, its end and between: enough to tell two recordings of one length apart.
std::string pieces_of(const std::filesystem::path& path) {
  constexpr int64_t kPieces = 4;
  const File file = File::open(path);
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
  std::string piece(std::min<int64_t>(size, 4096), '\0');
  std::string digests;
  for (int64_t i = 0; i < kPieces; ++i) {
    file.read(std::as_writable_bytes(std::span(piece)), (size - std::ssize(piece)) * i / (kPieces - 1));
    digests += digest(piece);
  }
  return digests;
}

}  // namespace

bool has_stock_name(const std::filesystem::path& path) {
  return path.stem() == "continuous" || path.stem() == "amplifier" || path.stem() == "info";
}

std::string recording_name(const RecordingInfo& info) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(info.path);
  std::string identity = path.string() + '\n' + info.stream.value_or("");
  for (const Part& part : info.parts)
    identity += '\n' + std::filesystem::weakly_canonical(part.path).string();
  return fmt::format("{:.150}-{:.8}",
                     (has_stock_name(path) ? path.parent_path().filename() : path.stem()).string(),
                     digest(identity));
}

Json describe(const RecordingInfo& info) {
  Json result = {{"path", info.path.string()},
                 {"stream", info.stream ? Json(*info.stream) : Json()},
                 {"format", info.format},
                 {"dtype", info.stored.value_or(std::string(info.dtype.name))},
                 {"layout", info.layout},
                 {"channels", info.columns.size()},
                 {"samples", info.samples ? Json(*info.samples) : Json()},
                 {"sample_rate_hz", info.sample_rate_hz}};
  bool has_geometry = false;
  for (const Column& column : info.columns) {
    const auto& position = column.site.position_um;
    has_geometry = has_geometry || position.has_value();
    result["gain_uv"].push_back(column.gain_uv);
    result["offset_uv"].push_back(column.offset_uv);
    result["positions_um"].push_back(position ? Json(*position) : Json());
    result["groups"].push_back(column.site.group.value_or(column.role == Role::signal ? 0 : -1));
    result["sample_shifts"].push_back(column.sample_shift);
    result["roles"].push_back(column.role);
  }
  if (!has_geometry) result["positions_um"] = nullptr;
  for (const DigitalInput& input : info.digital_inputs) result["digital_inputs"].push_back(input.name);
  for (const Part& part : info.parts) {
    result["files"].push_back(
        {{"path", part.path.string()}, {"first_sample", part.first_sample}, {"samples", part.samples}});
  }
  for (const Range gap : info.gaps) result["gaps"].push_back({gap.begin, gap.end});
  for (const Jump jump : info.jumps)
    result["timestamp_jumps"].push_back({{"sample", jump.sample}, {"missing", jump.missing}});
  return result;
}

Json input_identity(const RecordingInfo& info) {
  namespace fs = std::filesystem;
  Json identity = describe(info);
  if (info.is_pipe()) return identity;
  identity["path"] = fs::canonical(info.path).string();
  for (size_t i = 0; i < info.parts.size(); ++i)
    identity["files"][i]["path"] = fs::canonical(info.parts[i].path).string();
  uintmax_t bytes = 0;
  std::string pieces;
  auto modified = fs::file_time_type::min();
  for (const fs::path& file : info.data_files) {
    bytes += fs::file_size(file);
    pieces += pieces_of(file);
    modified = std::max(modified, fs::last_write_time(file));
  }
  identity["bytes"] = bytes;
  identity["digest"] = digest(pieces);
  identity["modified_ns"] =
      std::chrono::nanoseconds(std::chrono::file_clock::to_sys(modified).time_since_epoch()).count();
  return identity;
}

}  // namespace dspk
