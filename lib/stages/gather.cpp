#include "stages/gather.h"

#include "base/text.h"
#include "stages/steps.h"
#include "stages/unpacker.h"

namespace dspk {
namespace {

class Gather : public Stage {
 public:
  Gather(Stream stream, std::vector<Unpacker::Source> sources)
      : Stage(std::move(stream)), sources_(std::move(sources)) {}

  std::string summary() const override { return "columns " + runs_text(stream().columns()); }

  void prepare(Device& device, Fit& /*fit*/) override {
    unpacker_ = std::make_unique<Unpacker>(device, kFloat32, sources_, false);
  }

  void run(Device& device, const Work& work) override {
    unpacker_->run(device, work.in.at(work.range.begin), {work.in.shape.stride, 1}, work.out, work.range);
  }

 private:
  std::vector<Unpacker::Source> sources_;
  std::unique_ptr<Unpacker> unpacker_;
};

void add(Settings& settings, Chain& chain) {
  std::vector<int> channels;
  const auto columns = settings.get<std::vector<int>>("channels");
  for (size_t i = 0; i < columns.size(); ++i) {
    if (const auto channel = chain.channel_of(columns[i], settings.unsuited("channels") / i))
      channels.push_back(*channel);
  }
  if (channels.empty()) settings.unsuited("channels").fail("all of these were dropped as bad");
  chain.append(gather(chain.stream(), channels));
}

}  // namespace

std::unique_ptr<Stage> gather(Stream stream, const std::vector<int>& channels) {
  const std::vector<Channel> all = std::exchange(stream.channels, {});
  std::vector<Unpacker::Source> sources;
  for (const int channel : channels) {
    sources.push_back({channel});
    stream.channels.push_back(all[channel]);
  }
  return std::make_unique<Gather>(std::move(stream), std::move(sources));
}

Step gather_step() {
  return {"gather",
          "Reorders, omits or repeats channels. Results still name a channel by its column in the file.",
          {required("channels", type::list(type::integer(0, 1'000'000'000), 1, kMaxChannels),
                    "Columns of the file, in the order wanted. None may repeat before `detect`.")},
          add};
}

}  // namespace dspk
