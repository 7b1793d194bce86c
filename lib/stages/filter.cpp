// The recursive filters: `filter` and `notch`.
#include "dsp/iir.h"
#include "stages/steps.h"

namespace dspk {
namespace {

constexpr int64_t kBatch = 32;            // cl/filter.cl takes rows in multiples of this.
constexpr double kMaxSettling = 1 << 24;  // Samples.
constexpr int64_t kCompensatedAbove =
    20000;  // Samples of settling. Quicker filters hold up in plain float32.
constexpr double kMaxRoundingError = 2e-4;
constexpr double kLeastJointGain = 1e-6;  // With less, unscaled values could overflow.

class Filter : public Stage {
 public:
  Filter(Stream stream, Cascade cascade, bool zero_phase)
      : Stage(std::move(stream)),
        cascade_(std::move(cascade)),
        zero_phase_(zero_phase),
        warm_(round_up(static_cast<int64_t>(settling_samples(cascade_)) + 1, kBatch)) {}

  std::string summary() const override {
    return fmt::format("{} sections, {}, settling in {:.3g} s", cascade_.size(),
                       zero_phase_ ? "both ways" : "forwards", static_cast<double>(warm_) / stream().rate_hz);
  }

  Range needs(Range out) const override {
    return {out.begin - warm_, round_up(out.end, kBatch) + (zero_phase_ ? warm_ : 0)};
  }
  Edge edge() const override { return Edge::odd; }
  int64_t tile() const override { return round_up(warm_, kTile); }
  int64_t own_bytes(const Tuning& tuning, int64_t rows) const override {
    return shape(tuning).bytes(ceil_div(rows, tile()) * warm_);
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    std::vector<DeltaSection> sections = delta_form(cascade_);
    const auto mask = [&](auto holds) {
      unsigned bits = 0;
      for (size_t i = 0; i < sections.size(); ++i) bits |= (holds(sections[i]) ? 1U : 0U) << i;
      return std::to_string(bits);
    };
    double gain = 1;
    for (const Section& section : cascade_) gain *= section.gain;
    const bool scales_each = gain < kLeastJointGain;
    if (!scales_each) sections.back().gain = static_cast<float>(gain);
    const Tuning& tuning = device.tuning();
    kernel_ = device.kernel("filter", "filter", tuning.vector_width,
                            {{"PART", std::to_string(shape(tuning).vector_width)},
                             {"VECTORS", std::to_string(vectors_each(tuning))},
                             {"SECTIONS", std::to_string(sections.size())},
                             {"MIRRORED", mask([](const DeltaSection& s) { return s.pivot < 0; })},
                             {"HAS_B1", mask([](const DeltaSection& s) { return std::abs(s.b1) > 1e-12; })},
                             {"HAS_B2", mask([](const DeltaSection& s) { return s.b2 != 0; })},
                             {"SCALES_EACH", scales_each ? "1" : "0"},
                             {"COMPENSATED", is_compensated() ? "1" : "0"},
                             {"ZERO_PHASE", zero_phase_ ? "1" : "0"}});
    sections_ = device.upload(sections);
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.out.shape;
    const auto dc_gain = static_cast<float>(std::round(response(cascade_, 0).real()));  // Always 0 or 1.
    const int strands_each = vectors_each(device.tuning()) * shape.folds(device.tuning());
    const cl::Buffer& spare = spare_.at_least(device, own_bytes(device.tuning(), work.rows()));
    // The stream's last tile may be shorter.
    const int64_t middle = round_down(work.range.end, tile());
    for (const Range part : {Range{work.range.begin, middle}, Range{middle, work.range.end}}) {
      const int64_t strands = shape.items(part.size(), tile());
      device.launch(kernel_, ceil_div(strands, strands_each), work.in.at(part.begin), work.out.at(part.begin),
                    static_cast<int>(strands), shape.width, shape.stride, sections_,
                    static_cast<int>(std::min(tile(), round_up(part.size(), kBatch))),
                    static_cast<int>(warm_), dc_gain, spare);
    }
  }

