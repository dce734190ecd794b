#pragma once

// The weight that a sampler's draws have missed, which no check on those draws can show.
//
// With τ a little above the heaviest population drawn, the mean of a population's weight W is
//
//     Z = E[min(W, τ)] + E[(W - τ)₊],     where     E[(W - τ)₊] = Z E_p[(1 - τ / W(x))₊].
//
// The draws estimate the first term, and hold no trace of the second. That is an expectation under the model
// p itself, of the weight W(x) of a population that is made to include the assignment x (Andrieu, Doucet and
// Holenstein, 2010). So annealing, which owes nothing to the sampler, supplies *witnesses* x with weights of
// their own. One from a mode that the sampler does not reach has W(x) ≫ τ, and counts in full.

#include "cavity/sampling/annealing.h"
#include "cavity/sampling/populations.h"

namespace cavity::sampling {

class Witnesses {
  public:
    /// Returns ln W(x), on any thread. The batches are its scratch space.
    using Weigher = FunctionRef<double(std::span<const State>, RandomStream&, std::vector<DrawBatch>&)>;

    /// Both must outlive this, and `tables` must be logarithms. It takes up to `bytes`, of which a call of
    /// the weigher needs `weighing_bytes`.
    Witnesses(const SampledModel& model, const tables::ScaledTables& tables, double bytes,
              double weighing_bytes);

    /// Anneals more populations while the budget lasts, and weighs some draws of each. Those within the
    /// reach of the heaviest population are forgotten, so `log_heaviest` must never fall.
    void search(double log_heaviest, double weighing_work, Weigher weigh, Budget& budget);
    /// The estimate of E[(W - τ)₊], and of where it lies.
    Populations::Missed missed(double log_heaviest) const;

  private:
    struct Witness {
        double log_share;   ///< Its part of its annealed population's estimate of Z.
        double log_weight;  ///< ln W(x).
        std::vector<State> states;
    };

    /// Picks `count` draws by weight, and weighs each.
    std::vector<Witness> examine(DrawBatch& annealed, size_t count, Weigher weigh,
                                 RandomStream& random) const;
    /// Where hard zeros defeat annealing, a random search gives witnesses, though with no share of Z.
    void search_among_zeros(double log_heaviest, Weigher weigh, Budget& budget);
    void record(Witness witness, double log_heaviest);
    /// How many annealed populations the memory has room for.
    double room() const;

    const SampledModel& model_;
    const tables::ScaledTables& tables_;
    double bytes_, bytes_of_a_thread_;
    std::optional<Annealer> annealer_;
    size_t populations_ = 0, weighed_ = 0;
    std::vector<Witness> heavy_;
};

}  // namespace cavity::sampling
