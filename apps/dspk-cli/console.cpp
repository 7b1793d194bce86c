#include "console.h"

#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <cstdio>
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

void print_output(std::string_view text) { write_standard_output(std::as_bytes(std::span(text))); }

void StatusLine::print() {
  keys["seconds"] = std::round(1000 * watch.seconds()) / 1000;
  print_output(json_line(keys) + "\n");
}

ProgressBar::~ProgressBar() { replace_line(""); }

void ProgressBar::show(const Progress& progress) {
  constexpr double kLineEveryS = 30;
  if (progress.is_fit) {
    streaming_ = Stopwatch();
    if (shows_progress()) replace_line(fmt::format("learning {:3.0f}%", 100 * progress.share.value_or(0)));
    return;
  }
  const double pause_s = !shows_progress() ? kLineEveryS : is_first_ ? 0 : 0.1;
  if (since_shown_.seconds() < pause_s || progress.seconds == 0) return;
  is_first_ = false;
  since_shown_ = Stopwatch();
  const double speed = progress.seconds / streaming_.seconds();
  const std::string text =
      progress.share ? fmt::format("{:.0f}%, {:.1f}x real time, {} left", 100 * *progress.share, speed,
                                   clock_text(progress.seconds_left / speed))
                     : fmt::format("{} of recording, {:.1f}x real time", clock_text(progress.seconds), speed);
  if (!shows_progress()) return spdlog::info("{}", text);
  constexpr int kWidth = 30;
  const auto filled = static_cast<size_t>(progress.share.value_or(0) * kWidth);
  replace_line(progress.share ? fmt::format("[{:<{}}] {}", std::string(filled, '#'), kWidth, text) : text);
}

}  // namespace dspk
