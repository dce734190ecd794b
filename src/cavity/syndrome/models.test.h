#pragma once

#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/parity/random_matrix.test.h"
#include "cavity/syndrome/decoder.h"

namespace cavity::syndrome {

inline std::vector<uint8_t> pack_syndromes(const std::vector<Support>& syndromes, size_t checks) {
    std::vector<uint8_t> packed(syndromes.size() * packed_size(checks));
    for (size_t shot = 0; shot < syndromes.size(); ++shot) {
        for (const uint32_t check : syndromes[shot]) flip_bit(packed, shot * 8 * packed_size(checks) + check);
    }
    return packed;
}

inline Corrections decode_all(const SyndromeDecoder& decoder, const std::vector<Support>& syndromes,
                              std::span<const double> priors = {}, bool soft_output = false,
                              size_t threads = 1) {
    const std::vector<uint8_t> packed = pack_syndromes(syndromes, decoder.model().checks.row_count());
    return decoder.decode({syndromes.size(), packed, priors, soft_output}, threads);
}

inline Support correction_of(const Corrections& results, size_t shot = 0) {
    return {results.columns_of(shot).begin(), results.columns_of(shot).end()};
}

inline double probability_of(const Support& error, std::span<const double> priors) {
    std::vector<double> factors;
    for (const double prior : priors) factors.push_back(1 - prior);
    for (const uint32_t j : error) factors[j] = priors[j];
    double product = 1;
    for (const double factor : factors) product *= factor;
    return product;
}

/// Sampled errors with their syndromes.
struct SampledShots {
    SampledShots(const ErrorModel& sampled, size_t count, uint32_t seed) : model(sampled), errors(count) {
        std::mt19937 random(seed);
        for (Support& error : errors) {
            for (uint32_t j = 0; j < model.priors.size(); ++j) {
                if (random() < model.priors[j] * std::mt19937::max()) error.push_back(j);
            }
            syndromes.push_back(model.checks.times(error));
        }
    }

    /// Also expects every correction to be valid.
    size_t count_logical_errors(const Corrections& results) const {
        size_t count = 0;
        for (size_t shot = 0; shot < errors.size(); ++shot) {
            EXPECT_TRUE(results.valid[shot]);
            EXPECT_EQ(model.checks.times(results.columns_of(shot)), syndromes[shot]);
            count +=
                model.observables.times(results.columns_of(shot)) != model.observables.times(errors[shot]);
        }
        return count;
    }

    const ErrorModel& model;
    std::vector<Support> errors;
    std::vector<Support> syndromes;
};

/// The toric code on a square of this side. Z-like errors flip the first side^2 checks. With `depolarising`,
/// X-like errors flip the others, and Y errors are as likely as either.
inline ErrorModel toric_code(uint32_t side, double prior, bool depolarising = false) {
    const uint32_t area = side * side;
    const auto at = [&](uint32_t x, uint32_t y) { return x % side + side * (y % side); };
    ErrorModel model;
    const auto add = [&](Support checks, Support observables) {
        parity::cancel_pairs(checks);
        parity::cancel_pairs(observables);
        model.checks.add_column(checks);
        model.observables.add_column(observables);
        model.priors.push_back(prior);
    };
    for (uint32_t edge = 0; edge < 2 * area; ++edge) {
        const uint32_t x = edge % side;
        const uint32_t y = edge / side % side;
        const uint32_t down = edge / area;
        const Support vertices = {at(x, y), at(x + 1 - down, y + down)};
        const Support faces = {area + at(x, y), area + at(x + side - down, y + side - 1 + down)};
        const Support z_flips((down ? y : x) == 0, down);
        Support x_flips((down ? x : y) == 0, 2 + down);
        add(vertices, z_flips);
        if (!depolarising) continue;
        add(faces, x_flips);
        x_flips.insert(x_flips.end(), z_flips.begin(), z_flips.end());
        add({vertices[0], vertices[1], faces[0], faces[1]}, x_flips);
    }
    return model;
}

/// The colour code on a hexagonal torus, with 2 side^2 qubits in three checks each; 3 must divide the side.
/// With `depolarising` it has both bases, as `toric_code` does. The observables are those of the Z-like
/// errors.
inline ErrorModel colour_code(uint32_t side, double prior, bool depolarising = false) {
    const uint32_t area = side * side;
    const auto at = [&](uint32_t x, uint32_t y) { return x % side + side * (y % side); };
    ErrorModel model;
    const auto add = [&](Support checks, const Support& observables) {
        parity::cancel_pairs(checks);
        model.checks.add_column(checks);
        model.observables.add_column(observables);
        model.priors.push_back(prior);
    };
    for (uint32_t qubit = 0; qubit < 2 * area; ++qubit) {
        const uint32_t x = qubit % side;
        const uint32_t y = qubit / side % side;
        const uint32_t up = qubit / area;
        // A qubit is a triangle of checks, one of each colour. Without the checks of one colour the code is a
        // toric code, whose observables say whether the remaining edge crosses the torus's two seams.
        const std::array<std::array<uint32_t, 2>, 3> corners = {{{x + up, y + up}, {x + 1, y}, {x, y + 1}}};
        Support checks;
        Support flips;
        for (const auto [cx, cy] : corners) {
            checks.push_back(at(cx, cy));
            for (const uint32_t left_out : {0, 1}) {
                if ((cx + 2 * cy) % 3 == left_out) continue;
                if (cx == side) flips.push_back(2 * left_out);
                if (cy == side) flips.push_back(2 * left_out + 1);
            }
        }
        parity::cancel_pairs(flips);
        add(checks, flips);
        if (!depolarising) continue;
        add({checks[0] + area, checks[1] + area, checks[2] + area}, {});
        add({checks[0], checks[1], checks[2], checks[0] + area, checks[1] + area, checks[2] + area}, flips);
    }
    return model;
}

/// Every method that promises a solution whenever there is one.
inline std::vector<SyndromeOptions> complete_methods() {
    using enum SyndromeMethod;
    return {{},
            {.effort = 3},
            {.max_iter = 1},
            {.method = bp_osd},
            {.method = bp_osd, .max_iter = 2, .scaling = 0.625, .osd_order = 60},
            {.method = bp_osd, .max_iter = 1, .osd_order = 5, .osd_search = OsdSearch::exhaustive},
            {.method = bp_lsd, .max_iter = 1, .schedule = SweepSchedule::flooding}};
}

}  // namespace cavity::syndrome
