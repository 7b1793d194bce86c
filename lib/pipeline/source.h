#pragma once

#include <deque>

#include "io/recording.h"
#include "ocl/staging.h"
#include "stages/stage.h"
#include "stages/unpacker.h"

namespace dspk {

/// The first stage: reads chunks ahead on other threads, and unpacks their signal columns to µV on the
/// device.
class Source : public Stage {
 public:
  /// The stream is `selection` of the recording; the chain sees nothing beyond it.
  Source(const Recording& recording, Range selection, int threads);

  std::string summary() const override;
  int64_t own_bytes(const Tuning& tuning, int64_t rows) const override;
  void open(ResultFolder& folder) override;
  void prepare(Device& device, Fit& fit) override;

  /// Until the next call, these ranges will be read several times over.
  void expect(std::vector<Range> ranges) const;

  /// Starts to read `range`, in chunks that end at `anchor` plus multiples of `step`.
  void start(const Device& device, Range range, int64_t step, int64_t anchor);
  /// The range that the next run() must be given.
  Range next() const { return requested_.front(); }
  void run(Device& device, const Work& work) override;

  /// The time for which run() has waited for the file.
  double waited_seconds() const { return waited_seconds_; }

 private:
  /// Reads the next chunk into the next slot, once the device has unpacked what that held.
  void request(const Device& device);
  void read(Range range, std::span<std::byte> bytes) const;

  const Recording& recording_;
  int threads_;
  std::unique_ptr<Unpacker> unpacker_;
  Range unrequested_;
  int64_t step_ = 1;
  int64_t anchor_ = 0;
  std::deque<Range> requested_;
  int64_t turn_ = 0;  ///< Of the chunk at the front.
  cl::Event last_unpacked_;
  double waited_seconds_ = 0;
  StagingRing ring_;  // Last, so that its tasks end first.
};

}  // namespace dspk
