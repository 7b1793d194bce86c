#pragma once

#include <spdlog/spdlog.h>

#include <algorithm>
#include <string>
#include <vector>

namespace dspk {

/// What a user should know about a run: logged at once, and kept for run.json.
class Warnings {
 public:
  /// For a first look at a file that will be opened again.
  static constexpr spdlog::level::level_enum kUnspoken = spdlog::level::trace;

  explicit Warnings(spdlog::level::level_enum level = spdlog::level::warn) : level_(level) {}

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    if (std::find(texts_.begin(), texts_.end(), text) != texts_.end()) return;
    spdlog::log(level_, "{}", text);
    texts_.push_back(std::move(text));
  }

  const std::vector<std::string>& texts() const { return texts_; }

 private:
  spdlog::level::level_enum level_;
  std::vector<std::string> texts_;
};

}  // namespace dspk
