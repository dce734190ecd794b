#pragma once

#include <array>

namespace cavity {

/// What the steps of each method cost. Limits on work, and choices between methods, go by these and never by
/// the clock, so that results repeat.
///
/// Each is in a `Budget`'s units, nanoseconds of one core, for the item that its comment names. The benchmark
/// `infer/costs.perf.cc` prints processor time over counted work for each method on discrete models. Change
/// a method's group when those ratios leave the range from 1/2 to 2.
struct Costs {
    /// Work too small to notice. What cannot be cut short may pass a limit by this much.
    static constexpr double kNegligible = 1e6;

    /// A table whose variables are numbered further apart than this is seldom in the cache when a sweep
    /// returns to it. Its steps take this many times as long.
    static constexpr unsigned kScatteredVariables = 2048;
    static constexpr double kScatteredPerNear = 3;

    // Writing a model out as tables.
    static constexpr double kTable = 200;     ///< For each table.
    static constexpr double kTableEntry = 8;  ///< For each of its entries.
    /// For each byte, at worst: an entry of a noisy-OR visits every input.
    static constexpr double kTableByte = 16;
    static constexpr double kScaledTable = 100;  ///< For each table that a sampler reduces and scales.
    static constexpr double kScaledEntry = 2;    ///< For each of its entries.

    // Elimination orders.
    static constexpr double kOrderStep = 3;  ///< For each step that an `OrderTrial` counts.
    static constexpr double kRotation = 35;  ///< For each rotation tried in annealing a `ContractionTree`.
    static constexpr double kPlannedVariable = 1000;  ///< For each variable, in building a clique tree.
    static constexpr double kPlannedEdge = 3000;      ///< For each edge, in making a whole `ExactPlan`.

    // Hard zeros.
    static constexpr double kPropagatedEdge = 100;  ///< For each edge, to decompose and propagate.
    static constexpr double kSearchedEdge = 10;     ///< For each edge, in starting a search of the domains.
    static constexpr double kChoice = 500;          ///< For each state chosen in a search of the domains.
    static constexpr double kRetreat = 1560;        ///< For each choice that such a search takes back.
    static constexpr double kEntryRead = 30;        ///< For each entry read in turning zeros into clauses.
    static constexpr double kLiteral = 60;          ///< For each literal given to CaDiCaL.
    static constexpr double kConflict = 8000;       ///< For each of its conflicts, plus 1 for each literal.

    // Loopy BP. In a sweep, a factor costs by its edges, or by its states and entries if that is more.
    static constexpr double kBpSetUpEdge = 50;     ///< For each edge, to compile and to read the results.
    static constexpr double kBpSetUpEntry = 3;     ///< For each entry of each distinct table, likewise.
    static constexpr double kBpDecodedEdge = 150;  ///< For each edge, in decoding assignments.
    static constexpr double kBpSweep = 300;        ///< For each sweep.
    static constexpr double kBpEdge = 1.6;         ///< For each edge.
    static constexpr double kBpAddress = 1.3;      ///< For each address that a gather reads.
    static constexpr double kBpState = 0.4;        ///< For each state of each edge.
    static constexpr double kBpEntry = 0.25;       ///< For each entry of a table.
    /// For each pair of a noisy-OR's variables, since max-product searches it once for each of them.
    static constexpr double kBpPairOfCauses = 30;
    /// The multiples of that sweep for each `Precision`, under sum-product and max-product.
    static constexpr std::array kBpSums = {1.0, 2.0, 15.0}, kBpMaxima = {1.0, 2.0, 5.0};

    // Choices within loopy BP. These are ratios, and no budget is charged with them.
    static constexpr double kBpStatePerEntry = 8;   ///< A state of a message, as a multiple of a dense entry.
    static constexpr double kBpSparsePerDense = 2;  ///< A state listed in a sparse table, likewise.
    static constexpr double kBpQueuedPerSwept = 32;  ///< An update from the queue, against one in a sweep.

