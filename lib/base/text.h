#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dspk {

/// In place of a path, stands for standard input.
inline constexpr const char* kStandardStream = "-";

std::string_view trimmed(std::string_view text);

/// The trimmed pieces between any of the `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// A finite number that is all of `text`, in any locale.
std::optional<double> parse_number(std::string_view text);

/// Lower case, with no spaces around: the form in which keys and choices are compared.
std::string folded(std::string_view text);

/// The known word that `word` is, or could be a slip for.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known);

/// "did you mean 'x'?" if a known word is near `word`; else the list of known words.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Rounded to so many significant digits.
double with_digits(double value, int digits);

/// Such as "1.5 GiB".
std::string size_text(double bytes);

/// Such as "0-3, 7", from ascending numbers.
std::string runs_text(const std::vector<int>& numbers);

/// Sixteen hex digits that are the same on every machine (64-bit FNV-1a).
std::string digest(std::string_view bytes);

}  // namespace dspk
