#pragma once

#include "cavity/glm/channel.h"

namespace cavity::glm {

/// Computes g, -Gamma1 and Gamma0 of the loss weight (y - |z|)^2 at zero temperature. For weight 1, with n
/// and Phi the Gaussian density and distribution function, and a sign sigma,
///
///     D1 = 1 + 2 V1     D = D1 + 2 m V0     tau^2 = V0 D1 / D     u = (sigma omega D1 + 2 m V0 y) / (D tau)
///     p_sigma ~ exp(-m (y - sigma omega)^2 / D) Phi(u)            p0 = p_sigma n(u) / (tau Phi(u))
///
///     g = 2 (y (p_+ - p_-) - omega) / D                           Gamma1 = (2 - 4 y p0) / D1
///     Gamma0 = 16 y^2 p_+ p_- / D^2 + 4 V0 (1 - 2 y p0 (D + D1) / D) / (D1 D).
void average_phase_loss(const ChannelCall& call, double weight);

}  // namespace cavity::glm