    // Generalised BP.
    static constexpr double kLoopStep = 10;  ///< For each neighbour met in a search for loops or strips.
    static constexpr double kProposedRegion = 300;  ///< For each cluster offered as a Kikuchi region.
    static constexpr double kRegionVariable = 100;  ///< For each variable of a region, in finding overlaps.
    static constexpr double kOverlap = 60;          ///< For each other region that holds that variable.
    static constexpr double kJoinedEdge = 400;      ///< For each edge of the model, in building a join graph.
    static constexpr double kStripVariable = 300;   ///< For each variable in a sweep over strips, at least.
    static constexpr double kLink = 45;             ///< For each message between two regions.
    static constexpr double kLinkEntry = 3;         ///< For each entry of that message.
    static constexpr double kContraction = 500;     ///< For each outer region that is summed afresh.
    static constexpr double kContractedEntry = 2;   ///< For each of its entries.
    static constexpr double kCachedEntry = 0.5;     ///< For each entry of an outer region that is cached.

    // Generalised survey propagation.
    static constexpr double kTangledEdge = 5000;   ///< For each edge of a tangle of loops, in ordering it.
    static constexpr double kCoverTable = 500;     ///< For each table of a `CoverModel`.
    static constexpr double kCoverEnd = 150;       ///< For each end of an edge, in setting up.
    static constexpr double kPlainEnd = 35;        ///< For each end of a plain edge, in a sweep.
    static constexpr double kPlainTransition = 4;  ///< For each transition of the automaton at that end.

    // The variational methods. These price a sweep of maxima, of which the other sweeps are multiples.
    static constexpr double kSlot = 20;        ///< For each message from a table to a variable.
    static constexpr double kSquareSlot = 3;   ///< The same, if the table is a square of up to 4 by 4.
    static constexpr double kSlotRow = 0.45;   ///< For each assignment of the table's other variables.
    static constexpr double kSlotEntry = 0.2;  ///< For each entry of the table.
    static constexpr double kGateInput = 70;   ///< For each input, if the table is a gate that is kept whole.
    static constexpr double kNodeState = 7;    ///< For each state of each variable.
    static constexpr double kMeansPerMaxima = 2.3;  ///< The multiple for mean field.
    static constexpr double kSumsPerMaxima = 5;     ///< The multiple for tree reweighting.
    static constexpr double kDecodedSlot = 25;      ///< What decoding an assignment adds for each message.
    static constexpr double kForestEdge = 30;       ///< For each edge, in drawing a spanning forest.

    // TRW-S on a pairwise field.
    static constexpr double kFieldSetUpEdge = 20;   ///< For each edge of the factor graph, to order and link.
    static constexpr double kFieldSetUpEntry = 1;   ///< For each entry of a node's row, to write it.
    static constexpr double kFieldMessage = 4;      ///< For each message.
    static constexpr double kFieldFarMessage = 10;  ///< More for one that has left the cache.
    static constexpr double kFieldState = 0.25;     ///< For each entry of its row.
    static constexpr double kFieldTerm = 0.03;      ///< For each term of an entry, in a table or a window.
    static constexpr double kFieldTable = 10;       ///< For each distinct table, to fetch it.
    static constexpr double kFieldTableEntry = 0.08;  ///< For each of its entries.
    static constexpr double kCutEdge = 10;  ///< For each node and edge, in setting a minimum cut up.
    static constexpr double kFlowStep = 6;  ///< For each link that its trees or paths pass.

