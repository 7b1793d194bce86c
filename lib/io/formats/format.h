// The table of formats, and what their readers share.
#pragma once

#include <functional>

#include "base/warnings.h"
#include "io/description.h"

namespace dspk {

struct Opening {
  std::filesystem::path path;
  Settings& input;
  int threads;
  Warnings& warnings;
};

struct Format {
  /// Whether the file is part of a recording in this format. Goes by names alone.
  bool (*claims)(const std::filesystem::path& file);
  /// Whether it is the one file of its recording under which a search lists that.
  bool (*leads)(const std::filesystem::path& file);
  std::unique_ptr<Recording> (*open)(const Opening& opening);
  /// For a format whose files hold several streams: their names.
  std::vector<std::string> (*streams)(const std::filesystem::path& file) = nullptr;
  /// Whether the file shows that the others in its folder are no recordings of their own.
  bool (*owns_folder)(const std::filesystem::path& file) = nullptr;
  bool has_sidecar = false;
};

const Format& spikeglx_format();
const Format& mtscomp_format();
const Format& openephys_format();
const Format& intan_format();
const Format& nwb_format();
const Format& npy_format();
const Format& raw_format();

/// Raw, if no other claims it.
const Format& format_of(const std::filesystem::path& file);

/// Whether `wanted` is a stream's name, or its end from a '.', '-' or '/' on, in any letter case.
bool is_named(const std::optional<std::string>& stream, const std::string& wanted);

/// Which of a file's `streams` to open: the one that `input.stream` names, or the only one.
size_t chosen_stream(const Opening& opening, const std::vector<std::string>& streams);

/// Fails if a reader found a rate, a gain or a channel count that no recording has.
void check_metadata(const RecordingInfo& info);

/// Finds where timestamp(i) - i changes among `count` timestamps, by looking at few of them. Jumps that
/// cancel within a 64th of the recording go unseen.
std::vector<Jump> find_jumps(int64_t count, const std::function<int64_t(int64_t)>& timestamp);

inline constexpr size_t kMaxJumps = 1000;

}  // namespace dspk
