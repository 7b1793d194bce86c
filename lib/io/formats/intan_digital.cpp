#include "io/formats/intan_digital.h"

#include "io/file.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

void append_words(const File& file, int64_t offset, int64_t count, std::vector<uint32_t>& words) {
  std::vector<uint16_t> stored(count);
  file.read(std::as_writable_bytes(std::span(stored)), offset);
  words.insert(words.end(), stored.begin(), stored.end());
}

std::vector<uint32_t> words_in_blocks(const fs::path& path, const IntanHeader& header, Range range) {
  const File file = File::open(path);
  std::vector<uint32_t> words;
  for (int64_t t = range.begin; t < range.end; t = range.begin + std::ssize(words)) {
    const int64_t row = t % header.block_samples;
    append_words(
        file, header.bytes + t / header.block_samples * header.block_bytes + header.digital_offset + 2 * row,
        std::min(header.block_samples - row, range.end - t), words);
  }
  return words;
}

/// As many of `range` as the file has.
std::vector<uint32_t> words_in_file(const fs::path& folder, const std::string& name, Range range,
                                    Warnings& warnings) {
  const std::optional<fs::path> path = existing(folder / name);
  const auto samples = static_cast<int64_t>(path ? fs::file_size(*path) / 2 : 0);
  if (samples < range.end) {
    warnings.add("{} {}, so later edges on its lines are unknown", (folder / name).string(),
                 path ? fmt::format("ends after {} samples", samples) : "is missing");
  }
  std::vector<uint32_t> words;
  if (path && range.begin < samples)
    append_words(File::open(*path), 2 * range.begin, range.within({0, samples}).size(), words);
  return words;
}

std::vector<Level> levels(const fs::path& path, const IntanHeader& header, Range range, Warnings& warnings) {
  uint32_t enabled = 0;
  for (const auto& input : header.digital_inputs) enabled |= 1U << input.first;
  if (static_cast<int64_t>(fs::file_size(path)) > header.bytes)
    return levels_in(words_in_blocks(path, header, range), range.begin, enabled);
  const fs::path folder = path.parent_path();
  if (existing(folder / "amplifier.dat"))
    return levels_in(words_in_file(folder, "digitalin.dat", range, warnings), range.begin, enabled);

  std::vector<Level> all;
  for (const auto& [bit, name] : header.digital_inputs) {
    for (const Level level :
         levels_in(words_in_file(folder, "board-" + name + ".dat", range, warnings), range.begin, 1))
      all.push_back({level.sample, bit, level.is_high});
  }
  std::stable_sort(all.begin(), all.end(), [](Level a, Level b) { return a.sample < b.sample; });
  return all;
}

}  // namespace

std::vector<DigitalInput> intan_digital_inputs(const fs::path& path, const IntanHeader& header) {
  if (header.digital_inputs.empty()) return {};
  return {{"digital-in", std::bind_front(levels, path, header)}};
}

}  // namespace dspk
