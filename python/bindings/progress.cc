#include <utility>

#include "common.h"

namespace cavity::python {

namespace {
thread_local bool progress_is_shown = false;
}

void report_progress(const Progress& progress) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress_is_shown = true;
    nb::module_::import_("cavity._progress")
        .attr("show")(progress.unit, progress.done, progress.total, progress.detail);
}

ProgressScope::~ProgressScope() {
    if (!std::exchange(progress_is_shown, false)) return;
    try {
        nb::module_::import_("cavity._progress").attr("close")();
    } catch (nb::python_error& error) {
        error.discard_as_unraisable("closing a progress bar");
    }
}

}  // namespace cavity::python
