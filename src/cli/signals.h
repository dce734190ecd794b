#pragma once

namespace cavity::cli {

/// From here on, Ctrl-C, SIGTERM, a hang-up and a closed pipe delete the unfinished output files, and then
/// end the program quietly, by that signal.
void handle_signals();

/// From here on, the first Ctrl-C or SIGTERM only sets `stop_was_requested`. Another, a second or more later,
/// ends the program.
void catch_stop_requests();
bool stop_was_requested();

}  // namespace cavity::cli
