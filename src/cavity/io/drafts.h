#pragma once

// The files that `Output` has begun and not yet given their names, for a program that a signal ends.

namespace cavity {

/// `path` must stay valid and unchanged until `forget_draft`, which does nothing for an unknown pointer.
void remember_draft(const char* path);
void forget_draft(const char* path);

/// Deletes them all. It is safe in a signal handler, which must then end the process.
void remove_drafts();

}  // namespace cavity
