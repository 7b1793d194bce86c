#include "base/text.h"
#include "stages/sample_writer.h"
#include "stages/steps.h"

namespace dspk {
namespace {

class Save : public SampleWriter {
 public:
  Save(Stream stream, std::string name, const Storage& storage, Layout layout, bool writes_probe)
      : SampleWriter(std::move(stream), name == kStandardStream ? "standard output" : name + ".bin", storage),
        name_(std::move(name)),

        layout_(layout),
        writes_probe_(writes_probe) {}

  std::string summary() const override {
    return fmt::format("writes {}: {}, {}", file(), storage().dtype.name,
                       size_text(static_cast<double>(stream().samples * frame_bytes())));
  }
  int64_t own_bytes(const Tuning& /*tuning*/, int64_t rows) const override {
    return StagingRing::kSlots * rows * frame_bytes();
  }

  void open(ResultFolder& folder, int64_t samples) override {
    SampleWriter::open(folder, samples);
    if (name_ == kStandardStream) return;
    tape_ = add_tape(folder, file(),
                     {.known_bytes = samples * frame_bytes(),
                      .strips = Strips(layout_, stream().size(), storage().dtype).count});
    folder.write(name_ + ".json", json_text(sidecar()));
    if (writes_probe_) folder.write(name_ + ".probe.json", json_text(kilosort_probe()));
  }

  void prepare(Device& device, Fit& fit) override {
    prepare_packer(device, fit, shape(device.tuning()).vector_width);
  }

  void describe(Json& run) const override {
    SampleWriter::describe(run);
    if (name_ != kStandardStream) return;
    run["standard_output"] = sidecar();
    spdlog::info("standard output gets {} channels of {} at {:.10g} Hz, in units of {:g}{}", stream().size(),
                 storage().dtype.name, stream().rate_hz, storage().gain_uv,
                 stream().is_whitened ? "" : " µV");
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.in.shape;
    const auto pack = [&](const cl::Buffer& out) {
      packer().run(work.in.at(work.range.begin), work.rows(), shape.channels, shape.stride, layout_, out);
    };
    send(device, work.rows() * frame_bytes(), pack, tape_);
  }

 private:
  int64_t frame_bytes() const { return int64_t{stream().size()} * storage().dtype.bytes; }

  Json sidecar() const {
    Json keys = {{"dtype", storage().dtype.name},
                 {"channels", stream().size()},
                 {"sample_rate_hz", stream().rate_hz},
                 {"gain_uv", storage().gain_uv},
                 {"layout", layout_}};
    const auto& channels = stream().channels;
    const bool has_shifts =
        std::any_of(channels.begin(), channels.end(), [](const Channel& c) { return c.sample_shift != 0; });
    for (const Channel& channel : channels) {
      if (channel.site.position_um) keys["positions_um"].push_back(*channel.site.position_um);
      if (channel.site.group) keys["groups"].push_back(*channel.site.group);
      if (has_shifts) keys["sample_shifts"].push_back(channel.sample_shift);
    }
    const Clock& clock = stream().clock;
    keys["source_columns"] = stream().columns();
    keys["source_first_sample"] = static_cast<double>(clock.first) +
                                  static_cast<double>(clock.offset) / static_cast<double>(clock.unit);
    return keys;
  }

  Json kilosort_probe() const {
    Json probe;
    for (int c = 0; c < stream().size(); ++c) {
      const Site& site = stream().channels[c].site;
      probe["chanMap"].push_back(c);
      probe["xc"].push_back(site.position_um.value()[0]);
      probe["yc"].push_back(site.position_um.value()[1]);
      probe["kcoords"].push_back(site.group.value_or(0));
    }
    probe["n_chan"] = stream().size();
    return probe;
  }

  std::string name_;

  Layout layout_;
  bool writes_probe_;
  Tape* tape_ = nullptr;  ///< None for standard output.
};

void check_name(const Settings& settings) {
  const auto name = settings.get<std::string>("name");
  if (name == kStandardStream) {
    if (settings.get<Layout>("layout") == Layout::channel_major)
      settings.wrong("layout").fail("standard output is time_major");
    if (settings.get<bool>("kilosort_probe"))
      settings.wrong("kilosort_probe").fail("needs a name for its file, and not -");
  } else if (name.find('/') != std::string::npos || name[0] == '.' || name[0] == '-' ||
             folded(name) == "run" || folded(name) == "part" || folded(name).ends_with(".probe")) {
    settings.wrong("name").fail(
        "must be a file name with no folder, not start with '.' or '-', not end in '.probe', and not be "
        "'run' or 'part'");
  }
}

void add(Settings& settings, Chain& chain) {
  check_name(settings);
  if (chain.recording.is_pipe() && settings.get<Layout>("layout") == Layout::channel_major)
    settings.unsuited("layout").fail(
        "channel_major needs the recording's length, which standard input does not tell");
  const bool wants_probe = settings.get<bool>("kilosort_probe");
  if (wants_probe && !chain.stream().has_geometry())
    chain.warnings.add(
        "step {}: with no geometry there is no probe file for Kilosort; give input.probe or "
        "input.positions_um",
        chain.step);
  const Storage storage = Storage::from(settings, chain.stream());
  if (storage.is_guessed) chain.learns_from(chain.stream());
  chain.is_shared = true;
  if (!chain.has_spikes) chain.shown = chain.line.microvolts;
  chain.attach(
      std::make_unique<Save>(chain.stream(), settings.get<std::string>("name"), storage,
                             settings.get<Layout>("layout"), wants_probe && chain.stream().has_geometry()),
      "", chain.line.signal);
}

}  // namespace

Step save_step() {
  std::vector<Key> keys = {
      {"name", type::text(), "Gives the files NAME.bin and NAME.json; `-` is standard output.", "traces"},
      {"layout", type::choice({"time_major", "channel_major"}), "As for the input.", "time_major"},
      {"kilosort_probe", type::boolean(), "Also writes NAME.probe.json, the probe file that Kilosort4 loads.",
       false}};
  for (const Key& key : Storage::keys()) keys.push_back(key);
  return {"save", "Writes the signal at this point, with a sidecar that makes it readable as input.", keys,
          add};
}

}  // namespace dspk