    // The search for a likeliest assignment.
    static constexpr double kNetworkEntry = 30;  ///< For each entry of each table, in setting up.
    static constexpr double kDualSlot = 12;    ///< For each place in a table's scope, in a sweep of the dual.
    static constexpr double kDualState = 1.5;  ///< For each state of that place.
    static constexpr double kDualEntry = 0.4;  ///< For each entry of a table whose maxima are taken.
    static constexpr double kReducedVariable = 100;  ///< For each variable, in making a smaller network.
    static constexpr double kReducedTable = 100;     ///< For each table, likewise.
    static constexpr double kReducedEntry = 2;       ///< For each entry that is copied or added.
    static constexpr double kReducedPart = 1000;     ///< For each connected part of the result.
    static constexpr double kComparedScope = 3;      ///< For each scope that is tried as a host or a guest.
    static constexpr double kJoinedNeighbour = 12;   ///< For each neighbour, in making an interaction graph.
    static constexpr double kEliminated = 500;       ///< For each variable that is eliminated.
    static constexpr double kEliminatedEntry = 1;    ///< For each entry of its clique.
    static constexpr double kVisitedVariable = 3;    ///< For each variable in a sweep of annealing.
    static constexpr double kVisitedState = 0.7;     ///< For each of its states.
    static constexpr double kGumbel = 20;            ///< For each variate of its noise.
    static constexpr double kChangedSlot = 5;     ///< For each row of scores that a change of state alters.
    static constexpr double kChangedScore = 0.7;  ///< For each score in it.

    // Importance sampling.
    static constexpr double kLaidOutInput = 400;  ///< For each input of a mini-bucket, in laying them out.
    static constexpr double kBucketInput = 400;   ///< For each input, in a pass up and down.
    static constexpr double kBucketEntry = 4;     ///< For each entry of a mini-bucket, in such a pass.
    static constexpr double kDrawnVariable = 2;   ///< For each variable of a draw.
    static constexpr double kDrawnState = 1;      ///< For each state of each of its mini-buckets.
    static constexpr double kNearLoad = 0.7;      ///< For each entry that it reads from a small input.
    static constexpr double kFarLoad = 2;         ///< For each entry from an input beyond the cache.
    static constexpr double kDrawnAxis = 0.1;     ///< For each axis of each input.
    static constexpr double kDrawWeight = 3;      ///< For each update of a draw's weight.
    static constexpr double kCopiedState = 0.5;   ///< For each state copied in resampling.

    // Annealing, for each draw.
    static constexpr double kAnnealingStep = 5;        ///< For each step of β.
    static constexpr double kBathVariable = 3;         ///< For each variable in a sweep of the heat bath.
    static constexpr double kBathState = 1.5;          ///< For each of its states.
    static constexpr double kBathEntry = 0.25;         ///< For each entry that is picked from at most two.
    static constexpr double kBathGatheredEntry = 0.6;  ///< For each entry that must be gathered.
    static constexpr double kScoredTable = 4;          ///< For each table, in scoring a whole assignment.

    // Blocks, for Gibbs sampling.
    static constexpr double kBlockSweep = 1e4;        ///< For each sweep.
    static constexpr double kBlockVariable = 700;     ///< For each variable of a tile, in making its block.
    static constexpr double kBlockClique = 500;       ///< For each clique, in a pass up and down.
    static constexpr double kBlockTable = 110;        ///< For each table, in such a pass.
    static constexpr double kChainClique = 40;        ///< For each clique and chain.
    static constexpr double kChainOperation = 0.18;   ///< For each operation in a clique, and each chain.
    static constexpr double kChainTableEntry = 0.65;  ///< For each entry of a table and each chain.
    /// A forecast of a sweep of all the chains, for each variable, edge and table entry of the model.
    static constexpr double kGibbsVariable = 1500, kGibbsEdge = 100, kGibbsEntry = 10;

    // Hard zeros, propagated.
    static constexpr double kRevision = 60;        ///< For each factor that `Domains` revises.
    static constexpr double kRevisedEntry = 2;     ///< For each entry that it stores.
    static constexpr double kTrueLiteral = 15;     ///< For each literal that a `Propagator` makes true.
    static constexpr double kWatch = 2;            ///< For each watch that it visits.
    static constexpr double kClauseRead = 15;      ///< For each clause that it reads.
    static constexpr double kSkippedVariable = 2;  ///< For each variable, in looking for an open one.
    static constexpr double kSortedVariable = 60;  ///< For each variable, in sorting them.
    static constexpr double kPassedVariable = 6;   ///< For each variable of a draw from a `LearntProposal`.
    static constexpr double kProposedChoice = 80;  ///< For each choice in it.
    static constexpr double kSeenNeighbour = 2;    ///< For each neighbour that a choice looks at.
    static constexpr double kParameter = 2.5;      ///< For each parameter that it reads and later changes.
    static constexpr double kProposalAxis = 6;     ///< For each variable of a table that it reads.

