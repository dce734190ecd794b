#pragma once

// Exact inference on a hidden Markov chain, p(x) ∝ π(x_0) Π_t A_t(x_t, x_{t+1}) Π_t e_t(x_t):
//
//     β_{t-1}(i) = ⊕_j A_{t-1}(i, j) e_t(j) β_t(j)        α_{t+1}(j) = Σ_i α_t(i) e_t(i) A_t(i, j)
//
// With ⊕ a sum, P(x_t) ∝ α_t e_t β_t. With a maximum, the best j for each i spells the Viterbi path.
// The backward pass comes first, so that results are handed out in the order of time.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cavity/base/options.h"
#include "cavity/base/progress.h"

namespace cavity {

constexpr size_t kMaxChainStates = size_t{1} << 16;

/// Returns ln e_t for the steps from `first` on, a row for each, in `scratch` or in memory of its own. The
/// size of `scratch` tells how many. It is asked for each step more than once, in no fixed order, and from
/// several threads where there are several sequences.
using LikelihoodReader = std::function<const double*(size_t first, std::span<double> scratch)>;

/// Rows that lie in memory, or in a memory map, which must outlive the reader.
LikelihoodReader stored_likelihoods(std::span<const double> log_likelihood, size_t states);

/// `emission` has a row for each state, with the probability of each symbol. The symbol -1 is a step with no
/// observation. The symbols, integers of 8 to 64 bits, must outlive the reader.
template <typename Symbol>
LikelihoodReader symbol_likelihoods(std::span<const Symbol> symbols, std::span<const double> emission,
                                    size_t states);

/// One sequence or several, under one model. Weights are used as given: rows need not sum to 1.
struct Chain {
    std::span<const double> initial;
    /// One matrix, with a row for each state that is left, or one for each step of the longest sequence but
    /// its last.
    std::span<const double> transition;
    /// The sequences lie one after another, and steps are numbered through all of them.
    LikelihoodReader log_likelihood;
    std::vector<size_t> lengths;
    /// Whether an impossible sequence gets ln Z = -infinity, posteriors of 0 and a path of -1, rather than
    /// throwing.
    bool flag_impossible = false;
};

struct ChainOptions {
    ByteCount memory_limit;
    size_t threads = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("memory_limit", memory_limit, "Most working memory, beside the inputs and the results");
        visit("threads", threads, "Threads to share the sequences among (0: all)");
    }
    void check() const {}
};

/// Where the results for each step go. Either, both or neither may be set.
template <typename T>
struct ChainOutput {
    std::span<T> all;
    /// Gets consecutive blocks in order, on the calling thread, which then does all the work.
    std::function<void(size_t first, std::span<const T> block)> on_block;
};

struct ChainSummary {
    /// For each sequence: ln Z, or the logarithm of the best path's weight.
    std::vector<double> log_values;
    /// If asked for: Σ_t P(x_t = i, x_{t+1} = j) over all sequences, with a row for each i.
    std::vector<double> transition_counts;
    size_t checkpoint_levels = 0;  ///< How often messages were computed again to save memory.
    size_t working_bytes = 0;
};

/// The posteriors have a row for each step. No result depends on the options, to the last bit.
ChainSummary forward_backward(const Chain& chain, const ChainOutput<double>& posteriors,
                              const ChainOptions& options = {}, bool count_transitions = false);

/// The path has a state for each step. Ties go to the lower state, at the earliest step first.
ChainSummary viterbi(const Chain& chain, const ChainOutput<int32_t>& path, const ChainOptions& options = {});

}  // namespace cavity
