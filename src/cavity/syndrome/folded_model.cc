#include "cavity/syndrome/folded_model.h"

#include "cavity/base/fail.h"
#include "cavity/syndrome/folded_content.h"

namespace cavity {

using namespace syndrome;

FoldedModel::FoldedModel(ErrorModel model, std::vector<uint32_t> rounds) {
    model.check();
    if (!rounds.empty() && rounds.size() != model.checks.row_count()) {
        fail("expected a round for each of {} detectors, but got {}", model.checks.row_count(),
             rounds.size());
    }
    const auto content = std::make_shared<FoldedContent>();
    content->detector_count = model.checks.row_count();
    content->observable_count = model.observables.row_count();
    content->unrolled_size =
        model.priors.size() + model.checks.entry_count() + model.observables.entry_count();
    content->rounds = std::move(rounds);
    content->top.steps.push_back({.errors = std::move(model)});
    content_ = content;
}

FoldedModel::FoldedModel(std::shared_ptr<const FoldedContent> content) : content_(std::move(content)) {}

uint64_t FoldedModel::detector_count() const {
    return content_->detector_count;
}
size_t FoldedModel::observable_count() const {
    return content_->observable_count;
}
bool FoldedModel::has_loops() const {
    return content_->has_loops;
}
bool FoldedModel::is_folded() const {
    return has_loops() && content_->without_loops.if_made() == nullptr;
}
std::span<const uint32_t> FoldedModel::rounds() const {
    return content_->rounds;
}

const ErrorModel& FoldedModel::unrolled() const {
    return without_loops().content_->top.steps[0].errors;
}

const FoldedModel& FoldedModel::without_loops() const {
    if (!has_loops()) return *this;
    return content_->without_loops.get([&] { return FoldedModel(unroll(*content_)); });
}

}  // namespace cavity
