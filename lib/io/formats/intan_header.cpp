#include "io/formats/intan_header.h"

#include <array>
#include <fstream>

#include "io/recording.h"

namespace dspk {
namespace {

constexpr uint32_t kMagic = 0xC6912702;
constexpr uint32_t kStimulationMagic = 0xD69127AC;
constexpr int64_t kMaxHeaderBytes = 16 << 20;

enum ChannelType { amplifier, aux_input, supply, adc, digital_in, digital_out, kTypes };

class Fields {
 public:
  explicit Fields(const std::filesystem::path& path)
      : place_(file_place(path)), file_(path, std::ios::binary) {
    if (!file_) place_.fail("cannot open: {}", std::strerror(errno));
  }

  const Place& place() const { return place_; }
  int64_t position() const { return position_; }

  template <class T>
  T next() {
    T value{};
    if (!file_.read(reinterpret_cast<char*>(&value), sizeof(T)))
      place_.fail("ends within its header, after {} bytes", position_);
    if ((position_ += sizeof(T)) > kMaxHeaderBytes)
      place_.fail("its header is longer than the limit of 16 MiB");
    return value;
  }

  void skip(int bytes) {
    while (bytes-- > 0) next<char>();
  }

  /// UTF-16. Only the native names are used, which are ASCII.
  std::string text() {
    const auto bytes = next<uint32_t>();
    std::string result;
    for (uint32_t i = 0; bytes != 0xFFFFFFFF && i < bytes / 2; ++i)
      result += static_cast<char>(next<uint16_t>());
    return result;
  }

 private:
  Place place_;
  std::ifstream file_;
  int64_t position_ = 0;
};

/// Counts the enabled channels of each type, and names the amplifiers and digital inputs.
std::array<int, kTypes> read_channels(Fields& fields, IntanHeader& header) {
  std::array<int, kTypes> counts{};
  for (int groups = fields.next<int16_t>(); groups > 0; --groups) {
    fields.text();  // Name.
    fields.text();  // Prefix.
    const bool is_enabled = fields.next<int16_t>() != 0;
    const int channels = fields.next<int16_t>();
    fields.skip(2);  // How many of them are amplifiers.
    for (int i = 0; is_enabled && i < channels; ++i) {
      const std::string name = fields.text();
      fields.text();  // The user's name for it.
      const int order = fields.next<int16_t>();
      fields.skip(2);  // The user's order.
      const int type = fields.next<int16_t>();
      const bool is_saved = fields.next<int16_t>() != 0;
      fields.skip(20);  // Chip channel, stream, trigger and impedance.
      if (type < 0 || type >= kTypes)
        fields.place().fail("channel {:.20} has the unknown type {}", name, type);
      if (!is_saved) continue;
      ++counts[type];
      if (type == amplifier) header.amplifiers.push_back(name);
      if (type == digital_in && order >= 0 && order < 16) header.digital_inputs[order] = name;
    }
  }
  return counts;
}

}  // namespace

IntanHeader read_intan_header(const std::filesystem::path& path) {
  Fields fields(path);
  const auto magic = fields.next<uint32_t>();
  if (magic == kStimulationMagic) fields.place().fail("is an Intan RHS file, and only RHD is read");
  if (magic != kMagic)
    fields.place().fail("is not an Intan RHD file: its magic number is {:#010x}, not {:#010x}", magic,
                        kMagic);
  const int major = fields.next<int16_t>();
  const std::pair<int, int> version{major, fields.next<int16_t>()};
  if (major < 1 || major > 3) fields.place().fail("is of RHD version {}, and only 1 to 3 are known", major);

  IntanHeader header{.sample_rate_hz = fields.next<float>()};
  fields.skip(36);  // Filter and impedance settings.
  for (int note = 0; note < 3; ++note) fields.text();
  const int temperatures = version >= std::pair(1, 1) ? fields.next<uint16_t>() : 0;
  if (version >= std::pair(1, 3)) fields.skip(2);  // Board mode.
  if (major >= 2) fields.text();                   // Reference channel.
  const std::array<int, kTypes> counts = read_channels(fields, header);
  if (counts[amplifier] == 0 || counts[amplifier] > kMaxChannels) {
    fields.place().fail("has {} amplifier channels; expected 1 to the limit of {}", counts[amplifier],
                        kMaxChannels);
  }

  header.bytes = fields.position();
  header.aux_inputs = counts[aux_input];
  const int64_t samples = header.block_samples = major >= 2 ? 128 : 60;
  header.digital_offset = 4 * samples + 2 * (samples * (counts[amplifier] + counts[adc]) +
                                             samples / 4 * counts[aux_input] + counts[supply] + temperatures);
  // All digital inputs share one word a sample, and so do all outputs.
  header.block_bytes = header.digital_offset +
                       2 * samples * (std::min(counts[digital_in], 1) + std::min(counts[digital_out], 1));
  return header;
}

}  // namespace dspk
