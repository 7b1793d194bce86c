#include "process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/stop.h"

namespace dspk {
namespace {

// A stop may wait on a stalled disk or reader. Ending at once loses only the work since the last checkpoint.
constexpr unsigned kStopPatienceS = 10;

extern "C" void give_up(int /*signal*/) { _exit(128 + stop_signal); }

extern "C" void note_signal(int signal) {
  if (int none = 0; !stop_signal.compare_exchange_strong(none, signal)) return;
  std::signal(SIGALRM, give_up);
  alarm(kStopPatienceS);
}

std::map<int, sighandler_t> chosen_handlers() {
  std::map<int, sighandler_t> handlers = {
      {SIGXFSZ, SIG_IGN}};  // A file size limit is then an ordinary failed write.
  // A signal that the caller ignores, as nohup does, stays ignored.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    handlers[signal] = std::signal(signal, note_signal) == SIG_IGN ? SIG_IGN : note_signal;
  return handlers;
}

/// A recording can have a file for each channel, and the usual soft limit is 1024.
void allow_many_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Or a result file would take the number of a closed one, and get what is meant for it.
void hold_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

void set_up_process() {
  hold_standard_streams();
  catch_signals();
  allow_many_files();
}

void catch_signals() {
  static const std::map<int, sighandler_t> handlers = chosen_handlers();
  for (const auto& [signal, handler] : handlers) std::signal(signal, handler);
}

}  // namespace dspk
