#pragma once

#include "stages/packer.h"
#include "stages/writer.h"

namespace dspk {

/// Writes samples as its step's Storage says, and counts those that do not fit.
class SampleWriter : public Writer {
 public:
  SampleWriter(Stream stream, std::string file, const Storage& storage)
      : Writer(std::move(stream)), file_(std::move(file)), storage_(storage) {}

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    if (storage_.dtype.is_integer()) clamped_ = add_tape(folder, clamped_tape(file_), array_of(kInt64));
  }
  void describe(Json& run) const override {
    if (clamped_ != nullptr)
      run["pending"]["rounded"].push_back({{"file", file_}, {"gain_uv", storage_.gain_uv}});
  }

 protected:
  const std::string& file() const { return file_; }
  const Storage& storage() const { return storage_; }
  Packer& packer() { return *packer_; }
  /// Fails if a gain that was guessed does not suit the signal.
  void prepare_packer(Device& device, Fit& fit, int vector_width);

 private:
  void before_flush() final {
    if (clamped_ != nullptr) clamped_->append_one(packer_->take_clamped());
  }

  std::string file_;
  Storage storage_;
  std::unique_ptr<Packer> packer_;
  Tape* clamped_ = nullptr;
};

}  // namespace dspk