    // The fixed points of BP.
    static constexpr double kStartedState = 25;  ///< For each state, to start a run and read its beliefs.
    static constexpr double kVariedState = 2;    ///< For each state, to compare two runs.
    static constexpr double kVote = 120;         ///< For each vote that is cast in growing a start.
    static constexpr double kComparedState = 2;  ///< For each state of a belief that patches compare.
    static constexpr double kReadState = 8;      ///< For each state of a message that they read.
    static constexpr double kBetheTerm = 150;    ///< For each Bethe term of a factor.
    static constexpr double kBetheEntry = 1.5;   ///< For each of its entries.
    static constexpr double kTieEnd = 40;        ///< For each end of a tie on each level of the parts.

    // Marginal MAP.
    static constexpr double kProblemEdge = 400;   ///< For each edge of the model, in setting up.
    static constexpr double kSummedEntry = 8;     ///< For each entry of a mini-bucket, summed in logarithms.
    static constexpr double kSummedInput = 1000;  ///< For each of its inputs.
    static constexpr double kWindowEntry = 1.2;   ///< For each entry of a window's clique, in each chain.
    static constexpr double kWindowMessageEntry = 3;  ///< For each entry of a message, likewise.
    static constexpr double kWindowTableEntry = 2;    ///< For each entry of a table that is sliced.

    // Gaussian models. These forecasts only choose between iterating and eliminating, so their ratios matter.
    static constexpr double kIteratedRow = 2.5;        ///< For each row, in a step of an iteration.
    static constexpr double kIteratedEdge = 1;         ///< For each entry below the diagonal, likewise.
    static constexpr double kOrderedNode = 120;        ///< For each node, in finding an order.
    static constexpr double kOrderedEdge = 30;         ///< For each edge, likewise.
    static constexpr double kSeparatorPair = 0.3;      ///< For each pair of nodes in the first separator.
    static constexpr double kDissectedNode = 200;      ///< For each node, when METIS finds one separator.
    static constexpr double kDissectedEdge = 70;       ///< For each edge, likewise.
    static constexpr double kFront = 50;               ///< For each front.
    static constexpr double kPivot = 30;               ///< For each of its pivots.
    static constexpr double kFrontMessageEntry = 0.5;  ///< For each entry of its message.
    static constexpr double kMultiplication = 0.03;    ///< For each multiplication in eliminating it.
    static constexpr double kFactorEntry = 1.5;        ///< For each entry of R, to store it and solve by it.

    // Exact inference counts operations on entries instead. `ExactCost` turns those into seconds.
    static constexpr double kOperationsToStartATable = 300;   ///< For each table of a contraction, or factor.
    static constexpr double kOperationsPerForestValue = 10;   ///< For each number of a factor in a forest.
    static constexpr double kOperationsPerMessageEntry = 4;   ///< To clear, scale or divide it.
    static constexpr double kOperationsPerFreshByte = 1;      ///< For the page faults.
    static constexpr double kOperationsPerWaitingState = 30;  ///< To write out a structured factor.
    static constexpr double kOperationsPerDraw = 100;         ///< For each variable of a sample.
    static constexpr double kOperationsPerOrderEntry = 6;     ///< A typical figure, which guides the search.
    static constexpr float kOperationsPerResultEntry = 2;     ///< To store and scale it, in annealing a tree.
    static constexpr double kDownwardPerUpward = 1.5;  ///< A pass down a tree, as a multiple of the pass up.
    static constexpr double kLogPerLinear = 2.5;  ///< A pass in logarithms, as a multiple of a linear one.
};

}  // namespace cavity
