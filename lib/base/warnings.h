#pragma once

#include <spdlog/spdlog.h>

#include <algorithm>
#include <string>
#include <vector>

namespace dspk {

/// What a user should know about a run: logged at once, and kept for run.json.
class Warnings {
 public:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    if (std::find(texts_.begin(), texts_.end(), text) != texts_.end()) return;
    spdlog::warn("{}", text);
    texts_.push_back(std::move(text));
  }

  const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<std::string> texts_;
};

}  // namespace dspk