 private:
  bool is_compensated() const { return warm_ > kCompensatedAbove; }
  /// On a CPU, enough to hide the latency of a section, but few enough for the registers and for many cores.
  int vectors_each(const Tuning& tuning) const {
    return tuning.vector_width == 1 ? 1 : is_compensated() || tuning.vector_width > 8 ? 2 : 4;
  }

  Cascade cascade_;
  bool zero_phase_;
  int64_t warm_;
  cl::Kernel kernel_;
  cl::Buffer sections_;
  Scratch spare_;
};

/// The frequency under `key`, in cycles a sample.
std::optional<double> frequency(const Settings& settings, const std::string& key, const Chain& chain) {
  const std::optional<double> hz = settings.find<double>(key);
  if (!hz) return std::nullopt;
  const double rate = chain.stream().rate_hz;
  if (*hz >= rate / 2) {
    const bool is_resampled = rate != chain.stream(0).rate_hz;
    settings.unsuited(key).fail("{} is not below Nyquist ({:.6g} Hz{}); lower it{}", *hz, rate / 2,
                                is_resampled ? " at this point of the chain" : "",
                                is_resampled
                                    ? ", or filter before the rate changes"
                                    : ", or check input.sample_rate_hz and that this is the right stream");
  }
  return *hz / rate;
}

void append_filter(const Settings& settings, Chain& chain, Cascade cascade, bool zero_phase,
                   double ringing_ms) {
  const Place place = settings.unsuited("op");
  if (const double settling = settling_samples(cascade); !(settling <= kMaxSettling)) {
    place.fail("this filter needs {:.3g} samples to settle, and the limit is {}; widen it, or resample first",
               settling, kMaxSettling);
  }
  if (!(rounding_error(cascade) <= kMaxRoundingError)) {
    place.fail("this filter is too narrow to compute accurately; widen it, or lower its order or q");
  }
  Stream stream = chain.stream();
  stream.ringing_ms = std::max(stream.ringing_ms, ringing_ms);
  chain.append(std::make_unique<Filter>(std::move(stream), std::move(cascade), zero_phase));
}

void add_filter(Settings& settings, Chain& chain) {
  const auto low_hz = settings.find<double>("highpass_hz");
  const auto high_hz = settings.find<double>("lowpass_hz");
  if (!low_hz && !high_hz) settings.place().fail("filter needs highpass_hz, lowpass_hz or both");
  if (low_hz && high_hz && *low_hz >= *high_hz) {
    settings.wrong("highpass_hz")
        .fail("{} is not below lowpass_hz ({}), so nothing would pass", *low_hz, *high_hz);
  }
  const auto low = frequency(settings, "highpass_hz", chain);
  const auto high = frequency(settings, "lowpass_hz", chain);
  const double ringing_ms = std::min(1000 / low_hz.value_or(high_hz.value_or(0)), kMostRingingMs);
  append_filter(settings, chain, butterworth(settings.get<int>("order"), low, high),
                settings.get<bool>("zero_phase"), ringing_ms);
}

void add_notch(Settings& settings, Chain& chain) {
  const double centre = frequency(settings, "hz", chain).value();
  const auto q = settings.get<double>("q");
  if (centre / q >= 0.5)
    settings.unsuited("q").fail("{} makes the notch wider than the whole band; raise it", q);
  append_filter(settings, chain, notch(centre, q), true, 0);
}

}  // namespace

Step filter_step() {
  return {
      "filter",
      "A Butterworth filter, as SciPy's `butter`. The file's ends are extended oddly.",
      {{"highpass_hz", type::positive(1e7),
        "Passes what lies above. With `lowpass_hz`, makes one band-pass."},
       {"lowpass_hz", type::positive(1e7), "Passes what lies below."},
       {"order", type::integer(1, 16), "Of one pass, at each edge.", 5},
       {"zero_phase", type::boolean(), "Runs forwards and backwards, so that nothing moves in time.", true}},
      add_filter};
}

Step notch_step() {
  return {"notch",
          "Removes one frequency, as SciPy's `iirnotch`, forwards and backwards.",
          {required("hz", type::positive(1e7), "The frequency to remove."),
           {"q", type::positive(1e5), "`hz` divided by the notch's width.", 30}},
          add_notch};
}

}  // namespace dspk
