#include "cavity/syndrome/folded_content.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/syndrome/mechanism_merger.h"

namespace cavity::syndrome {

namespace {

struct Unroller {
    MechanismMerger merger;
    Support detectors;
    // These have an entry for each mechanism.
    Support columns;
    std::vector<double> priors;

    void add(const ModelBlock& block, uint64_t offset) {
        for (uint64_t turn = 0; turn < block.repetitions; ++turn, offset += block.shift) {
            for (const ModelBlock::Step& step : block.steps) {
                for (const ModelBlock& body : step.loop) add(body, offset + step.offset);
                add(step.errors, offset + step.offset);
            }
        }
    }

    void add(const ErrorModel& errors, uint64_t offset) {
        for (size_t j = 0; j < errors.priors.size(); ++j) {
            detectors.clear();
            for (const uint32_t detector : errors.checks.column(j)) detectors.push_back(offset + detector);
            columns.push_back(merger.add(detectors, observables_of(errors, j), errors.priors[j]));
            priors.push_back(errors.priors[j]);
        }
    }
};

}  // namespace

void require_room_to_unroll(double size) {
    // 24 bytes for each error or target cover its index in the matrix, and a share of a column's prior and
    // hash table, with room to grow.
    require_memory(24 * size, "the unrolled detector error model");
}

UnrolledModel unroll(const FoldedContent& content) {
    if (!content.refusal.empty()) fail<LimitError>("{}; only a stream can decode it", content.refusal);
    require_room_to_unroll(content.unrolled_size);
    Unroller unroller;
    unroller.add(content.top, 0);
    ErrorModel model = std::move(unroller.merger).finish(content.detector_count, content.observable_count);
    Mechanisms mechanisms(std::move(unroller.columns), std::move(unroller.priors), model.priors.size());
    return {std::move(model), std::move(mechanisms)};
}

}  // namespace cavity::syndrome
