// JSON as people write it, and as dspk-cli writes it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/error.h"

namespace dspk {

using Json = nlohmann::ordered_json;

/// A value's place in a JSON text, and who is to blame if the value is wrong.
struct Place {
  std::string file;
  Blame blame = Blame::config;
  std::string pointer;

  Place operator/(std::string_view key) const { return {file, blame, fmt::format("{}/{}", pointer, key)}; }
  Place operator/(size_t index) const { return *this / std::to_string(index); }

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(blame, "{}: {}{}{}", file, pointer, pointer.empty() ? "" : ": ",
                fmt::format(format, std::forward<Args>(args)...));
  }
};

/// A file that belongs to a recording.
inline Place file_place(const std::filesystem::path& path) { return {path.string(), Blame::recording}; }

/// The content of the file that `place` names. Fails if it is empty, or larger than any config or metadata.
std::string read_text(const Place& place);
std::string read_text(std::istream& file, const Place& place);

/// Allows comments and a byte-order mark, and folds keys to lower case. Refuses a key given twice.
Json parse_json(std::string_view text, const Place& place);

/// As parse_json, from the file that `place` names.
Json read_json(const Place& place);

/// One line.
std::string json_line(const Json& value);

/// Indented, except that a list of plain values stays on one line. Ends in a line break.
std::string json_text(const Json& value);

}  // namespace dspk
