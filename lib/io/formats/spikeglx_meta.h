// The text of a SpikeGLX .meta: lines of key=value, some of which are tables.
#pragma once

#include <map>
#include <vector>

#include "config/json.h"

namespace dspk {

class Meta {
 public:
  /// "(a,b,c)(0 1 2)(3:4:5)" has the header a, b, c and two rows.
  struct Table {
    std::vector<std::string> header;
    std::vector<std::vector<double>> rows;
  };

  explicit Meta(Place place);

  const Place& place() const { return place_; }
  /// Keys are in any letter case, and with or without a table's "~". An empty value counts as none.
  bool has(std::string_view key) const;
  /// These fail, naming the key, if it is missing or its value is not of the kind.
  const std::string& text(std::string_view key) const;
  double number(std::string_view key) const { return to_number(key, text(key)); }
  int64_t whole(std::string_view key, int64_t most) const { return to_whole(key, number(key), most); }
  /// Exactly `count` whole numbers between commas.
  std::vector<int> counts(std::string_view key, size_t count) const;
  /// Such as "0:35,72", or "all" for those below `end`.
  std::vector<int> subset(std::string_view key, int end) const;
  /// Each row has at least `least_fields`.
  Table table(std::string_view key, size_t least_fields) const;

  double to_number(std::string_view key, std::string_view text) const;
  int64_t to_whole(std::string_view key, double number, int64_t most) const;

  template <class... Args>
  [[noreturn]] void fail(std::string_view key, fmt::format_string<Args...> format, Args&&... args) const {
    place_.fail("{}: {}", key, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  Place place_;
  std::map<std::string, std::string> values_;
};

}  // namespace dspk
