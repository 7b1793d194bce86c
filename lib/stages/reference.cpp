#include "stages/local_reference.h"
#include "stages/steps.h"

namespace dspk {
namespace {

constexpr size_t kLargeGroup = 32;
constexpr int kSortedPool = 8;    // So few are sooner sorted for each channel than searched once.
constexpr size_t kSafePool = 24;  // A probe of 32 channels may have lost some.

/// For pools that share no channel, and hold all.
class Reference : public Stage {
 public:
  Reference(Stream stream, Neighbours pools, std::string method, bool is_in_place)
      : Stage(std::move(stream)),
        pools_(std::move(pools)),
        method_(std::move(method)),
        is_in_place_(is_in_place) {}

  bool is_in_place() const override { return is_in_place_; }

  std::string summary() const override {
    return fmt::format("{} of {}", method_,
                       pools_.size() == 1 ? "all channels" : fmt::format("each of {} groups", pools_.size()));
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    std::vector<int> starts = {0};
    std::vector<std::array<int, 2>> runs;
    bool is_aligned = true;
    for (const std::vector<int>& pool : pools_) {
      for (size_t i = 0; i < pool.size(); ++i) {
        if (i == 0 || pool[i] != pool[i - 1] + 1) runs.push_back({pool[i], 0});
        ++runs.back()[1];
      }
      starts.push_back(static_cast<int>(runs.size()));
      is_aligned = is_aligned && (pool[0] % 8 == 0 || pool.size() < 8);
    }
    const size_t gathered =
        is_aligned && runs.size() == pools_.size() ? 0 : std::bit_ceil<size_t>(std::max(widest(pools_), 128));
    times_ = device.tuning().vector_width == 1 ? 1 : 16;
    kernel_ = device.kernel("reference", "reference", 1,
                            {{"METHOD", method_ + "s"},
                             {"TIMES", std::to_string(times_)},
                             {"GATHERED", std::to_string(gathered)}});
    starts_ = device.upload(starts);
    runs_ = device.upload(runs);
  }

  void run(Device& device, const Work& work) override {
    device.launch(kernel_, ceil_div(work.rows(), times_) * std::ssize(pools_), work.in.at(work.range.begin),
                  work.out.at(work.range.begin), work.rows(), work.out.shape.stride,
                  static_cast<int>(pools_.size()), starts_, runs_);
  }

