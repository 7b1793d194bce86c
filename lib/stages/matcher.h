// Matches templates near single points of the signal that match_in_time() makes; see cl/templates.cl.
#pragma once

#include <mutex>

#include "dsp/components.h"
#include "dsp/odds.h"
#include "stages/matched.h"

namespace dspk {

class Matcher {
 public:
  static constexpr int kMostReach = 96;
  static constexpr float kLeastAmplitude = 0.6F;
  static constexpr float kMostAmplitude = 1.5F;

  /// A spike that is taken off the signal.
  struct Accepted {
    int32_t quarter;
    int32_t unit;
    int32_t home;
    float amplitude;
  };
  struct Match {
    int32_t unit;
    int32_t late;
    float amplitude;
    float gain;
    float matched;
    float energy;
  };
  /// A signal, and the spikes accepted in it by ascending time. Rows count from `origin`.
  struct Residual {
    const Block& signal;
    int64_t origin;
    std::vector<Accepted> spikes;
  };

  /// The channels of each channel's patch: itself, and then the nearest first.
  static Neighbours near(const Stream& stream, const PeakRule& rule);

  Matcher(Device& device, const Stream& stream, const PeakRule& rule, const SpatialFit& spatial,
          Components components);

  int reach() const { return reach_; }
  /// How many features describe a spike on `channel`, and how many of them Match::energy covers.
  int features(int channel) const { return kComponents * static_cast<int>(near_[channel].size()); }
  int core_features(int channel) const { return kComponents * cores_[channel]; }
  /// `noise` is how much more noise a template's product has than if its features were independent.
  void set_templates(Device& device, const std::vector<Template>& templates, float noise);

  // Several threads may call these three at once.
  /// As [points][reach()][kComponents].
  std::vector<float> describe(Device& device, const Residual& residual, const std::vector<Point>& points);
  std::vector<Match> match(Device& device, const Residual& residual, const std::vector<Point>& points,
                           bool tries_templates);
  /// For each point, the strongest peak near it above `least`, or one whose value is 0.
  std::vector<Point> search(Device& device, const Residual& residual, const std::vector<Point>& points,
                            float least);

 private:
  /// Runs a kernel whose last argument gets `each` results for each point.
  template <class Result, class... Args>
  std::vector<Result> run(Device& device, cl::Kernel& kernel, const Residual& residual,
                          const std::vector<Point>& points, int each, const Args&... args);

  std::vector<Site> sites_;
  Components components_;
  int team_;  ///< Work-items for a point.
  Neighbours near_;
  int reach_;
  int summed_reach_;
  std::vector<int> cores_;
  cl::Kernel describe_, match_, search_;
  cl::Buffer near_table_, slots_, scales_, summed_, weights_, core_table_;
  cl::Buffer filters_, shapes_, advances_, templates_, priors_, rival_starts_, rivals_;
  std::mutex device_mutex_;
  Mailbox jobs_, spikes_;
  Scratch results_;
};

}  // namespace dspk
