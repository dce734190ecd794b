#include <algorithm>
#include <cmath>
#include <memory>

#include "cavity/base/fail.h"
#include "cavity/exact/chain.h"
#include "cavity/exact/chain/chain_steps.h"

namespace cavity {

using namespace exact;

namespace {

void check_steps_exist(size_t wanted, size_t given) {
    if (wanted > given) fail("the lengths add up to more than the {} steps that have likelihoods", given);
}

/// A row for the symbol -1, then one for each symbol.
std::shared_ptr<const std::vector<double>> log_emission_rows(std::span<const double> emission,
                                                             size_t states) {
    if (states == 0 || emission.size() % states != 0) {
        fail("the emission table needs a row for each of {} states, but has {} entries", states,
             emission.size());
    }
    check_chain_weights(emission, "the emission table");
    const size_t symbols = emission.size() / states;
    auto rows = std::make_shared<std::vector<double>>(emission.size() + states, 0.0);
    for (size_t i = 0; i < emission.size(); ++i)
        (*rows)[(i % symbols + 1) * states + i / symbols] = std::log(emission[i]);
    return rows;
}

}  // namespace

LikelihoodReader stored_likelihoods(std::span<const double> log_likelihood, size_t states) {
    return [=](size_t first, std::span<double> scratch) {
        check_steps_exist(first + scratch.size() / states, log_likelihood.size() / states);
        return log_likelihood.data() + first * states;
    };
}

template <typename Symbol>
LikelihoodReader symbol_likelihoods(std::span<const Symbol> symbols, std::span<const double> emission,
                                    size_t states) {
    return [=, rows = log_emission_rows(emission, states)](size_t first, std::span<double> scratch) {
        const size_t count = scratch.size() / states;
        const size_t columns = rows->size() / states - 1;
        check_steps_exist(first + count, symbols.size());
        for (size_t i = 0; i < count; ++i) {
            const Symbol symbol = symbols[first + i];
            if (std::cmp_less(symbol, -1) || std::cmp_greater_equal(symbol, columns)) {
                fail("step {} has the symbol {}, but the emission table has {} columns, counted from 0",
                     first + i, +symbol, columns);
            }
            std::copy_n(rows->data() + (symbol + 1) * states, states, &scratch[i * states]);
        }
        return scratch.data();
    };
}

template LikelihoodReader symbol_likelihoods(std::span<const int8_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const uint8_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const int16_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const uint16_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const int32_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const uint32_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const int64_t>, std::span<const double>, size_t);
template LikelihoodReader symbol_likelihoods(std::span<const uint64_t>, std::span<const double>, size_t);

}  // namespace cavity
