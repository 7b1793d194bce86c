// Explains a stretch's peaks by templates, in rounds: accept the best of those that overlap, take them off,
// look again.
#pragma once

#include "stages/template_fit.h"

namespace dspk {

struct Peeled {
  int row = 0;
  int channel = 0;
  int unit = -1;    ///< The template; -1 for the generic prototype, which is not taken off.
  float score = 0;  ///< Never negative.
  float sign = 0;
  bool is_crowded = false;  ///< Whether another spike lies on its trough.
};

class Peeler {
 public:
  Peeler(const Stream& stream, PeakRule rule);

  /// The least matched score that is looked at.
  static double least_peak(double threshold) { return std::min(3.5, threshold); }
  /// A result depends on the peaks within so many samples, and reads the signal up to strays() beyond those
  /// given.
  int reach() const;
  static int strays();

  /// The spikes above the threshold, by row. `peaks` are by row too, which counts from `origin`.
  std::vector<Peeled> run(Device& device, const TemplateFit& fit, const Block& signal, int64_t origin,
                          const std::vector<Point>& peaks) const;

 private:
  struct Candidate : Peeled {
    float first_score = 0;  ///< As the generic prototype's, before anything was taken off.
    bool is_stale = true;   ///< Whether the signal under it has changed since it was scored.
  };
  using Candidates = std::vector<Candidate>;
  struct Place {
    float x, y;
    int group;
  };

  bool is_within(int a, int b, float radius_um) const;
  std::vector<Point> accept(Device& device, const TemplateFit& fit, Matcher::Residual& residual,
                            Candidates& candidates) const;
  void add_peaks(std::vector<Point> peaks, Candidates& candidates) const;
  void doubt_followers(Device& device, const TemplateFit& fit, const Matcher::Residual& residual,
                       Candidates& candidates) const;
  std::vector<Peeled> survivors(const Candidates& candidates) const;

  PeakRule rule_;
  std::vector<Place> places_;
  int influence_;  ///< Samples within which taking a spike off changes a patch.
  int ringing_;
  int overlap_;   ///< Samples within which spikes are rivals.
  int together_;  ///< Samples within which they are as one.
};

}  // namespace dspk
