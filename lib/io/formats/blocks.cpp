#include "io/formats/blocks.h"

#include "base/parallel.h"
#include "base/stop.h"

namespace dspk {
namespace {

constexpr int64_t kMaxHeldBytes = 512 << 20;  // Each, for reading ahead and for what is expected.

}  // namespace

BlockRecording::BlockRecording(RecordingInfo described, std::vector<int64_t> bounds, int threads,
                               Decode decode)
    : Recording(std::move(described)), bounds_(std::move(bounds)), decode_(std::move(decode)) {
  for (size_t block = 0; block + 1 < bounds_.size(); ++block) {
    largest_bytes_ = std::max(largest_bytes_, block_range(block).size() * info().frame_bytes());
  }
  ahead_ = std::clamp<int64_t>(kMaxHeldBytes / std::max<int64_t>(largest_bytes_, 1), 1, threads);
}

size_t BlockRecording::block_at(int64_t sample) const {
  return std::upper_bound(bounds_.begin(), bounds_.end(), sample) - bounds_.begin() - 1;
}

BlockRecording::Samples BlockRecording::room_for(Range range) const {
  const size_t size = range.size() * info().frame_bytes();
  const std::shared_ptr<std::byte[]> storage(new std::byte[size]);  // Not zeroed first.
  return {range, storage, {storage.get(), size}};
}

BlockRecording::Samples BlockRecording::decoded(size_t block) const {
  Samples samples = room_for(block_range(block));
  decode_(block, samples.bytes);
  return samples;
}

std::shared_future<BlockRecording::Samples> BlockRecording::request(size_t block) const {
  const std::lock_guard lock(mutex_);
  std::erase_if(blocks_, [&](const auto& held) {
    return held.first + kBehind < block || held.first > block + 2 * ahead_ + kBehind;
  });
  for (size_t next = block; next <= block + ahead_ && next + 1 < bounds_.size(); ++next) {
    if (!blocks_.contains(next))
      blocks_[next] = std::async(std::launch::async, [this, next] { return decoded(next); });
  }
  return blocks_.at(block);
}

void BlockRecording::read(Range part, Range whole, std::span<std::byte> bytes) const {
  for (const Samples& samples : expected_) {
    if (samples.range.begin > part.begin || samples.range.end < part.end) continue;
    return copy_samples(info().strips(), part, samples.bytes, samples.range, bytes, whole);
  }
  for (size_t block = block_at(part.begin); bounds_[block] < part.end; ++block) {
    const Samples samples = request(block).get();
    copy_samples(info().strips(), part.within(samples.range), samples.bytes, samples.range, bytes, whole);
  }
}

// A fit reads short pieces several times over, and would otherwise decode a whole block for each, each time.
void BlockRecording::expect(const std::vector<Range>& ranges) const {
  expected_.clear();
  std::vector<Samples> pieces;
  std::vector<size_t> blocks;
  int64_t held = 0;
  for (const Range range : ranges) {
    if ((held += range.size() * info().frame_bytes()) > kMaxHeldBytes) break;
    pieces.push_back(room_for(range));
    for (size_t block = block_at(range.begin); bounds_[block] < range.end; ++block) blocks.push_back(block);
  }
  std::sort(blocks.begin(), blocks.end());
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());

  in_parallel(std::ssize(blocks), static_cast<int64_t>(ahead_), [&](int i) {
    throw_if_stopped();
    const Samples block = decoded(blocks[i]);
    for (const Samples& piece : pieces)
      copy_samples(info().strips(), piece.range.within(block.range), block.bytes, block.range, piece.bytes,
                   piece.range);
  });
  expected_ = std::move(pieces);
}

void BlockRecording::rest() const {
  const std::lock_guard lock(mutex_);
  blocks_.clear();
}

}  // namespace dspk
