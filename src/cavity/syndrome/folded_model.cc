#include "cavity/syndrome/folded_model.h"

#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/syndrome/folded_content.h"

namespace cavity {

using namespace syndrome;

FoldedModel::FoldedModel(ErrorModel model, std::vector<uint32_t> rounds,
                         std::optional<Mechanisms> mechanisms) {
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
    if (mechanisms) content->mechanisms.get([&] { return std::move(*mechanisms); });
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
    return content_->without_loops.get([&] {
        auto [model, mechanisms] = unroll(*content_);
        return FoldedModel(std::move(model), {}, std::move(mechanisms));
    });
}

const Mechanisms& FoldedModel::mechanisms() const {
    return without_loops().content_->mechanisms.get([&] {
        const std::vector<double>& priors = unrolled().priors;
        Support columns(priors.size());
        std::iota(columns.begin(), columns.end(), 0);
        return Mechanisms(std::move(columns), priors, priors.size());
    });
}

FoldedModel FoldedModel::with_priors(std::vector<double> priors) const {
    ErrorModel model{unrolled().checks, unrolled().observables, std::move(priors)};
    model.check();
    const std::span<const uint32_t> columns = mechanisms().columns();
    Mechanisms shared({columns.begin(), columns.end()}, mechanisms().share_out(model.priors),
                      model.priors.size());
    return FoldedModel(std::move(model), {rounds().begin(), rounds().end()}, std::move(shared));
}

}  // namespace cavity
