// Finds the likeliest path of a hidden Markov chain with two states, from three observed symbols.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "cavity/exact/chain.h"

int main() {
    const std::vector<double> initial = {0.6, 0.4};
    const std::vector<double> transition = {0.7, 0.3, 0.4, 0.6};
    const std::vector<double> emission = {0.5, 0.4, 0.1, 0.1, 0.3, 0.6};
    const std::vector<int32_t> symbols = {0, 1, 2};
    cavity::Chain chain;  // It refers to these arrays, and copies none of them.
    chain.initial = initial;
    chain.transition = transition;
    chain.log_likelihood = cavity::symbol_likelihoods<int32_t>(symbols, emission, /*states=*/2);
    chain.lengths = {symbols.size()};

    std::vector<int32_t> path(symbols.size());
    cavity::ChainOutput<int32_t> output;
    output.all = path;
    cavity::viterbi(chain, output);
    std::printf("path: %d %d %d\n", path[0], path[1], path[2]);

    return path == std::vector<int32_t>{0, 0, 1} ? 0 : 1;
}
