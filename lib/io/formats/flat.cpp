#include "io/formats/flat.h"

#include "io/file.h"

namespace dspk {
namespace {

class Flat : public Recording {
 public:
  Flat(RecordingInfo described, int64_t header_bytes)
      : Recording(std::move(described)), header_bytes_(header_bytes) {
    if (!info().samples) return;
    file_ = std::make_unique<File>(File::open(info().path));
    info().data_files = {info().path};
  }

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    const Strips strips = info().strips();
    for (int64_t i = 0; i < strips.count; ++i) {
      file_->read(bytes.subspan(strips.offset(i, part.begin - whole.begin, whole.size()),
                                part.size() * strips.sample_bytes),
                  header_bytes_ + strips.offset(i, part.begin, info().samples.value_or(0)));
    }
  }

 private:
  std::unique_ptr<File> file_;
  int64_t header_bytes_;
};

}  // namespace

std::unique_ptr<Recording> open_flat(RecordingInfo info, int64_t header_bytes) {
  return std::make_unique<Flat>(std::move(info), header_bytes);
}

int64_t whole_units(const std::filesystem::path& path, int64_t header_bytes, int64_t unit,
                    Warnings& warnings) {
  const int64_t bytes = static_cast<int64_t>(std::filesystem::file_size(path)) - header_bytes;
  if (bytes < unit)
    file_place(path).fail("holds no samples: it has {} bytes, where the first would take {}", bytes, unit);
  if (bytes % unit != 0) {
    warnings.add("{} was cut off, as by a crash: its last {} bytes are not a whole {}, and are not read",
                 path.string(), bytes % unit, unit);
  }
  return bytes / unit;
}

}  // namespace dspk
