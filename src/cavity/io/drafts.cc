#include "cavity/io/drafts.h"

#include <unistd.h>

#include <array>
#include <atomic>

namespace cavity {

namespace {

/// A subcommand writes two files at once at most.
std::array<std::atomic<const char*>, 16> open_drafts;
std::atomic<bool> drafts_are_being_removed = false;

void replace_draft(const char* old, const char* path) {
    for (auto& slot : open_drafts) {
        if (const char* expected = old; slot.compare_exchange_strong(expected, path)) break;
    }
    // The handler, on another thread, may be reading the old path, or may have missed the new one.
    while (drafts_are_being_removed) pause();
}

}  // namespace

void remember_draft(const char* path) {
    replace_draft(nullptr, path);
}

void forget_draft(const char* path) {
    replace_draft(path, nullptr);
}

void remove_drafts() {
    drafts_are_being_removed = true;
    for (const auto& slot : open_drafts) {
        if (const char* path = slot) unlink(path);
    }
}

}  // namespace cavity
