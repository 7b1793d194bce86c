#pragma once

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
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

  /// For what is worth saying once, but is no cause for doubt. Only the report keeps it.
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    const auto [text, is_new] = notes_.insert(fmt::format(format, std::forward<Args>(args)...));
    if (is_new && level_ != kUnspoken) spdlog::info("{}", *text);
  }

  /// Keeps what an earlier process has said already.
  void recall(const std::vector<std::string>& texts) {
    const auto level = std::exchange(level_, kUnspoken);
    for (const std::string& text : texts) add("{}", text);
    level_ = level;
  }

  const std::vector<std::string>& texts() const { return texts_; }

  const std::set<std::string>& notes() const { return notes_; }

 private:
  spdlog::level::level_enum level_;
  std::vector<std::string> texts_;
  std::set<std::string> notes_;
};

}  // namespace dspk
