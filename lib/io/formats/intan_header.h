// The header of an Intan .rhd file.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace dspk {

struct IntanHeader {
  int64_t bytes = 0;
  double sample_rate_hz = 0;
  std::vector<std::string> amplifiers;  ///< The native names of those enabled, in the order of their data.
  int aux_inputs = 0;
  std::map<int, std::string> digital_inputs;  ///< The native names of those enabled, by their bit.
  // A single file holds blocks. Each has its timestamps, then one amplifier channel after another, then the
  // rest.
  int64_t block_samples = 0;
  int64_t block_bytes = 0;
  int64_t digital_offset = 0;  ///< Of the digital inputs' words in a block.
};

IntanHeader read_intan_header(const std::filesystem::path& path);

}  // namespace dspk
