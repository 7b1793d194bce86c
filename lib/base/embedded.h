// Files that the build compiles into the program, by name without extension.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace dspk {

using EmbeddedFiles = std::map<std::string, std::string_view>;

const EmbeddedFiles& kernel_files();  ///< cl/*.cl
const EmbeddedFiles& preset_files();  ///< configs/*.json
const EmbeddedFiles& style_files();   ///< lib/report/*.css

}  // namespace dspk
