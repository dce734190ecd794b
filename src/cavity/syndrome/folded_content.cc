#include "cavity/syndrome/folded_content.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/syndrome/mechanism_merger.h"

namespace cavity::syndrome {

namespace {

void unroll_block(const ModelBlock& block, uint64_t offset, Support& detectors, MechanismMerger& merger) {
    for (uint64_t turn = 0; turn < block.repetitions; ++turn, offset += block.shift) {
        for (const ModelBlock::Step& step : block.steps) {
            for (const ModelBlock& body : step.loop)
                unroll_block(body, offset + step.offset, detectors, merger);
            for (size_t j = 0; j < step.errors.priors.size(); ++j) {
                detectors.clear();
                for (const uint32_t detector : step.errors.checks.column(j))
                    detectors.push_back(offset + step.offset + detector);
                merger.add(detectors, observables_of(step.errors, j), step.errors.priors[j]);
            }
        }
    }
}

}  // namespace

void require_room_to_unroll(double size) {
    // 24 bytes for each error or target cover its index in the matrix, and a share of a column's prior and
    // hash table, with room to grow.
    require_memory(24 * size, "the unrolled detector error model");
}

ErrorModel unroll(const FoldedContent& content) {
    if (!content.refusal.empty()) fail<LimitError>("{}; only a stream can decode it", content.refusal);
    require_room_to_unroll(content.unrolled_size);
    MechanismMerger merger;
    Support detectors;
    unroll_block(content.top, 0, detectors, merger);
    return std::move(merger).finish(content.detector_count, content.observable_count);
}

}  // namespace cavity::syndrome
