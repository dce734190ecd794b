#pragma once

// Tracks *drafts*, the temporary files that `Output` has not yet renamed, for a signal handler to delete.

#include <csignal>

namespace cavity::io {

/// `path` must stay valid and unchanged until `forget_draft`, which does nothing for an unknown pointer.
void remember_draft(const char* path);
void forget_draft(const char* path);

/// Deletes all drafts. It is safe in a signal handler, which must then end the process.
void remove_drafts();

/// While one lives, `remove_drafts` waits, so that no signal comes between the renaming of two drafts. Its
/// thread must not call the other functions here.
class DraftsKept {
  public:
    DraftsKept();
    DraftsKept(const DraftsKept&) = delete;
    DraftsKept& operator=(const DraftsKept&) = delete;
    ~DraftsKept();

  private:
    sigset_t earlier_mask_{};
};

}  // namespace cavity::io
