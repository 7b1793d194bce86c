// A stage turns a range of one stream into signal, spikes or files. It carries no signal from one range to
// the next and counts in absolute samples, so its results cannot depend on how the pipeline cuts the work.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/warnings.h"
#include "config/json.h"
#include "stages/block.h"
#include "stages/edge.h"
#include "stages/stream.h"

namespace dspk {

struct NoiseSample;

/// Stages with memory work in tiles that are multiples of this, counted from the stream's start.
inline constexpr int64_t kTile = 4096;

/// What a stage may learn from: fixed pieces of its input, spread over the recording, less any damage.
class Fit {
 public:
  virtual ~Fit() = default;
  /// Streams the pieces through the stages before this one, in blocks that do not depend on the chunk size.
  virtual void visit(const std::function<void(const Block&, Range)>& visitor) = 0;
  /// The same, with the spikes that the stage reads, over `factor` times as much of the recording.
  using PeakVisitor = std::function<void(const Block&, Range, std::span<const Spike>)>;
  virtual void visit_peaks(double factor, const PeakVisitor& visitor) = 0;
  /// The number of samples that visit() covers.
  virtual int64_t samples() = 0;
  /// Rows spread evenly over them.
  virtual const NoiseSample& sample() = 0;
  /// Each channel's median absolute value / 0.6745; 0 for a channel that is to stay silent.
  virtual std::vector<float> noise() = 0;
  /// For each channel, whether its column stays within one count of a level, or often stands still alone.
  virtual std::vector<bool> flat() = 0;
  /// What `learn` returns, which is kept with the fit; or, without calling it, what a saved fit has. A stage
  /// reads the recording only in there, or through noise() and flat().
  template <class Learn>
  auto learned(const std::string& name, Learn learn) {
    return lesson(name, [&] { return nlohmann::json(learn()); }).template get<decltype(learn())>();
  }
  virtual Warnings& warnings() = 0;
  /// That the host may use.
  virtual int threads() const = 0;

 private:
  virtual const nlohmann::json& lesson(const std::string& name,
                                       const std::function<nlohmann::json()>& learn) = 0;
};

struct Work {
  Range range;                    ///< To produce, on the stage's own clock.
  Block in;                       ///< Covers needs(range), with the edges filled in.
  Block out;                      ///< For a stage that makes signal.
  std::span<const Spike> spikes;  ///< Those within spike_reach() of `range`, on the stage's own clock.
  std::vector<Spike>& found;      ///< To append to, by ascending sample.
  std::vector<Range> damage;      ///< Within damage_reach() of `range`, on the stage's own clock, and merged.
  std::vector<Range>& found_damage;  ///< To append to, ascending and within `range`.

  int rows() const { return static_cast<int>(range.size()); }
};

class Stage {
 public:
  explicit Stage(Stream stream) : stream_(std::move(stream)) {}
  virtual ~Stage() = default;

  /// The stream produced; for a stage that makes no signal, the one that it reads.
  const Stream& stream() const { return stream_; }
  /// The length of that stream, for an input of so many samples.
  virtual int64_t length_for(int64_t input_samples) const { return input_samples; }
  void set_length(int64_t samples, int64_t last_file_sample) {
    stream_.samples = samples;
    stream_.last_file_sample = last_file_sample;
  }
  virtual bool makes_signal() const { return true; }
  /// Whether its signal is its input, changed where it lies. No other stage may need that input unchanged.
  virtual bool is_in_place() const { return false; }
  /// Whether each row of its signal follows from the same row of its input alone, wherever that lies.
  virtual bool is_row_wise() const { return false; }
  /// One line for --dry-run.
  virtual std::string summary() const = 0;

  /// The input samples that determine `out`. They may pass the ends of the input, and must wherever
  /// an end changes the result.
  virtual Range needs(Range out) const { return out; }
  virtual Edge edge() const { return Edge::zeros; }
  /// Ranges begin and end on multiples of this, or at the stream's end.
  virtual int64_t tile() const { return 1; }
  virtual int64_t spike_reach() const { return 0; }
  /// None if the stage does not ask where the recording is damaged.
  virtual std::optional<int64_t> damage_reach() const { return std::nullopt; }
  /// Memory that the stage holds itself, to produce `rows` at a time.
  virtual int64_t own_bytes(const Tuning& /*tuning*/, int64_t /*rows*/) const { return 0; }

  /// Builds kernels, and learns.
  virtual void prepare(Device& device, Fit& fit) = 0;
  /// A later stage's fit may run it over some ranges before the stream does.
  virtual void run(Device& device, const Work& work) = 0;

 protected:
  Shape shape(const Tuning& tuning) const { return {stream_.size(), tuning}; }

 private:
  Stream stream_;
};

/// A stage that reads a signal and makes none.
class Sink : public Stage {
 public:
  using Stage::Stage;
  bool makes_signal() const final { return false; }
};

}  // namespace dspk
