#include "cavity/io/plumbing/drafts.h"

#include <unistd.h>

#include <array>
#include <atomic>

namespace cavity::io {

namespace {

/// 16 slots are plenty: a subcommand writes at most three files at once.
std::array<std::atomic<const char*>, 16> open_drafts;
std::atomic<bool> drafts_are_being_removed = false;
std::atomic<int> draft_keepers = 0;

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
    while (draft_keepers > 0) continue;
    for (const auto& slot : open_drafts) {
        if (const char* path = slot) unlink(path);
    }
}

DraftsKept::DraftsKept() {
    // Block signals, since a handler on this thread would wait for this object for ever.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_mask_);
    ++draft_keepers;
    if (!drafts_are_being_removed) return;
    --draft_keepers;
    while (true) pause();
}

DraftsKept::~DraftsKept() {
    --draft_keepers;
    pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

}  // namespace cavity::io
