// The geometry and delays of a Neuropixels stream, from Open Ephys' settings.xml.
#pragma once

#include "io/recording.h"

namespace dspk {

/// What structure.oebin says that ties a stream to its probe.
struct OpenEphysStream {
  int processor_id = 0;
  std::optional<std::string> name;  ///< From GUI 0.6 on.
  int index = 0;                    ///< Among its processor's streams; before GUI 0.6.
  bool is_remapped = false;         ///< Whether a Channel Map came before the Record Node.
  // For each column.
  std::vector<std::string> channel_names;
  std::vector<std::optional<int>> electrodes;
};

/// Sets the sites and delays of the signal columns, or else `geometry_fault`. `is_own` is false where the
/// settings are those of an earlier experiment, so that only the electrode numbers can be trusted.
void add_probe(const std::filesystem::path& settings, bool is_own, const OpenEphysStream& stream,
               RecordingInfo& info);

}  // namespace dspk
