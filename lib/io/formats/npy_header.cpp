#include "io/formats/npy_header.h"

#include <regex>

#include "base/text.h"
#include "config/json.h"
#include "io/file.h"

namespace dspk {

std::string NpyHeader::dtype_name() const {
  return fmt::format("{}{}", kind == 'f' ? "float" : kind == 'i' ? "int" : "uint", 8 * item_bytes);
}

NpyHeader read_npy_header(const std::filesystem::path& path) {
  constexpr int64_t kMaxFieldBytes = 4096;  // An array of plain numbers needs about 100.
  const Place place = file_place(path);
  std::string start(std::min<size_t>(std::filesystem::file_size(path), kMaxFieldBytes + 12), '\0');
  const File file = File::open(path);
  file.read(std::as_writable_bytes(std::span(start)), 0);
  if (start.size() < 12 || !start.starts_with("\x93NUMPY"))
    place.fail("is not a .npy file: it does not start with \\x93NUMPY");
  if (start[6] < 1 || start[6] > 3)
    place.fail("is of .npy version {}, and only 1 to 3 are known", static_cast<int>(start[6]));
  const size_t prefix = start[6] == 1 ? 10 : 12;
  const size_t length = start[6] == 1 ? file.value_at<uint16_t>(8) : file.value_at<uint32_t>(8);
  if (prefix + length > start.size())
    place.fail("its header is cut off, or longer than the limit of {} bytes", kMaxFieldBytes);

  std::string fields = start.substr(prefix, length);
  std::erase(fields, ' ');
  const auto field = [&](const char* name, const std::string& value) {
    std::smatch match;
    if (!std::regex_search(fields, match, std::regex(fmt::format("['\"]{}['\"]:{}", name, value)))) {
      place.fail("its header's {} is not that of an array of plain numbers", name);
    }
    return match[1].str();
  };
  const std::string type = field("descr", "['\"]([<>|=](?:[iu][1248]|f[48]))['\"]");
  NpyHeader header{.bytes = static_cast<int64_t>(prefix + length),
                   .kind = type[1],
                   .item_bytes = type[2] - '0',
                   .is_big_endian = type[0] == '>',
                   .is_fortran_order = field("fortran_order", "(True|False)") == "True"};
  const std::string shape = field("shape", R"(\(((?:\d{1,15}L?,){0,32}(?:\d{1,15}L?)?)\))");
  for (const std::string_view size : split(shape, ",")) header.shape.push_back(std::stoll(std::string(size)));
  return header;
}

}  // namespace dspk
