#pragma once

#include "cavity/base/lists.h"
#include "cavity/syndrome/windows/timeline.h"

namespace cavity::syndrome {

/// The mechanisms that start in a range of detectors, as an error model of their own.
///
///     detectors    |  committed  |   overlap   |
///     past       o--o            |             |        left out: an earlier window has settled it
///     committed    |   o--o    o---o           |        the second leaves a *carry* for the next window
///     overlap      |             |   o--o    o---o      the second is cut short, so the future is open
///
/// Detectors count from the window's first, and columns are sorted. So equal stretches of a model, wherever
/// they lie, give equal windows.
struct Window {
    ErrorModel model;
    /// A column for each of the model's first columns, which are committed: the detectors that it flips past
    /// the committed ones, counted from the first of the next window.
    BinaryMatrix carries;
    uint32_t committed_detectors = 0;

    /// The later half of the overlap is the open end.
    uint32_t first_open_check() const {
        const auto checks = static_cast<uint32_t>(model.checks.row_count());
        return checks - (checks - committed_detectors) / 2;
    }
    bool operator==(const Window& other) const;
    uint64_t hash() const;
};

/// A window, and where its columns came from.
struct WindowCut {
    Window window;
    /// For each column, those of the whole model that it sums. A committed column has just one. It is empty
    /// for a model with loops, which has no numbered columns.
    Lists<uint32_t, uint32_t> sources;
};

/// A *closed* window leaves out the mechanisms that reach past its end, and commits all the others. A rival
/// within it is then a rival in the whole model.
enum class WindowEnd : bool { open, closed };

/// Cuts out the window on `range`, and commits its detectors before `commit_end`. The first window also takes
/// the mechanisms that flip no detector.
WindowCut cut_window(const Timeline& timeline, DetectorRange range, uint64_t commit_end, WindowEnd end);

}  // namespace cavity::syndrome
