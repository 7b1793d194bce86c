#include "io/formats/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "base/stop.h"

namespace dspk {
namespace {

constexpr int kPipeBytes = 1 << 20;  // The most that Linux allows by default.
constexpr int kPatienceMs = 100;     // Between looks at whether the run has stopped.

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Blame::recording, "standard input: {}", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace

PipedFrames::PipedFrames(RecordingInfo described, int64_t header_bytes)
    : Recording(std::move(described)), position_(-header_bytes) {
  if (::isatty(STDIN_FILENO) != 0) fail("it is a terminal; pipe the recording in, or name its file");
  ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, kPipeBytes);  // Only a hint.
}

void PipedFrames::hold(Range head) {
  const int64_t frame = info().frame_bytes();
  std::vector<std::byte> skipped(kPipeBytes);
  while (position_ < head.begin * frame && !known_samples())
    take(std::span(skipped).first(std::min<int64_t>(kPipeBytes, head.begin * frame - position_)));
  if (head.size() <= head_.size()) return;
  head_bytes_.resize(head.size() * frame);
  take(std::span(head_bytes_).subspan(head_.size() * frame));
  head_ = head;
}

void PipedFrames::read(Range part, Range whole, std::span<std::byte> bytes) const {
  if (const Range held = part.within(head_); !held.empty()) {
    copy_samples(info().strips(), held, head_bytes_, head_, bytes, whole);
    part.begin = held.end;
  }
  if (part.empty()) return;
  const int64_t frame = info().frame_bytes();
  std::unique_lock lock(mutex_);
  while (position_ != part.begin * frame && !known_samples() && !is_abandoned_ && !failure_)
    moved_on_.wait_for(lock, std::chrono::milliseconds(kPatienceMs));
  try {
    if (!failure_) take(bytes.subspan((part.begin - whole.begin) * frame, part.size() * frame));
  } catch (...) {
    failure_ = std::current_exception();
  }
  moved_on_.notify_all();
  if (failure_) std::rethrow_exception(failure_);
}

std::optional<int64_t> PipedFrames::known_samples() const {
  const int64_t samples = samples_;
  return samples < 0 ? std::nullopt : std::optional(samples);
}

void PipedFrames::take(std::span<std::byte> bytes) const {
  while (!bytes.empty() && !known_samples() && !is_abandoned_) {
    throw_if_stopped();
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (::poll(&input, 1, kPatienceMs) <= 0) continue;
    const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0) fail("cannot read: {}", std::generic_category().message(errno));
    if (count == 0) reach_end();
    position_ += count;
    bytes = bytes.subspan(count);
  }
  if (position_ >= kMostSamples * info().frame_bytes())
    fail("it passes the limit of {} samples", kMostSamples);
  std::fill(bytes.begin(), bytes.end(), std::byte{0});
}

void PipedFrames::reach_end() const {
  const int64_t frame = info().frame_bytes();
  if (position_ <= 0) fail("it ended before its first sample");
  const int64_t frames = position_ / frame;
  if (position_ % frame != 0)
    fail_on_broken_frame({"standard input", Blame::recording}, info(), position_, false);
  samples_ = frames;
}

}  // namespace dspk
