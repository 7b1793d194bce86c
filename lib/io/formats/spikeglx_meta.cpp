#include "io/formats/spikeglx_meta.h"

#include <cmath>
#include <numeric>

#include "base/text.h"
#include "io/recording.h"

namespace dspk {
namespace {

std::string plain_key(std::string_view key) {
  const std::string name = folded(key);
  return name.starts_with('~') ? name.substr(1) : name;
}

}  // namespace

Meta::Meta(Place place) : place_(std::move(place)) {
  const std::string content = read_text(place_);
  std::string_view text = content;
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  for (const std::string_view line : split(text, "\r\n")) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view value = trimmed(line.substr(equals + 1));
    if (value.empty()) continue;
    const auto entry = values_.try_emplace(plain_key(line.substr(0, equals)), value).first;
    if (entry->second != value)
      fail(line.substr(0, std::min<size_t>(equals, 60)), "is given twice, with different values");
  }
  if (!has("typeThis")) place_.fail("has no line typeThis=..., so it is not SpikeGLX metadata in UTF-8");
}

bool Meta::has(std::string_view key) const { return values_.contains(plain_key(key)); }

const std::string& Meta::text(std::string_view key) const {
  if (!has(key)) place_.fail("the key {} is missing", key);
  return values_.at(plain_key(key));
}

double Meta::to_number(std::string_view key, std::string_view text) const {
  const std::optional<double> number = parse_number(text);
  if (!number) fail(key, "'{:.40}' is not a number", text);
  return *number;
}

int64_t Meta::to_whole(std::string_view key, double number, int64_t most) const {
  if (number < 0 || number > static_cast<double>(most) || number != std::trunc(number)) {
    fail(key, "{} is not a whole number from 0 to {}", number, most);
  }
  return static_cast<int64_t>(number);
}

std::vector<int> Meta::counts(std::string_view key, size_t count) const {
  std::vector<int> result;
  for (const std::string_view field : split(text(key), ",")) {
    result.push_back(static_cast<int>(to_whole(key, to_number(key, field), kMaxChannels)));
  }
  if (result.size() != count) fail(key, "has {} numbers; expected {}", result.size(), count);
  return result;
}

std::vector<int> Meta::subset(std::string_view key, int end) const {
  std::vector<int> indices;
  if (folded(text(key)) == "all" || text(key) == "*") {
    indices.resize(end);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  for (const std::string_view run : split(text(key), ",")) {
    const size_t colon = run.find(':');
    const int64_t first = to_whole(key, to_number(key, run.substr(0, colon)), end - 1);
    const int64_t last = colon == std::string_view::npos
                             ? first
                             : to_whole(key, to_number(key, run.substr(colon + 1)), end - 1);
    if (last < first || (!indices.empty() && first <= indices.back())) fail(key, "is not in ascending order");
    for (auto index = static_cast<int>(first); index <= last; ++index) indices.push_back(index);
  }
  return indices;
}

Meta::Table Meta::table(std::string_view key, size_t least_fields) const {
  const std::string& value = text(key);
  const std::vector<std::string_view> entries = split(value, "()");
  if (!value.starts_with('(') || !value.ends_with(')') || entries.empty())
    fail(key, "is not a whole table in ( )");
  Table table;
  for (const std::string_view field : split(entries[0], ",")) table.header.emplace_back(field);
  for (size_t i = 1; i < entries.size(); ++i) {
    std::vector<double>& row = table.rows.emplace_back();
    for (const std::string_view field : split(entries[i], " :")) row.push_back(to_number(key, field));
    if (row.size() < least_fields)
      fail(key, "entry {} has {} fields; expected {}", i - 1, row.size(), least_fields);
  }
  return table;
}

}  // namespace dspk
