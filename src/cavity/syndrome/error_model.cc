#include "cavity/syndrome/error_model.h"

#include "cavity/base/fail.h"

namespace cavity {

void ErrorModel::check() const {
    const size_t columns = checks.column_count();
    if (priors.size() != columns) {
        fail("expected {} priors, one for each column of the check matrix, but got {}", columns,
             priors.size());
    }
    if (observables.row_count() > 0 && observables.column_count() != columns) {
        fail("expected {} columns of observables, as in the check matrix, but got {}", columns,
             observables.column_count());
    }
    for (size_t j = 0; j < columns; ++j) {
        if (!(priors[j] >= 0 && priors[j] <= 1))
            fail("prior {} is {}, but must be between 0 and 1", j, priors[j]);
    }
}

}  // namespace cavity
