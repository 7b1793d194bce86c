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
  const Stream& in = chain.stream();
  const std::vector<int> channel_of = in.channel_of_column();
  Stream out = in;
  out.channels.clear();
  std::vector<Unpacker::Source> sources;
  for (const int column : settings.get<std::vector<int>>("channels")) {
    const Place place = settings.unsuited("channels") / sources.size();
    if (column >= in.file_columns) {
      place.fail("channel {} is out of range; the file's columns are 0 to {}", column, in.file_columns - 1);
    }
    if (channel_of[column] < 0)
      place.fail("channel {} is a sync column, or an earlier gather left it out", column);
    sources.push_back({channel_of[column]});
    out.channels.push_back(in.channels[channel_of[column]]);
  }
  chain.append(std::make_unique<Gather>(std::move(out), std::move(sources)));
}

}  // namespace

Step gather_step() {
  return {"gather",
          "Reorders, omits or repeats channels. Results still name a channel by its column in the file.",
          {required("channels", type::list(type::integer(0, 1'000'000'000), 1, kMaxChannels),
                    "Columns of the file, in the order wanted. None may repeat before `detect`.")},
          add};
}

}  // namespace dspk
