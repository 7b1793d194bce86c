#pragma once

#include <deque>

#include "io/recording.h"
#include "ocl/staging.h"
#include "stages/chain.h"
#include "stages/unpacker.h"

namespace dspk {

/// The signal columns, but for those `dropped`, in `selection` of a recording. A chain sees nothing beyond
/// it.
Stream signal_stream(const RecordingInfo& info, Range selection, const std::vector<int>& dropped);

/// The first stage: reads chunks ahead on other threads, and unpacks their signal columns to µV on the
/// device.
class Source : public Stage {
 public:
  /// `stream` may have no channels. The gaps between joined files count as damage that it finds.
  Source(Stream stream, const Recording& recording, Reading& reading, int threads)
      : Stage(std::move(stream)), recording_(recording), reading_(reading), threads_(threads) {}

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() override {
    if (!requested_.empty()) recording_.abandon();
  }

  std::string summary() const override;
  int64_t own_bytes(const Tuning& tuning, int64_t rows) const override;
  void prepare(Device& device, Fit& fit) override;

  /// Until the next call, these ranges will be read several times over.
  void expect(std::vector<Range> ranges) const;

  /// Starts to read `range`, in chunks that end at `anchor` plus multiples of `step`.
  void start(const Device& device, Range range, int64_t step, int64_t anchor);
  /// Waits until the next chunk is read. Returns the stream's length, which shrinks when a pipe ends.
  int64_t wait_for_next();
  /// The range that the next run() must be given.
  Range next() const { return requested_.front().within({0, stream().samples}); }
  void run(Device& device, const Work& work) override;

  /// The time for which it has waited for the file.
  double waited_seconds() const { return waited_seconds_; }

 private:
  /// Reads the next chunk into the next slot, once the device has unpacked what that held.
  void request(const Device& device);
  void read(Range range, std::span<std::byte> bytes) const;
  void unpack(Device& device, const cl::Buffer& stored, const Work& work);

  const Recording& recording_;
  Reading& reading_;
  int threads_;
  std::unique_ptr<Unpacker> unpacker_;
  Range unrequested_;
  int64_t step_ = 1;
  int64_t most_rows_ = 1;  ///< Pinning memory is slow, so short reads get small buffers.
  int64_t anchor_ = 0;
  std::deque<Range> requested_;
  int64_t turn_ = 0;  ///< Of the chunk at the front.
  cl::Event last_unpacked_;
  double waited_seconds_ = 0;
  std::array<std::vector<double>, StagingRing::kSlots> tapped_;
  StagingRing ring_;  // Last, so that its tasks end first.
};

}  // namespace dspk
