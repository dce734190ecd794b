#include "cavity/syndrome/gaps/unseen.h"

#include <algorithm>

namespace cavity::syndrome {

namespace {

/// The gap after a census of depth 0, and what each nat of depth adds.
constexpr double kGapAtDepthZero = 6.3;
constexpr double kGapPerDepth = 0.62;
/// A census that has found a rival reaches far enough to have found any that is much closer.
constexpr double kGapForReach = 6;
/// Doubted matching misses about as few as a hundred draws do.
constexpr double kGapForMatching = 3.5;
/// The gap grows by this for each e-fold in the draws, and by more on a code with headroom.
constexpr double kGapPerDraws = 1.1;
constexpr double kGapPerDrawsAndHeadroom = 0.3;
/// It shrinks by these for each e-fold in the decoder's sweeps and in the sampler's, which mark a hard shot.
constexpr double kLossPerDecoderSweeps = 0.45;
constexpr double kLossPerSweeps = 0.15;
/// On a code with headroom most shots are hard, and sweeps that find no rival are good news instead.
constexpr double kGapPerSweepsAndHeadroom = 0.055;

/// About ln(count / unit), but 0 at a count of 0.
double e_folds(uint32_t count, double unit) {
    return std::log1p(count / unit);
}

}  // namespace

double unseen_gap(const Contest& contest, double headroom) {
    const Census& census = contest.census;
    return kGapAtDepthZero + headroom + kGapPerDepth * census.depth +
           (census.rivals.empty() ? 0 : kGapForReach) + (contest.was_matched ? kGapForMatching : 0) +
           (kGapPerDraws + kGapPerDrawsAndHeadroom * headroom) * e_folds(contest.draws, 4) -
           kLossPerDecoderSweeps * e_folds(contest.decoder_sweeps, 30) -
           (kLossPerSweeps - kGapPerSweepsAndHeadroom * headroom) * e_folds(contest.sweeps, 10);
}

}  // namespace cavity::syndrome
