#include "base/text.h"
#include "ocl/staging.h"
#include "stages/excerpts.h"
#include "stages/packer.h"
#include "stages/steps.h"

namespace dspk {
namespace {

class Save : public Sink {
 public:
  Save(Stream stream, std::string name, const Storage& storage, Layout layout, bool writes_probe)
      : Sink(std::move(stream)),
        name_(std::move(name)),
        storage_(storage),
        layout_(layout),
        writes_probe_(writes_probe) {}

  std::string summary() const override {
    return fmt::format("writes {}.bin: {}, {}", name_, storage_.dtype.name,
                       size_text(static_cast<double>(stream().samples * frame_bytes())));
  }
  int64_t own_bytes(const Tuning& /*tuning*/, int64_t rows) const override {
    return StagingRing::kSlots * rows * frame_bytes();
  }

  void open(ResultFolder& folder) override {
    file_ = std::make_unique<File>(folder.create(name_ + ".bin"));
    folder.create(name_ + ".json").write(json_text(sidecar()));
    if (writes_probe_) folder.create(name_ + ".probe.json").write(json_text(kilosort_probe()));
  }

  void prepare(Device& device, Fit& fit) override {
    if (storage_.is_guessed) check_scale(take_excerpts(device, fit, stream()));
    packer_ = std::make_unique<Packer>(device, storage_, shape(device.tuning()).vector_width);
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.in.shape;
    const auto pack = [&](const cl::Buffer& out) {
      packer_->run(work.in.at(work.range.begin), work.rows(), shape.channels, shape.stride, layout_, out);
    };
    outbox_.send(
        device, work.rows() * frame_bytes(), pack, [this, range = work.range](std::span<std::byte> bytes) {
          const Strips strips(layout_, stream().size(), storage_.dtype);
          for (int64_t i = 0; i < strips.count; ++i) {
            file_->write(bytes.subspan(strips.offset(i, 0, range.size()), range.size() * strips.sample_bytes),
                         strips.offset(i, range.begin, stream().samples));
          }
        });
  }

  void finish(Json& run, Warnings& warnings) override {
    outbox_.wait();
    packer_->report_clamped(name_ + ".bin", run, warnings);
  }

 private:
  int64_t frame_bytes() const { return int64_t{stream().size()} * storage_.dtype.bytes; }

  void check_scale(const Excerpts& excerpts) const {
    float largest = 0;
    for (const std::vector<float>& channel : excerpts.channels) {
      for (const float value : channel) largest = std::max(largest, std::abs(value));
    }
    if (largest == 0 || largest >= 4 * storage_.gain_uv) return;
    throw Error(Blame::recording,
                "{}.bin would be rounded to almost nothing, since the signal reaches only about {:.2g} µV. "
                "If the input is in other units, give input.gain_uv; else give save a gain_uv",
                name_, largest);
  }

  Json sidecar() const {
    Json keys = {{"dtype", storage_.dtype.name},
                 {"channels", stream().size()},
                 {"sample_rate_hz", stream().rate_hz},
                 {"gain_uv", storage_.gain_uv},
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
  Storage storage_;
  Layout layout_;
  bool writes_probe_;
  std::unique_ptr<Packer> packer_;
  std::unique_ptr<File> file_;
  Outbox outbox_;  // After the file, so that its tasks end first.
};

void add(Settings& settings, Chain& chain) {
  const auto name = settings.get<std::string>("name");
  if (name.find('/') != std::string::npos || name[0] == '.' || name[0] == '-' || folded(name) == "run" ||
      folded(name).ends_with(".probe")) {
    settings.wrong("name").fail(
        "must be a file name with no folder, not start with '.' or '-', not end in '.probe', and not be "
        "'run'");
  }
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
  chain.attach(std::make_unique<Save>(chain.stream(), name, storage, settings.get<Layout>("layout"),
                                      wants_probe && chain.stream().has_geometry()),
               "", chain.line.signal);
}

}  // namespace

Step save_step() {
  std::vector<Key> keys = {
      {"name", type::text(), "Gives the files NAME.bin and NAME.json.", "traces"},
      {"layout", type::choice({"time_major", "channel_major"}), "As for the input.", "time_major"},
      {"kilosort_probe", type::boolean(), "Also writes NAME.probe.json, the probe file that Kilosort4 loads.",
       false}};
  for (const Key& key : Storage::keys()) keys.push_back(key);
  return {"save", "Writes the signal at this point, with a sidecar that makes it readable as input.", keys,
          add};
}

}  // namespace dspk
