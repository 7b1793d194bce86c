// A result file that grows with the recording. What consecutive stretches append to it, put end to end, is
// what one run over them all appends. Resuming and merging rest on that.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "io/file.h"
#include "io/npy.h"

namespace dspk {

struct TapeForm {
  std::optional<ArrayForm> array;  ///< None for bytes without a header.
  int64_t known_bytes = 0;         ///< What it will hold in the end, where that is known beforehand.
  int64_t strips = 1;              ///< A channel-major file grows in several places, and needs known_bytes.

  int64_t header_bytes() const { return array ? ArrayForm::kHeaderBytes : 0; }
};

inline TapeForm array_of(Dtype dtype, std::vector<int64_t> row_shape = {}) {
  return {ArrayForm{dtype, std::move(row_shape)}};
}

class Tape {
 public:
  Tape(std::string name, TapeForm form) : name_(std::move(name)), form_(std::move(form)) {}

  const std::string& name() const { return name_; }
  const TapeForm& form() const { return form_; }
  /// Without the header.
  int64_t bytes() const { return written_ + static_cast<int64_t>(pending_size_); }
  /// What its file has for sure, once it is flushed. The header comes last.
  int64_t file_bytes() const { return bytes() == 0 ? 0 : form_.header_bytes() + bytes(); }
  int64_t rows() const { return bytes() / form_.array.value().row_bytes(); }

  /// Goes on from where file_bytes() was `kept_bytes`.
  void attach(File file, int64_t kept_bytes);

  /// Buffered. With several strips, `data` has an equal piece for each.
  void append(std::span<const std::byte> data);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  template <class T>
  void append_one(T value) {
    if (pending_size_ + sizeof(T) > pending_.size()) return append(std::as_bytes(std::span(&value, 1)));
    std::memcpy(&pending_[pending_size_], &value, sizeof(T));
    pending_size_ += sizeof(T);
  }
  /// Appends the content of a finished tape of the same form.
  void append_file(const std::filesystem::path& path);

  void flush();
  /// Also writes the header, now that the length is known.
  void finish();

  /// From a flushed tape of one strip.
  void read(std::span<std::byte> data, int64_t offset) const {
    file_.value().read(data, form_.header_bytes() + offset);
  }

 private:
  void write(std::span<const std::byte> data);
  /// Where the next byte of a strip goes.
  int64_t end_of(int64_t strip) const;

  std::string name_;
  TapeForm form_;
  std::optional<File> file_;
  int64_t written_ = 0;
  std::vector<std::byte> pending_;
  size_t pending_size_ = 0;
};

/// Reads the rows of a flushed array, in level memory. T must be of its dtype.
template <class T>
class TapeRows {
 public:
  explicit TapeRows(const Tape& tape)
      : tape_(tape), size_(tape.rows()), values_each_(tape.form().array.value().row_values()) {}

  int64_t size() const { return size_; }

  /// Valid until the next call. Quick for ascending rows.
  std::span<const T> operator[](int64_t row) {
    if (row < first_ || row >= end_) load(row);
    return std::span(held_).subspan((row - first_) * values_each_, values_each_);
  }

 private:
  void load(int64_t row) {
    constexpr int64_t kHeldValues = 1 << 16;
    first_ = row;
    end_ = std::min(size_, row + 1 + kHeldValues / values_each_);
    held_.resize((end_ - first_) * values_each_);
    tape_.read(std::as_writable_bytes(std::span(held_)), row * values_each_ * int64_t{sizeof(T)});
  }

  const Tape& tape_;
  int64_t size_;
  int64_t values_each_;
  int64_t first_ = 0;
  int64_t end_ = 0;
  std::vector<T> held_;
};

}  // namespace dspk
