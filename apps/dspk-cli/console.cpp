#include "console.h"

#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>

namespace dspk {
namespace {

bool shows_progress() { return isatty(STDERR_FILENO) != 0 && spdlog::should_log(spdlog::level::info); }

void replace_line(const std::string& text) {
  std::fputs(((shows_progress() ? "\r\x1b[K" : "") + text).c_str(), stderr);
}

class MessageSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    replace_line(fmt::format("dspk-cli: {}{}\n", message.level == spdlog::level::warn ? "warning: " : "",
                             message.payload));
  }
  void flush_() override {}
};

std::string clock_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void start_logging() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", std::make_shared<MessageSink>()));
}

void print_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(Blame::recording, "cannot write to standard output: {}", std::strerror(errno));
  }
}

ProgressBar::~ProgressBar() { replace_line(""); }

void ProgressBar::show(const Progress& progress) {
  if (!shows_progress()) return;
  if (progress.is_fit) {
    streaming_ = Stopwatch();
    return replace_line(fmt::format("learning {:3.0f}%", 100 * progress.share.value_or(0)));
  }
  if (since_shown_ && since_shown_->seconds() < 0.1) return;
  since_shown_ = Stopwatch();
  constexpr int kWidth = 30;
  const double elapsed = streaming_.seconds();
  if (!progress.share)
    return replace_line(fmt::format("{} of recording  {:.1f}x real time", clock_text(progress.seconds),
                                    progress.seconds / elapsed));
  const double share = *progress.share;
  replace_line(fmt::format("[{:<{}}] {:3.0f}%  {:.1f}x real time  {} left",
                           std::string(static_cast<size_t>(share * kWidth), '#'), kWidth, 100 * share,
                           progress.seconds / elapsed, clock_text(elapsed * (1 / share - 1))));
}

}  // namespace dspk
