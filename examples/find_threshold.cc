// Finds the most erasures that long LDPC codes of the regular (3,6) ensemble can correct.

#include <cmath>
#include <cstdio>

#include "cavity/codes/analysis/predict.h"

int main() {
    const cavity::DegreeDistributions regular{.lambda = {{3, 1.0}}, .rho = {{6, 1.0}}};
    const cavity::Threshold found = cavity::find_threshold(regular, cavity::ChannelKind::bec);
    std::printf("threshold %.4f, Shannon limit %.4f\n", found.channel.noise, found.shannon_limit.noise);

    return std::abs(found.channel.noise - 0.42944) < 1e-4 ? 0 : 1;
}
