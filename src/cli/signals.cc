#include "cli/signals.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "cavity/io/plumbing/drafts.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

/// Signals within this time count as one request, since `timeout` signals its child and then the whole group.
constexpr int64_t kMillisecondsOfOneRequest = 1000;

std::atomic<int64_t> first_request_time = 0;

void install_handler(int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
}

void end_by_signal(int signal) {
    io::remove_drafts();
    wipe_progress();
    install_handler(signal, SIG_DFL);
    std::raise(signal);
}

void request_stop(int signal) {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
    int64_t first = 0;
    if (!first_request_time.compare_exchange_strong(first, now) && now - first >= kMillisecondsOfOneRequest)
        end_by_signal(signal);
}

}  // namespace

void handle_signals() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction inherited{};
        sigaction(signal, nullptr, &inherited);
        if (inherited.sa_handler != SIG_IGN) install_handler(signal, end_by_signal);  // nohup ignores SIGHUP.
    }
    install_handler(SIGPIPE, end_by_signal);
    std::signal(SIGXFSZ, SIG_IGN);  // A file past its size limit is then an error like a full disk.
}

void catch_stop_requests() {
    for (const int signal : {SIGINT, SIGTERM}) install_handler(signal, request_stop);
}

bool stop_was_requested() {
    return first_request_time != 0;
}

}  // namespace cavity::cli
