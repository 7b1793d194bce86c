#include "results/tape.h"

#include <utility>

#include "base/stop.h"

namespace dspk {
namespace {

// Shared file systems are slow at small writes.
constexpr size_t kBufferBytes = 1 << 20;
constexpr size_t kLeastDirectBytes = kBufferBytes / 4;
constexpr int64_t kCopyBytes = 8 << 20;

}  // namespace

void Tape::attach(File file, int64_t kept_bytes) {
  written_ = std::max<int64_t>(0, kept_bytes - form_.header_bytes());
  if (form_.strips == 1) file.truncate(kept_bytes);
  file_ = std::move(file);
}

void Tape::append(std::span<const std::byte> data) {
  if (data.size() >= kLeastDirectBytes || form_.strips > 1) {
    flush();
    return write(data);
  }
  if (pending_size_ >= kBufferBytes) flush();
  if (pending_size_ + data.size() > pending_.size())
    pending_.resize(std::max(pending_size_ + data.size(), std::min(2 * pending_.size(), kBufferBytes)));
  std::copy(data.begin(), data.end(), pending_.begin() + static_cast<std::ptrdiff_t>(pending_size_));
  pending_size_ += data.size();
}

void Tape::append_file(const std::filesystem::path& path) {
  flush();
  const File other = File::open(path);
  const int64_t each =
      (static_cast<int64_t>(std::filesystem::file_size(path)) - form_.header_bytes()) / form_.strips;
  std::vector<std::byte> buffer(std::min(each, kCopyBytes));
  for (int64_t strip = 0; strip < form_.strips; ++strip) {
    for (int64_t done = 0; done < each; done += kCopyBytes) {
      throw_if_stopped();
      const auto piece = std::span(buffer).first(std::min(kCopyBytes, each - done));
      other.read(piece, form_.header_bytes() + strip * each + done);
      file_.value().write(piece, end_of(strip) + done);
    }
  }
  written_ += each * form_.strips;
}

void Tape::flush() { write(std::span(pending_).first(std::exchange(pending_size_, 0))); }

void Tape::finish() {
  flush();
  if (form_.array) file_.value().write(form_.array->header(rows()));
}

void Tape::write(std::span<const std::byte> data) {
  const int64_t each = std::ssize(data) / form_.strips;
  for (int64_t strip = 0; strip < form_.strips; ++strip)
    file_.value().write(data.subspan(strip * each, each), end_of(strip));
  written_ += std::ssize(data);
}

int64_t Tape::end_of(int64_t strip) const {
  return form_.header_bytes() + strip * (form_.known_bytes / form_.strips) + written_ / form_.strips;
}

}  // namespace dspk
