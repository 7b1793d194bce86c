// For libFuzzer. The working directory holds the recordings that seeds.py wrote. An input's first byte picks
// one of their files, and the rest takes that file's place. Opening may fail with a dspk::Error, and in no
// other way.
#include <fstream>

#include "config/schema.h"
#include "io/description.h"
#include "io/identity.h"
#include "io/open.h"
#include "io/search.h"

namespace dspk {
namespace {

void open_and_read(Json named) {
  named["band"] = "all";
  for (Json& input : find_recordings(named, {})) {
    Warnings warnings(Warnings::kUnspoken);
    const std::unique_ptr<Recording> recording = open_recording(input, {}, 1, warnings);
    json_line(describe(recording->info()));
    const int64_t samples = recording->info().samples.value_or(0);
    const Range last{std::max<int64_t>(0, samples - 3), samples};
    std::vector<std::byte> bytes(last.size() * recording->info().frame_bytes());
    if (!last.empty()) recording->read(last, last, bytes);
  }
}

}  // namespace
}  // namespace dspk

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dspk;
  static const Json targets = read_json({"targets.json"});
  if (size == 0) return 0;
  spdlog::set_level(spdlog::level::off);
  const Json& target = targets[data[0] % targets.size()];
  const std::string file = target["file"];
  std::filesystem::remove(
      file);  // A new file is quicker than a truncated one, which some file systems flush.
  std::ofstream(file, std::ios::binary) << std::string(data + 1, data + size);
  try {
    open_and_read(target["input"]);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
