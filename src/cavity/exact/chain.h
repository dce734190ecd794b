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

/// Returns ln e_t with a row for each step from `first` on, as many rows as fit in `scratch`. They may lie in
/// `scratch` or in the reader's own memory. Each step is requested more than once, in no fixed order, and
/// from several threads if there are several sequences.
using LikelihoodReader = std::function<const double*(size_t first, std::span<double> scratch)>;

/// Makes a reader of rows in memory or in a memory map. The rows must outlive it.
LikelihoodReader stored_likelihoods(std::span<const double> log_likelihood, size_t states);

/// Makes a reader of discrete observations. `emission` has a row for each state, with the probability of each
/// symbol. The symbol -1 is a step with no observation. The symbols, integers of 8 to 64 bits, must outlive
/// the reader.
template <typename Symbol>
LikelihoodReader symbol_likelihoods(std::span<const Symbol> symbols, std::span<const double> emission,
                                    size_t states);

/// One sequence or several, under one model. Weights are used as given: rows need not sum to 1.
struct Chain {
    std::span<const double> initial;
    /// Holds A(i, j) row-major, for a move from i to j. It is either one matrix, or one for each step of the
    /// longest sequence except the last step.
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
    /// Receives consecutive blocks in order. If it is set, all the work is done on the calling thread.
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

/// Computes ln Z, and the posteriors with a row for each step. The options change no bit of the result.
ChainSummary forward_backward(const Chain& chain, const ChainOutput<double>& posteriors,
                              const ChainOptions& options = {}, bool count_transitions = false);

/// Finds the likeliest path, a state for each step. Ties go to the lower state, at the earliest step first.
ChainSummary viterbi(const Chain& chain, const ChainOutput<int32_t>& path, const ChainOptions& options = {});

}  // namespace cavity