 private:
  Neighbours pools_;
  std::string method_;
  bool is_in_place_;
  int times_ = 1;  ///< Rows in a work-item.
  cl::Kernel kernel_;
  cl::Buffer starts_, runs_;
};

Neighbours disjoint_pools(const Stream& stream, bool by_group) {
  std::map<std::optional<int>, std::vector<int>> members;
  for (int c = 0; c < stream.size(); ++c)
    members[by_group ? stream.channels[c].site.group : std::nullopt].push_back(c);
  Neighbours pools;
  for (auto& group : members) pools.push_back(std::move(group.second));
  return pools;
}

Neighbours pool_of_each(const Neighbours& pools, int channels) {
  Neighbours by_channel(channels);
  for (const std::vector<int>& pool : pools) {
    for (const int channel : pool) by_channel[channel] = pool;
  }
  return by_channel;
}

std::string default_scope(const Stream& stream) {
  const Neighbours groups = disjoint_pools(stream, true);
  const bool are_large = std::all_of(groups.begin(), groups.end(),
                                     [](const auto& group) { return group.size() >= kLargeGroup; });
  return groups.size() > 1 && are_large ? "group" : "global";
}

/// Whether a spike on `channel` would lie on so much of `pool` as to move its mean or median.
bool cancels_spikes(const std::vector<Site>& sites, int channel, const std::vector<int>& pool) {
  constexpr double kSpikeRadiusUm = 50;
  const Site& site = sites[channel];
  if (pool.size() >= kSafePool) return false;
  if (!site.is_placed()) return true;
  return 5 * std::count_if(pool.begin(), pool.end(),
                           [&](int other) { return is_within(site, sites[other], kSpikeRadiusUm); }) >
         std::ssize(pool);
}

/// The size of a pool that cancels spikes, if one does.
std::optional<size_t> harmful_size(const std::vector<Site>& sites, const Neighbours& pools, bool is_local) {
  for (int i = 0; i < std::ssize(pools); ++i) {
    for (const int channel : is_local ? std::vector{i} : pools[i]) {
      if (cancels_spikes(sites, channel, pools[i])) return pools[i].size();
    }
  }
  return std::nullopt;
}

/// Lets groups that have become too small, as by bad channels, share the largest one's reference.
void merge_small_groups(Neighbours& pools, Chain& chain) {
  const std::vector<Site> sites = chain.stream().sites();
  std::stable_sort(pools.begin(), pools.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  while (pools[0].size() >= kSafePool && harmful_size(sites, {pools.back()}, false)) {
    chain.warnings.add("step {}: a group of only {} channels shares the largest group's reference",
                       chain.step, pools.back().size());
    pools[0].insert(pools[0].end(), pools.back().begin(), pools.back().end());
    pools.pop_back();
  }
  std::sort(pools[0].begin(), pools[0].end());
}

Neighbours local_pools(const Settings& settings, const Chain& chain) {
  Neighbours pools =
      rings(chain.stream().sites(), settings.get<double>("inner_um"), settings.get<double>("radius_um"));
  if (widest(pools) > kMaxLocalPool) {
    settings.unsuited("radius_um")
        .fail("takes in {} channels, and the limit is {}; lower it, or use the scope group", widest(pools),
              kMaxLocalPool);
  }
  if (const auto alone = std::count(pools.begin(), pools.end(), std::vector<int>()); alone > 0)
    chain.warnings.add(
        "step {}: {} channels have no other of their group beyond inner_um, and stay as they are", chain.step,
        alone);
  return pools;
}

void add(Settings& settings, Chain& chain) {
  const Stream& stream = chain.stream();
  const auto method = settings.get<std::string>("method");
  const auto scope = settings.resolve("scope", default_scope(stream));
  for (const char* key : {"inner_um", "radius_um"}) {
    if (scope != "local" && settings.has(key)) settings.wrong(key).fail("applies only to the scope local");
  }
  if (scope == "local" && settings.resolve("inner_um", 50.0) >= settings.resolve("radius_um", 200.0))
    settings.wrong("inner_um").fail("{} is not below radius_um", settings.get<double>("inner_um"));
  const bool is_local = scope == "local" && stream.has_geometry();
  if (scope == "local" && !is_local)
    chain.warnings.note("step {}: with no positions_um, the radii are skipped, and the scope is the group",
                        chain.step);

  Neighbours pools = is_local ? local_pools(settings, chain) : disjoint_pools(stream, scope != "global");
  const bool avoids_harm = settings.get<std::string>("few_channels") == "skip";
  if (avoids_harm && !is_local) merge_small_groups(pools, chain);
  if (const std::optional<size_t> size = harmful_size(stream.sites(), pools, is_local)) {
    if (avoids_harm)
      return chain.warnings.note(
          "step {} is skipped: over only {} channels it would cancel part of each spike", chain.step, *size);
    chain.warnings.add(
        "step {}: a reference over only {} channels also cancels part of any spike that they share",
        chain.step, *size);
  }
  if (!is_local && method == "median" && widest(pools) <= kSortedPool)
    return chain.append(local_median(stream, pool_of_each(pools, stream.size())));
  const bool is_only_reader = !chain.is_shared && chain.line.spikes == kNoNode &&
                              !chain.nodes[chain.line.signal].stage->is_in_place();
  if (!is_local)
    return chain.append(std::make_unique<Reference>(stream, std::move(pools), method, is_only_reader));
  chain.append((method == "mean" ? local_mean : local_median)(stream, std::move(pools)));
}

}  // namespace

Step reference_step() {
  return {
      "reference",
      "Subtracts from each sample what a pool of channels has in common at that time.",
      {{"method", type::choice({"median", "mean"}), "The median is exact, as NumPy's.", "median"},
       {"scope", type::choice({"global", "group", "local"}),
        "The pool: all channels, a channel's group, or a ring around it. By default `group` where there are "
        "several "
        "groups and each has 32 channels or more, else `global`."},
       {"inner_um", type::number(0, 1e9), "For `local`: the ring lies beyond this distance, by default 50."},
       {"radius_um", type::positive(1e9),
        "For `local`: the ring ends here, by default at 200, but has at least 5 channels."},
       {"few_channels", type::choice({"warn", "skip"}),
        "What to do where a pool is so small and close that it would cancel part of each spike.", "warn"}},
      add};
}

}  // namespace dspk
