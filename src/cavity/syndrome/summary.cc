#include "cavity/syndrome/summary.h"

#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/syndrome/decoder_engine.h"

namespace cavity {

using namespace syndrome;

namespace {

void add_columns(const FoldedModel& folded, DecoderSummary& summary) {
    const ErrorModel& model = folded.unrolled();
    summary.mechanisms = folded.mechanisms().count();
    summary.columns = model.priors.size();
    summary.largest_column_weight = model.checks.largest_column_weight();
    summary.errors_per_shot = std::accumulate(model.priors.begin(), model.priors.end(), 0.0);
    summary.undetectable_errors = 0;
    for (size_t j = 0; j < model.priors.size(); ++j)
        *summary.undetectable_errors +=
            model.priors[j] > 0 && model.checks.column(j).empty() && !observables_of(model, j).empty();
}

std::shared_ptr<const CompiledWindow> middle_of(const WindowPlan& windows) {
    std::vector<uint64_t> signature;
    return windows.stage((windows.window_count() - 1) / 2, signature)->compiled;
}

void add_solvers(const PlanPool& plans, DecoderSummary& summary) {
    const AutomaticGraph::Outline outline = plans.plan(false).outline();
    summary.heralds = plans.heralds() != nullptr ? plans.heralds()->count() : 0;
    summary.patches = outline.blocks;
    summary.bases = outline.has_two_bases ? 2 : 1;
    summary.solver = !outline.relays ? "matching" : outline.matches ? "matching and relay" : "relay";
    summary.consults_bp_first = outline.softens;
}

std::string gaps_of(const PlanPool& plans) {
    return SyndromePlan::matches_rivals(plans.heralds() != nullptr ? plans.heralds()->quiet_model()
                                                                   : plans.model())
               ? "matching"
               : "search";
}

}  // namespace

DecoderSummary SyndromeDecoder::summary() const {
    if (options().method != SyndromeMethod::automatic)
        fail("a summary describes the method auto, but the method is {}", name_of(options().method));
    const FoldedModel& model = folded_model();
    const std::shared_ptr<const WindowPlan> stream = engine_->stream_plan({});
    DecoderSummary summary{.detectors = model.detector_count(),
                           .observables = model.observable_count(),
                           .rounds = stream->model().rounds().count(),
                           .stream_window = stream->shape().length,
                           .stream_commit = stream->shape().commit,
                           .gaps = "none"};
    const bool has_gaps = model.observable_count() > 0;
    if (model.is_folded()) {
        add_solvers(middle_of(*stream)->plans, summary);
        if (has_gaps)
            summary.gaps = gaps_of(
                middle_of(WindowPlan(stream->model(), stream->shape(), options(), WindowEnd::closed))->plans);
        return summary;
    }
    const DecoderEngine::Whole& whole = engine_->whole();
    add_columns(model, summary);
    summary.shot_window = whole.windows ? whole.windows->shape().length : 0;
    add_solvers(whole.windows ? middle_of(*whole.windows)->plans : whole.plans, summary);
    if (has_gaps)
        summary.gaps =
            gaps_of(whole.windows ? middle_of(whole.closed_windows(options()))->plans : whole.plans);
    return summary;
}

}  // namespace cavity
