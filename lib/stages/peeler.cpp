#include "stages/peeler.h"

#include "base/sort.h"
#include "stages/peaks.h"

namespace dspk {
namespace {

constexpr int kRounds = 3;
constexpr int kMostLate = kMostQuarters / 4;
constexpr float kLeastTemplateScore = 3.8F;
// A template must explain about as much as the generic prototype does, or it is another neuron's.
constexpr float kLeastShareOfMatched = 0.88F;
constexpr float kRivalUm = 80;
constexpr float kInfluenceUm = 150;
constexpr float kTogetherUm = 50;

/// Calls visit(other) for the others among `items`, which are by row, that lie within `rows` of item `i`.
template <class Items, class Visit>
void for_each_near(Items& items, size_t i, int rows, Visit visit) {
  for (size_t j = i; j-- > 0 && items[i].row - items[j].row <= rows;) visit(items[j]);
  for (size_t j = i + 1; j < items.size() && items[j].row - items[i].row <= rows; ++j) visit(items[j]);
}

/// Whether `a` wins against `b` of the same list: by its score, or else by coming first.
bool beats(const auto& a, float a_score, const auto& b, float b_score) {
  return a_score > b_score || (a_score == b_score && &a < &b);
}

template <class Item>
void sort_by_row(std::vector<Item>& items) {
  sort_by_time(items, &Item::row, [](const Item& /*a*/, const Item& /*b*/) { return false; });
}

}  // namespace

Peeler::Peeler(const Stream& stream, PeakRule rule)
    : rule_(std::move(rule)),
      influence_(template_reach(stream) + kPatchRows),
      ringing_(stream.samples_in(stream.ringing_ms)),
      overlap_(std::clamp(stream.samples_in(0.5), 1, kPatchRows)),
      together_(std::clamp(stream.samples_in(0.1), 1, overlap_)) {
  for (const Site& site : stream.sites()) {
    const auto [x, y] = site.position_um.value_or(std::array{0.0, 0.0});
    const bool stands_alone = !site.is_placed();
    places_.push_back({static_cast<float>(x), static_cast<float>(y),
                       stands_alone ? static_cast<int>(places_.size()) : site.group.value_or(0)});
  }
}

int Peeler::reach() const {
  const int accepting = overlap_ + kMostLate;
  const int searching = influence_ + kPatchRows / 2 + together_;
  return kRounds * accepting + (kRounds - 1) * searching + influence_ + overlap_ +
         std::max(rule_.exclusion, ringing_) + 2 * together_;
}

int Peeler::strays() { return kRounds * (kMostLate + kPatchRows / 2) + kPatchRows; }

// As the function of that name, but quick enough for every pair of spikes.
bool Peeler::is_within(int a, int b, float radius_um) const {
  const float dx = places_[a].x - places_[b].x;
  const float dy = places_[a].y - places_[b].y;
  return dx * dx + dy * dy <= radius_um * radius_um && places_[a].group == places_[b].group;
}

std::vector<Peeled> Peeler::run(Device& device, const TemplateFit& fit, const Block& signal, int64_t origin,
                                const std::vector<Point>& peaks) const {
  Candidates candidates;
  candidates.reserve(peaks.size());
  for (const Point& peak : peaks) {
    const float score = std::abs(peak.value) - fit.penalties.of_generic;
    candidates.push_back({{peak.row, peak.channel, -1, score, std::copysign(1.0F, peak.value)}, score});
  }
  if (!fit.matcher) return survivors(candidates);
  Matcher::Residual residual{signal, origin};
  for (int round = 1; round <= kRounds; ++round) {
    const std::vector<Point> accepted = accept(device, fit, residual, candidates);
    if (round < kRounds)
      add_peaks(
          fit.matcher->search(device, residual, accepted, static_cast<float>(least_peak(rule_.threshold))),
          candidates);
  }
  doubt_followers(device, fit, residual, candidates);
  return survivors(candidates);
}

// Scores the stale candidates, and gives templates to those that beat their rivals. Returns where these lie.
std::vector<Point> Peeler::accept(Device& device, const TemplateFit& fit, Matcher::Residual& residual,
                                  Candidates& candidates) const {
  struct Offer {
    int row;
    Candidate* candidate;
    Matcher::Match match;
  };
  std::vector<Point> points;
  std::vector<Candidate*> stale;
  for (Candidate& candidate : candidates) {
    if (!candidate.is_stale) continue;
    points.push_back({candidate.row, candidate.channel});
    stale.push_back(&candidate);
  }
  std::vector<Offer> offers;
  auto next = stale.begin();
  for (const Matcher::Match& match : fit.matcher->match(device, residual, points, true)) {
    Candidate& candidate = **next++;
    candidate.score = std::max(0.0F, candidate.sign * match.matched - fit.penalties.of_generic);
    const float least =
        std::max(kLeastTemplateScore, kLeastShareOfMatched * (candidate.score + fit.penalties.of_template));
    candidate.is_stale = match.gain > least * least && match.amplitude < Matcher::kMostAmplitude;
    if (candidate.is_stale) offers.push_back({candidate.row, &candidate, match});
  }

  std::vector<const Offer*> winners;
  for (size_t i = 0; i < offers.size(); ++i) {
    const Offer& own = offers[i];
    bool wins = true;
    for_each_near(offers, i, overlap_, [&](const Offer& other) {
      wins = wins && !(is_within(own.candidate->channel, other.candidate->channel, kRivalUm) &&
                       beats(other, other.match.gain, own, own.match.gain));
    });
    if (wins) winners.push_back(&own);
  }
  std::vector<Point> accepted;
  for (const Offer* offer : winners) {
    const Template& best = fit.templates[offer->match.unit];
    const int quarter = 4 * offer->row + offer->match.late;
    Candidate& own = *offer->candidate;
    const float score = std::max(std::sqrt(offer->match.gain) - fit.penalties.of_template,
                                 std::min(own.score, own.first_score));
    own = {{own.row, best.home, offer->match.unit, score, best.sign}, own.first_score, false};
    residual.spikes.push_back({quarter, own.unit, own.channel, offer->match.amplitude});
    accepted.push_back({(quarter + 2) >> 2, own.channel});
  }
  for (const Offer* offer : winners) {
    for_each_near(candidates, offer->candidate - candidates.data(), influence_ - kPatchRows,
                  [&](Candidate& other) {
                    other.is_stale =
                        other.is_stale ||
                        (other.unit < 0 && is_within(offer->candidate->channel, other.channel, kInfluenceUm));
                  });
  }
  for (size_t i = 0; i < winners.size(); ++i) winners[i]->candidate->row = accepted[i].row;
  sort_by_row(candidates);
  std::stable_sort(residual.spikes.begin(), residual.spikes.end(),
                   [](const auto& a, const auto& b) { return a.quarter < b.quarter; });
  return accepted;
}

void Peeler::add_peaks(std::vector<Point> peaks, Candidates& candidates) const {
  std::erase_if(peaks, [](const Point& peak) { return peak.value == 0; });
  sort_by_row(peaks);
  const auto old_count = std::ssize(candidates);
  for (size_t i = 0; i < peaks.size(); ++i) {
    const Point& own = peaks[i];
    bool is_new = true;
    for_each_near(peaks, i, together_, [&](const Point& other) {
      is_new = is_new && !(is_within(own.channel, other.channel, kTogetherUm / 2) &&
                           beats(other, std::abs(other.value), own, std::abs(own.value)));
    });
    const auto old_end = candidates.begin() + old_count;
    auto old = std::partition_point(candidates.begin(), old_end,
                                    [&](const Candidate& early) { return early.row < own.row - 1; });
    for (; old != old_end && old->row <= own.row + 1; ++old)
      is_new = is_new && (old->unit >= 0 || old->channel != own.channel);
    if (is_new) candidates.push_back({{own.row, own.channel, -1, 0, std::copysign(1.0F, own.value)}});
  }
  std::inplace_merge(candidates.begin(), candidates.begin() + old_count, candidates.end(),
                     [](const Candidate& a, const Candidate& b) { return a.row < b.row; });
}

// A spike beside a larger one may be only what a template that does not quite fit has left of that. Then the
// two leave more than noise, which two true spikes do not.
void Peeler::doubt_followers(Device& device, const TemplateFit& fit, const Matcher::Residual& residual,
                             Candidates& candidates) const {
  constexpr float kFollowerUm = 100;
  constexpr float kChanceEnergy = 15;
  constexpr float kOwnMisfit = 0.15F;  // The leader was fitted first, and took some of it.
  constexpr float kDoubtPerEnergy = 2;
  constexpr float kTogetherShare = 0.15F;
  constexpr float kNearShare = 0.01F;
  const auto leader_of = [&](size_t i, int rows, float radius_um) {
    float largest = 0;
    for_each_near(candidates, i, rows, [&](const Candidate& other) {
      if (other.unit >= 0 && is_within(candidates[i].channel, other.channel, radius_um))
        largest = std::max(largest, other.score);
    });
    return largest;
  };
  std::vector<Point> points;
  std::vector<size_t> doubted;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& own = candidates[i];
    if (!own.is_stale && (own.score < rule_.threshold || leader_of(i, overlap_, kFollowerUm) <= own.score))
      continue;
    points.push_back({own.row, own.channel});
    doubted.push_back(i);
  }
  const std::vector<Matcher::Match> matches = fit.matcher->match(device, residual, points, false);
  std::vector<float> scores;
  for (size_t k = 0; k < doubted.size(); ++k) {
    const Candidate& own = candidates[doubted[k]];
    const float matched = own.unit < 0 ? std::max(0.0F, own.sign * matches[k].matched) : 0;
    const float score = own.unit < 0 ? std::max(0.0F, matched - fit.penalties.of_generic) : own.score;
    const auto larger = [&](int rows, float radius_um) {
      const float leader = leader_of(doubted[k], rows, radius_um);
      return leader > score ? leader : 0;
    };
    const float leader = larger(overlap_, kFollowerUm);
    const float left = matches[k].energy - matched * matched -
                       fit.noise_energy * static_cast<float>(fit.matcher->core_features(own.channel));
    const float doubt = kDoubtPerEnergy * std::clamp(left - kChanceEnergy - kOwnMisfit * score * score, 0.0F,
                                                     leader * leader / 4);
    const float lowered = std::sqrt(std::max(0.0F, score * score - doubt)) -
                          kTogetherShare * larger(together_, kTogetherUm) - kNearShare * leader;
    // What was a peak of its own from the start is no worse off than without templates.
    scores.push_back(std::max(lowered, std::min(score, own.first_score)));
  }
  for (size_t k = 0; k < doubted.size(); ++k) candidates[doubted[k]].score = scores[k];
}

