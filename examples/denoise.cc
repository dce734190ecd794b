// Restores a black disc from an image in which a fifth of the pixels are flipped.

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "cavity/infer/belief_propagation.h"

namespace {

constexpr cavity::VariableId kSide = 64;
constexpr double kFlip = 0.2;

cavity::State true_colour(cavity::VariableId pixel) {
    const cavity::VariableId row = pixel / kSide;
    return std::hypot(row - 31.5, pixel % kSide - 31.5) < 20 ? 1 : 0;
}

}  // namespace

int main() {
    cavity::FactorGraph model;
    model.add_variables(kSide * kSide, 2);
    const cavity::PotentialId smooth = model.add_potential(cavity::Potential::potts(2, 4, 1));
    cavity::Evidence seen;
    std::mt19937 random(1);
    int wrong_before = 0;
    for (cavity::VariableId pixel = 0; pixel < kSide * kSide; ++pixel) {
        if (pixel % kSide > 0) model.add_factor(std::array{pixel - 1, pixel}, smooth);
        if (pixel >= kSide) model.add_factor(std::array{pixel - kSide, pixel}, smooth);
        const bool flipped = random() < kFlip * 0x1p32;
        std::vector<double> likelihood(2, kFlip);
        likelihood[true_colour(pixel) ^ flipped] = 1 - kFlip;
        seen.likelihoods.push_back({pixel, likelihood});
        wrong_before += flipped;
    }

    const cavity::Answer answer = cavity::BeliefPropagation(model).run(seen);
    int wrong_after = 0;
    for (cavity::VariableId pixel = 0; pixel < kSide * kSide; ++pixel) {
        wrong_after += answer.marginals[pixel][true_colour(pixel)] < 0.5;
    }
    std::printf("%d wrong pixels before, %d after %zu sweeps\n", wrong_before, wrong_after,
                answer.iterations);
    return answer.converged && 10 * wrong_after < wrong_before ? 0 : 1;
}
