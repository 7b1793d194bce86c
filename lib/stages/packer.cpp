#include "stages/packer.h"

namespace dspk {

std::vector<Key> Storage::keys() {
  return {{"dtype", type::choice({"float32", "int16"}),
           "`int16` rounds to nearest, clamps, and counts what it clamped.", "float32"},
          {"gain_uv", type::number(1e-12, 1e7),
           "For `int16`: µV a count. By default the input's smallest gain, 1 for float input, or 0.005 after "
           "`whiten`."}};
}

Storage Storage::from(Settings& settings, const Stream& stream) {
  const Dtype dtype = dtype_named(settings.get<std::string>("dtype"));
  if (!dtype.is_integer()) {
    if (settings.has("gain_uv")) settings.wrong("gain_uv").fail("applies only to the dtype int16");
    return {};
  }
  double finest = stream.channels.front().count_uv;
  for (const Channel& channel : stream.channels) finest = std::min(finest, channel.count_uv);
  const bool is_float = finest == 0 && !stream.is_whitened;
  if (finest == 0) finest = stream.is_whitened ? 0.005 : 1;
  const double gain_uv = settings.resolve("gain_uv", finest);
  return {dtype, gain_uv, is_float && gain_uv == 1};
}

Packer::Packer(Device& device, const Storage& storage, int vector_width)
    : device_(device),
      storage_(storage),
      vector_width_(vector_width),
      kernel_(device.kernel("pack", "pack", vector_width,
                            {{"STORED", std::string(storage.dtype.c_name)},
                             {"ROUNDS", storage.dtype.is_integer() ? "1" : "0"}})),
      counter_(device.upload(std::vector{0})) {}

void Packer::run(const Pointer& in, int rows, int channels, int stride, Layout layout,
                 const cl::Buffer& out) {
  const int64_t values = int64_t{rows} * channels;
  if (storage_.dtype.is_integer() && uncollected_ + values > INT32_MAX) collect();
  uncollected_ += values;
  const auto steps = Steps::dense(layout, rows, channels);
  const int rows_each = device_.tuning().rows_each(steps.column == 1);
  device_.launch(kernel_, ceil_div(rows, rows_each) * ceil_div(channels, vector_width_), in, out, rows,
                 rows_each, channels, stride, steps.row, steps.column,
                 static_cast<float>(1 / storage_.gain_uv), counter_);
}

void Packer::collect() {
  clamped_ += device_.download<int32_t>(counter_, 1)[0];
  device_.fill(counter_, 0, sizeof(int32_t));
  uncollected_ = 0;
}

int64_t Packer::take_clamped() {
  collect();
  return std::exchange(clamped_, 0);
}

}  // namespace dspk
