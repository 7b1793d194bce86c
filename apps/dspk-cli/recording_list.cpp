#include "recording_list.h"

#include <iostream>
#include <sstream>

#include "base/text.h"
#include "config/json.h"

namespace dspk {
namespace {

/// A line that names a file is taken as it is. Else it may have spaces or quotes around it, or be a comment.
std::string_view path_in(std::string_view line) {
  std::error_code missing;
  if (std::filesystem::exists(line, missing)) return line;
  line = trimmed(line);
  if (line.size() > 1 && line.front() == '"' && line.back() == '"') return line.substr(1, line.size() - 2);
  return line.starts_with('#') && !std::filesystem::exists(line, missing) ? "" : line;
}

}  // namespace

std::vector<std::string> listed_recordings(const std::string& list) {
  const Place place{list == kStandardStream ? "--from-list -" : list};
  std::string text = list == kStandardStream ? read_text(std::cin, place) : read_text(place);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    place.fail("is in UTF-16; save it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  const bool has_lines = text.find('\0') == std::string::npos;
  if (has_lines) std::replace(text.begin(), text.end(), '\r', '\n');
  std::vector<std::string> paths;
  std::istringstream entries(text);
  for (std::string entry; std::getline(entries, entry, has_lines ? '\n' : '\0');) {
    const std::string_view path = has_lines ? path_in(entry) : entry;
    if (!path.empty()) paths.emplace_back(path);
  }
  if (paths.empty()) place.fail("lists no recording");
  return paths;
}

}  // namespace dspk
