#include "io/formats/hdf5_recording.h"

#include <cstring>
#include <map>

#include "io/formats/blocks.h"
#include "io/formats/flat.h"
#include "io/formats/inflate.h"

namespace dspk {
namespace {

constexpr int64_t kLeastBlockBytes = 4 << 20;
constexpr int64_t kMostBlockBytes = 256 << 20;
constexpr int64_t kMostBlocks = 10'000'000;

/// Undoes HDF5's shuffle filter, which stores the first bytes of all values, then the second, and so on.
template <size_t kBytes>
void unshuffle(std::span<const std::byte> from, std::span<std::byte> to) {
  const size_t count = from.size() / kBytes;
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < kBytes; ++byte) to[i * kBytes + byte] = from[byte * count + i];
  }
}

/// The library inflates on one thread, with zlib. This takes the chunks from it as they are stored, so that
/// all threads can inflate, and faster. False if a chunk is out of the ordinary, which is left to the
/// library.
bool read_chunks(const Hdf5Object& data, const Hdf5Chunks& chunks, const RecordingInfo& info, Range rows,
                 std::span<std::byte> bytes) {
  const int64_t channels = std::ssize(info.columns);
  const int64_t item = info.dtype.bytes;
  const size_t size = chunks.rows * chunks.columns * item;
  std::vector<std::byte> values;
  std::vector<std::byte> spare;
  for (int64_t row = rows.begin; row < rows.end; row += chunks.rows) {
    for (int64_t column = 0; column < channels; column += chunks.columns) {
      if (!data.read_chunk(row, column, values)) return false;
      for (auto filter = chunks.filters.rbegin(); filter != chunks.filters.rend(); ++filter) {
        spare.resize(size);
        if (*filter == H5Z_FILTER_DEFLATE) {
          if (!inflate(values, spare)) return false;
        } else if (*filter == H5Z_FILTER_SHUFFLE && values.size() == size) {
          with_type(info.dtype, [&]<class T>(T) { unshuffle<sizeof(T)>(values, spare); });
        } else {
          return false;
        }
        std::swap(values, spare);
      }
      if (values.size() != size) return false;
      for (int64_t t = row; t < std::min(row + chunks.rows, rows.end); ++t) {
        std::memcpy(&bytes[((t - rows.begin) * channels + column) * item],
                    &values[(t - row) * chunks.columns * item],
                    std::min(chunks.columns, channels - column) * item);
      }
    }
  }
  return true;
}

}  // namespace

std::unique_ptr<Recording> open_dataset(RecordingInfo info, const Hdf5Object& data, int threads) {
  const std::map<std::string, hid_t> unpackable = {
      {"int8", H5T_NATIVE_INT8},     {"uint8", H5T_NATIVE_UINT8}, {"int16", H5T_NATIVE_INT16},
      {"uint16", H5T_NATIVE_UINT16}, {"int32", H5T_NATIVE_INT32}, {"uint32", H5T_NATIVE_UINT32},
      {"float32", H5T_NATIVE_FLOAT}};
  const std::string stored = data.dtype_name();
  const std::string dtype = unpackable.contains(stored) ? stored : "float32";
  const hid_t type = unpackable.at(dtype);
  info.stored = stored;
  info.dtype = dtype_named(dtype);
  const bool is_as_stored = data.has_type(type);
  if (const auto offset = data.plain_offset(); offset && is_as_stored)
    return open_flat(std::move(info), *offset);

  // Blocks are whole rows of chunks, so that each chunk is inflated once.
  const std::optional<Hdf5Chunks> chunks = data.chunks();
  const int64_t whole_chunks =
      round_up(ceil_div(kLeastBlockBytes, info.frame_bytes()), chunks ? chunks->rows : 1);
  const int64_t rows = std::min(whole_chunks, kMostBlockBytes / info.frame_bytes());
  const bool takes_chunks = chunks && is_as_stored && rows == whole_chunks && chunks->columns <= kMaxChannels;
  const int64_t samples = info.samples.value_or(0);
  if (samples / rows > kMostBlocks) data.place().fail("is larger than the limit of 40 TiB");
  std::vector<int64_t> bounds;
  for (int64_t begin = 0; begin < samples; begin += rows) bounds.push_back(begin);
  bounds.push_back(samples);
  info.data_files = {info.path};
  return std::make_unique<BlockRecording>(
      info, bounds, takes_chunks ? threads : 1, [=](size_t block, std::span<std::byte> bytes) {
        const Range range{bounds[block], bounds[block + 1]};
        if (!takes_chunks || !read_chunks(data, *chunks, info, range, bytes))
          data.read_rows(range, type, bytes);
      });
}

}  // namespace dspk
