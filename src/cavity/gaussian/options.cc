#include "cavity/gaussian/options.h"

namespace cavity::gaussian {

void SolveOptions::check() const {
    check_sweep_settings(damping, max_iter, tol);
}

}  // namespace cavity::gaussian
