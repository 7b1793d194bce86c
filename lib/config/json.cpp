#include "config/json.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "base/text.h"

namespace dspk {
namespace {

constexpr size_t kMaxBytes = size_t{64} << 20;
constexpr int kMaxDepth = 32;
constexpr size_t kMaxKeysInObject = 1000;

Json with_folded_keys(Json value) {
  if (value.is_array()) {
    for (Json& item : value) item = with_folded_keys(std::move(item));
  }
  if (!value.is_object()) return value;
  Json result = Json::object();
  for (const auto& item : value.items())
    result[folded(item.key())] = with_folded_keys(std::move(item.value()));
  return result;
}

std::string indented(const Json& value, const std::string& indent) {
  const auto is_object = [](const Json& item) { return item.is_object(); };
  const bool spreads =
      value.is_object() || (value.is_array() && std::any_of(value.begin(), value.end(), is_object));
  if (!spreads || value.empty()) return json_line(value);
  const std::string inner = indent + "  ";
  std::vector<std::string> lines;
  for (const auto& item : value.items()) {
    const std::string key = value.is_object() ? json_line(item.key()) + ": " : "";
    lines.push_back(inner + key + indented(item.value(), inner));
  }
  const char* brackets = value.is_object() ? "{}" : "[]";
  return fmt::format("{}\n{}\n{}{}", brackets[0], fmt::join(lines, ",\n"), indent, brackets[1]);
}

}  // namespace

Json parse_json(std::string_view text, const Place& place) {
  std::vector<std::set<std::string>> open_objects;
  // The guard keeps nothing, since the library's filtering takes time with the square of a list's length.
  const auto guard = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) place.fail("nested deeper than the limit of {} levels", kMaxDepth);
    if (event == Json::parse_event_t::object_start) {
      open_objects.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      open_objects.pop_back();
    } else if (event == Json::parse_event_t::key) {
      const std::string key = folded(parsed.get<std::string>());
      if (!open_objects.back().insert(key).second) place.fail("'{:.60}' is given twice; keep one", key);
      if (open_objects.back().size() > kMaxKeysInObject) {
        place.fail("more than the limit of {} keys in an object", kMaxKeysInObject);
      }
    }
    return event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start ||
           event == Json::parse_event_t::key;
  };
  try {
    const auto parse = [&](const Json::parser_callback_t& callback) {
      return Json::parse(text, callback, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    };
    parse(guard);
    return with_folded_keys(parse(nullptr));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const bool ends_early = message.find("unexpected '}'") != std::string_view::npos ||
                            message.find("unexpected ']'") != std::string_view::npos;
    place.fail("not valid JSON in UTF-8: {:.300}{}", message.substr(message.find("] ") + 2),
               ends_early ? ". Is there a comma after the last entry?" : "");
  }
}

std::string read_text(const Place& place) {
  std::ifstream file(place.file, std::ios::binary);
  return read_text(file, place);
}

std::string read_text(std::istream& file, const Place& place) {
  std::string text;
  std::string piece(size_t{1} << 16, '\0');
  while (file.read(piece.data(), std::ssize(piece)) || file.gcount() > 0) {
    text.append(piece, 0, file.gcount());
    if (text.size() > kMaxBytes)
      place.fail("larger than the limit of {} for a config or metadata", size_text(kMaxBytes));
  }
  if (!file.eof()) place.fail("cannot read: {}", std::strerror(errno));
  if (text.empty()) place.fail("the file is empty");
  return text;
}

Json read_json(const Place& place) { return parse_json(read_text(place), place); }

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_text(const Json& value) { return indented(value, "") + "\n"; }

}  // namespace dspk
