#include "io/paths.h"

#include <cctype>
#include <regex>

#include "base/text.h"
#include "config/json.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// From letter `first` up to, but not including, `end`.
std::string in_capitals(std::string text, size_t first, size_t end) {
  for (size_t i = first; i < std::min(end, text.size()); ++i) {
    text[i] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[i])));
  }
  return text;
}

/// The International Brain Laboratory's downloads have each file's own UUID before its extension.
std::optional<fs::path> with_other_uuid(const fs::path& path, std::string_view extension) {
  static const std::regex uuid(R"(\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})");
  const auto has_uuid = [](const fs::path& file) {
    return std::regex_match(file.stem().extension().string(), uuid);
  };
  if (!has_uuid(path)) return std::nullopt;
  std::optional<fs::path> found;
  for (const fs::path& other : fs::directory_iterator(fs::absolute(path).parent_path())) {
    if (extension_of(other) != extension || other.stem().stem() != path.stem().stem() || !has_uuid(other))
      continue;
    if (found)
      file_place(path).fail("both {} and {} could belong to it", found->filename().string(),
                            other.filename().string());
    found = other;
  }
  return found;
}

}  // namespace

std::string extension_of(const fs::path& path) { return folded(path.extension().string()); }

void check_is_file(const fs::path& path) {
  const Place place = file_place(path);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) place.fail("cannot open: {}", error.message());
  if (fs::is_directory(status)) place.fail("is a folder, where a file is expected");
  if (!fs::is_regular_file(status)) place.fail("is not a regular file");
}

std::optional<fs::path> existing(const fs::path& path) {
  const std::string name = path.filename().string();
  const size_t dot = path.stem().string().size();
  for (const std::string& spelling : {name, in_capitals(name, dot, name.size()),
                                      in_capitals(name, dot, dot + 2), in_capitals(name, 0, name.size())}) {
    std::error_code missing;
    if (fs::is_regular_file(path.parent_path() / spelling, missing)) return path.parent_path() / spelling;
  }
  return std::nullopt;
}

std::optional<fs::path> sibling(const fs::path& path, std::initializer_list<const char*> extensions) {
  std::optional<fs::path> found;
  for (const char* extension : extensions) {
    std::optional<fs::path> candidate = existing(fs::path(path).replace_extension(extension));
    if (!candidate) candidate = with_other_uuid(path, extension);
    if (found && candidate) {
      file_place(path).fail("both {} and {} could belong to it", found->filename().string(),
                            candidate->filename().string());
    }
    if (candidate) found = candidate;
  }
  return found;
}

}  // namespace dspk
