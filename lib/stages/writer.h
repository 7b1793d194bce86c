// The stages that write results. They keep nothing from one range to the next but what is on their tapes, so
// a run can begin at any sample. What needs all of a recording is left to conclusion/conclude.h.
#pragma once

#include "ocl/staging.h"
#include "results/result_folder.h"
#include "stages/stage.h"

namespace dspk {

class Writer : public Sink {
 public:
  using Sink::Sink;

  /// Before prepare(). The result is of so many samples of its stream; 0 if that is not known.
  virtual void open(ResultFolder& folder, int64_t samples) = 0;
  /// After prepare(): adds its part to run.json, and under `pending` what the conclusions must know.
  virtual void describe(Json& /*run*/) const {}

  /// Writes out all that run() has made so far, and notes how much that is.
  void flush(FileBytes& bytes) {
    outbox_.wait();
    before_flush();
    for (Tape* tape : tapes_) {
      tape->flush();
      bytes[tape->name()] = tape->file_bytes();
    }
  }

 protected:
  Tape* add_tape(ResultFolder& folder, const std::string& name, const TapeForm& form) {
    return tapes_.emplace_back(&folder.add_tape(name, form));
  }
  /// Appends to `tape`, or with none to standard output, the `bytes` with which `enqueue`'s kernel fills a
  /// buffer.
  void send(Device& device, int64_t bytes, const std::function<void(const cl::Buffer&)>& enqueue,
            Tape* tape) {
    outbox_.send(device, bytes, enqueue, [tape](std::span<std::byte> data) {
      tape != nullptr ? tape->append(data) : write_standard_output(data);
    });
  }
  virtual void before_flush() {}

 private:
  std::vector<Tape*> tapes_;
  Outbox outbox_;
};

}  // namespace dspk
