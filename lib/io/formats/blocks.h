#pragma once

#include <future>
#include <map>
#include <mutex>

#include "io/recording.h"

namespace dspk {

/// A recording that can only be decoded in large blocks. Decodes those ahead of the reader on other threads.
class BlockRecording : public Recording {
 public:
  /// Gives the samples of a block in the recording's layout. Runs on several threads at once.
  using Decode = std::function<void(size_t block, std::span<std::byte> bytes)>;

  /// Block i has the samples from bounds[i] up to bounds[i + 1].
  BlockRecording(RecordingInfo described, std::vector<int64_t> bounds, int threads, Decode decode);

  void read(Range part, Range whole, std::span<std::byte> bytes) const override;
  void expect(const std::vector<Range>& ranges) const override;
  void rest() const override;
  int64_t cache_bytes() const override { return static_cast<int64_t>(ahead_ + kBehind + 1) * largest_bytes_; }

  /// The most that a reader should give as one block, decoded.
  static constexpr int64_t kMaxBlockBytes = int64_t{1} << 30;

 private:
  static constexpr size_t kBehind = 1;  // Reads arrive a little out of order.

  struct Samples {
    Range range;
    std::shared_ptr<std::byte[]> storage;
    std::span<std::byte> bytes;
  };

  Range block_range(size_t block) const { return {bounds_[block], bounds_[block + 1]}; }
  size_t block_at(int64_t sample) const;
  Samples room_for(Range range) const;
  Samples decoded(size_t block) const;
  std::shared_future<Samples> request(size_t block) const;

  std::vector<int64_t> bounds_;
  Decode decode_;
  int64_t largest_bytes_ = 0;
  size_t ahead_;
  mutable std::vector<Samples> expected_;
  mutable std::mutex mutex_;
  mutable std::map<size_t, std::shared_future<Samples>> blocks_;  // Last, so that its tasks end first.
};

}  // namespace dspk
