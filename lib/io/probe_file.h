// Probe files: probeinterface JSON, Kilosort's chanMap.mat and Kilosort4's JSON.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/site.h"

namespace dspk {

inline constexpr size_t kMaxContacts = 65536;

struct Contact {
  Site site;
  std::optional<int> column;  ///< -1 if it is not connected; none if the file does not say.
};

std::vector<Contact> read_probe_file(const std::filesystem::path& path);

}  // namespace dspk