// Generic spikes are not taken off, so among them the exclusion holds. Nor may they be a filter's ringing.
std::vector<Peeled> Peeler::survivors(const Candidates& candidates) const {
  std::vector<Peeled> high;
  std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(high),
               [&](const Peeled& own) { return own.score > rule_.threshold; });
  std::vector<Peeled> kept;
  for (size_t i = 0; i < high.size(); ++i) {
    const Peeled& own = high[i];
    const std::vector<int>& near = rule_.neighbours[own.channel];
    bool is_beaten = false;
    for_each_near(high, i, own.unit < 0 ? rule_.exclusion : -1, [&](const Peeled& other) {
      is_beaten = is_beaten || (other.unit < 0 && beats(other, other.score, own, own.score) &&
                                std::binary_search(near.begin(), near.end(), other.channel));
    });
    for_each_near(high, i, own.unit < 0 && ringing_ > 0 ? ringing_ : -1, [&](const Peeled& other) {
      is_beaten = is_beaten || (is_echo_of(other.score, own.score, std::abs(other.row - own.row), ringing_,
                                           rule_.threshold) &&
                                std::binary_search(near.begin(), near.end(), other.channel));
    });
    if (!is_beaten) kept.push_back(own);
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    for_each_near(kept, i, 2 * together_, [&](const Peeled& other) {
      if (std::max(kept[i].unit, other.unit) >= 0 &&
          is_within(kept[i].channel, other.channel, 2 * kTogetherUm))
        kept[i].is_crowded = true;
    });
  }
  return kept;
}

}  // namespace dspk
