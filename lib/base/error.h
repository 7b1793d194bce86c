// The failures that users meet. Each message says where, what, and how to mend it.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <utility>

namespace dspk {

enum class Blame { recording = 1, config = 2, device = 3 };  // The values are the exit codes.

class Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(Blame blame, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), blame_(blame) {}

  Blame blame() const { return blame_; }

 private:
  Blame blame_;
};

}  // namespace dspk
