// Files that belong together, whatever the letter case of their extensions.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>

namespace dspk {

/// Folded, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Fails, saying why, unless `path` is a regular file.
void check_is_file(const std::filesystem::path& path);

/// `path` if it is a file; else the same with its extension, or its whole name, in capitals.
std::optional<std::filesystem::path> existing(const std::filesystem::path& path);

/// The file that differs from `path` only in having one of these extensions. Fails if there are several.
std::optional<std::filesystem::path> sibling(const std::filesystem::path& path,
                                             std::initializer_list<const char*> extensions);

}  // namespace dspk
