#include "harness.h"

#include <cstdlib>
#include <fstream>

#include "conclusion/conclude.h"
#include "conclusion/merge.h"
#include "pipeline/job.h"

namespace dspk::testing {
namespace {

namespace fs = std::filesystem;

std::map<Shaped, std::unique_ptr<Device>> devices;

Device& device(Shaped shaped) {
  std::unique_ptr<Device>& device = devices[shaped];
  if (!device) {
    const char* choice = std::getenv("DSPK_TEST_DEVICE");
    const std::vector<DeviceInfo> all = list_devices();
    const DeviceInfo& info = all[choose_device(all, choice != nullptr ? choice : "")];
    Tuning tuning =
        shaped == Shaped::for_gpu ? Tuning::gpu() : Tuning::cpu(shaped == Shaped::for_cpu ? 8 : 16, 2);
    tuning.overlaps = info.platform != "Oclgrind";  // It crashes when two threads call it.
    device = std::make_unique<Device>(info, tuning, false);
  }
  return *device;
}

/// As a cluster would: one fit, then the parts, then their merge.
Json run_in_parts(const Config& config, RunOptions options, Way way) {
  const fs::path out = config.values["output"]["dir"].get<std::string>();
  options.fit_only = true;
  Job(config, options).run(device(way.shaped));
  options.fit_only = false;
  options.fit = out;
  for (int i = 0; i < way.parts; ++i) {
    options.part = Slice{i, way.parts};
    Job(config, options).run(device(way.shaped));
  }
  return merge_parts({out}, out, false).record;
}

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path(fs::temp_directory_path() / fmt::format("dspk-test-{:x}", std::random_device()())) {
  fs::create_directory(path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void close_devices() { devices.clear(); }

RawFile raw(const Signal& signal, const Json& more) {
  RawFile file{stored_as<float>(signal.values),
               {{"dtype", "float32"}, {"channels", signal.channels}, {"sample_rate_hz", kRateHz}}};
  file.input.update(more);
  return file;
}

Json on_a_line(int channels) {
  Json input;
  for (int c = 0; c < channels; ++c) input["positions_um"].push_back({0, 20 * c});
  return input;
}

Signal Result::traces(const std::string& name) const {
  const std::vector<float> stored = values<float>(name + ".bin");
  const int channels = Json::parse(files.at(name + ".json"))["channels"];
  Signal signal(channels, std::ssize(stored) / channels);
  signal.values.assign(stored.begin(), stored.end());
  return signal;
}

std::vector<std::pair<int64_t, int>> Result::spikes() const {
  const auto channels = values<int32_t>("spike_channels.npy");
  std::vector<std::pair<int64_t, int>> result;
  for (const int64_t time : values<int64_t>("spike_times.npy"))
    result.emplace_back(time, channels.at(result.size()));
  return result;
}

bool Result::warns_of(const std::string& words) const {
  return json_line(run["warnings"]).find(words) != std::string::npos;
}

Result run(const RawFile& file, const Json& chain, Way way) {
  const TemporaryFolder folder;
  Json config = {{"input", file.input}, {"chain", chain}, {"output", {{"dir", "out"}}}};
  config["input"]["path"] = "rec.bin";
  std::ofstream(folder.path / "rec.bin", std::ios::binary) << file.bytes;
  std::ofstream(folder.path / "config.json") << config;

  RunOptions options{.threads = 2};
  if (way.chunk > 0)
    options.chunk_s = static_cast<double>(way.chunk) / file.input["sample_rate_hz"].get<double>();
  const Config checked = checked_config(folder.path / "config.json", {});
  Result result{way.parts > 1 ? run_in_parts(checked, options, way)
                              : Job(checked, options).run(device(way.shaped))};
  for (const std::string& name : listed_files(read_result(folder.path / "out").value())) {
    const fs::path path = folder.path / "out" / name;
    if (name == kFitFile) {
      result.lessons = SavedFit::read(path).lessons;
    } else if (name != kReport) {
      result.files[name] = read_bytes(path);
    }
  }
  return result;
}

Result run_every_way(const RawFile& file, const Json& chain) {
  Result first = run(file, chain);
  for (const Way way :
       {Way{Shaped::for_cpu, 61}, Way{Shaped::for_wide_cpu, 4097, 3}, Way{Shaped::for_gpu, 1000}}) {
    const Result result = run(file, chain, way);
    const bool has_learned_the_same = result.lessons == first.lessons;
    CHECK(has_learned_the_same);
    CHECK(result.files.size() == first.files.size());
    for (const auto& other : result.files) {
      INFO(other.first, " with chunks of ", way.chunk);
      const bool is_same = other.second == first.files[other.first];
      CHECK(is_same);
    }
  }
  return first;
}

Signal through(const Json& step, const Signal& signal, const Json& more_input) {
  return run_every_way(raw(signal, more_input), {step, R"({"op": "save"})"_js}).traces();
}

}  // namespace dspk::testing
