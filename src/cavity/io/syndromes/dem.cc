#include "cavity/io/dem.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/plumbing/whole_file.h"
#include "cavity/io/syndromes/coordinates.h"
#include "cavity/io/syndromes/dem_syntax.h"
#include "cavity/io/syndromes/stim_target.h"
#include "cavity/parity/bits.h"
#include "cavity/syndrome/folded_content.h"

namespace cavity {

using namespace io;

namespace {

constexpr size_t kMaxDemNesting = 256;
constexpr size_t kMaxDemObservables = size_t{1} << 24;

/// A block as it is read. Its sizes are doubles because loops multiply them far past 2^64; those that pass
/// the limits are exact.
struct DemBlock {
    syndrome::ModelBlock read;
    double shift = 0;
    double detector_count = 0;
    double unrolled_size = 0;
    double folded_size = 0;  ///< With only those loops unrolled that stay on the same detectors.
    bool advances = false;   ///< Whether it holds a loop that moves on to other detectors.
};

/// A shift this large has no detector after it, or the model is refused.
uint64_t as_offset(double shift) {
    return static_cast<uint64_t>(std::min(shift, 2.0 * kMaxFoldedDetectors));
}

class DemParser {
  public:
    DemParser(std::string_view text, const std::string& name) : in_(text, name, kDemSyntax) {}

    ErrorModel parse_unrolled() {
        read_all();
        return syndrome::unroll(*content_).model;
    }

    FoldedModel parse_folded() {
        may_stay_folded_ = true;
        read_all();
        if (content_->has_loops) return FoldedModel(content_);
        auto [model, mechanisms] = syndrome::unroll(*content_);
        content_.reset();
        Support rounds = coordinates_.rounds(model.checks);
        return FoldedModel(std::move(model), std::move(rounds), std::move(mechanisms));
    }

  private:
    void read_all() {
        DemBlock top;
        read_block(top, 0);
        if (in_.next_line()) in_.fail_at(in_.position(), "this '}' closes no repeat block");
        syndrome::require_room_to_unroll(top.folded_size);
        content_->top = std::move(top.read);
        content_->has_loops = top.advances;
        content_->detector_count = static_cast<uint64_t>(top.detector_count);
        content_->unrolled_size = top.unrolled_size;
    }

    void read_block(DemBlock& block, size_t depth) {
        while (in_.next_line() && in_.peek() != "}") {
            const size_t start = in_.position();
            read_instruction(block, depth);
            // Only the outermost block is checked, since an inner one may yet be repeated 0 times.
            if (depth == 0) check_size(block, start);
        }
    }

    /// A model that is too large to unroll is let through if it can stay folded, with the reason kept.
    void check_size(const DemBlock& top, size_t position) {
        const bool can_fold = may_stay_folded_ && top.advances && top.folded_size <= kMaxUnrolledDem &&
                              top.detector_count <= kMaxFoldedDetectors;
        if (can_fold && !content_->refusal.empty()) return;
        try {
            in_.blame(position, [&] { check_limits(top); });
        } catch (const LimitError& error) {
            if (!can_fold) throw;
            content_->refusal = error.what();
        }
    }

    static void check_limits(const DemBlock& block) {
        if (block.detector_count > kMaxVariables) {
            fail<LimitError>("the model has {:.4g} detectors, but the limit is {}", block.detector_count,
                             kMaxVariables);
        }
        if (block.unrolled_size > kMaxUnrolledDem) {
            fail<LimitError>("the model unrolls to {:.4g} errors and targets, but the limit is {}",
                             block.unrolled_size, kMaxUnrolledDem);
        }
    }

    void read_instruction(DemBlock& block, size_t depth) {
        if (accept_instruction(in_, "repeat")) return read_loop(block, depth);
        if (accept_instruction(in_, "error")) {
            read_error(block);
        } else if (accept_instruction(in_, "detector")) {
            read_declaration(block, depth);
        } else if (accept_instruction(in_, "logical_observable")) {
            do read_observable("an observable such as L0");
            while (!in_.at_end());
        } else if (accept_instruction(in_, "shift_detectors")) {
            read_coordinates();
            block.read.ticks += std::ranges::any_of(numbers_, [](double step) { return step != 0; });
            coordinates_.shift(numbers_);
            block.shift += in_.integer("a number of detectors to shift by");
        } else {
            in_.fail_expecting(
                "an instruction of a detector error model (error, detector, logical_observable, "
                "shift_detectors or "
                "repeat; `stim analyze_errors` makes a model from a circuit)");
        }
        in_.expect_end();
    }

    void read_coordinates() {
        numbers_.clear();
        if (!in_.accept("(") || in_.accept(")")) return;
        do numbers_.push_back(in_.number("a coordinate"));
        while (in_.accept(","));
        in_.expect(")");
    }

    void read_declaration(DemBlock& block, size_t depth) {
        read_coordinates();
        do {
            const uint64_t detector = as_offset(block.shift) + read_detector(block, "a detector such as D0");
            block.read.first_declared = std::min(detector, block.read.first_declared.value_or(detector));
            if (depth == 0) coordinates_.declare(detector, numbers_);
        } while (!in_.at_end());
    }

    void read_loop(DemBlock& outer, size_t depth) {
        const size_t start = in_.position();
        if (depth == kMaxDemNesting)
            in_.fail_at(start, fmt::format("loops may nest only {} deep", kMaxDemNesting));
        DemBlock body{.read = {.repetitions = in_.integer("a number of repetitions")}};
        in_.expect("{");
        read_block(body, depth + 1);
        if (!in_.accept("}")) in_.fail_at(start, "this repeat block is never closed");
        if (body.read.repetitions == 0) return;

        const double shift = outer.shift;
        const auto repetitions = static_cast<double>(body.read.repetitions);
        outer.shift = std::min(shift + repetitions * body.shift, 1e100);
        if (body.detector_count > 0) {
            const double last_turn = shift + (repetitions - 1) * body.shift;
            outer.detector_count = std::max(outer.detector_count, last_turn + body.detector_count);
        }
        if (body.read.steps.empty()) return;
        body.read.shift = as_offset(body.shift);
        const bool advances = body.read.advances() && body.detector_count > 0;
        outer.advances |= advances || body.advances;
        outer.unrolled_size += repetitions * (1 + body.unrolled_size);
        outer.folded_size += (advances ? 1 : repetitions) * (1 + body.folded_size);
        outer.read.steps.push_back({.offset = as_offset(shift)});
        outer.read.steps.back().loop.push_back(std::move(body.read));
    }

    void read_error(DemBlock& block) {
        in_.expect("(");
        const size_t start = in_.position();
        const double probability = in_.number("a probability");
        if (!(probability >= 0 && probability <= 1)) {
            in_.fail_at(start, fmt::format("a probability must be between 0 and 1, but got {}", probability));
        }
        in_.expect(")");
        detectors_.clear();
        observables_.clear();
        for (bool wants_target = false; wants_target || !in_.at_end(); wants_target = in_.accept("^")) {
            constexpr std::string_view kWanted = "a target such as D0 or L0";
            if (!in_.at_end() && (in_.remaining()[0] | ' ') == 'l') {
                observables_.push_back(read_observable(kWanted));
            } else {
                detectors_.push_back(read_detector(block, kWanted));
            }
        }
        parity::cancel_pairs(detectors_);
        parity::cancel_pairs(observables_);
        const size_t size = 1 + detectors_.size() + observables_.size();
        block.unrolled_size += size;
        block.folded_size += size;
        add_error(block.read.steps, as_offset(block.shift), probability);
    }

    /// An error joins the run before it, unless its detectors lie too far on for that run's matrix.
    void add_error(std::vector<syndrome::ModelBlock::Step>& steps, uint64_t shift, double probability) {
        const uint64_t last = shift + (detectors_.empty() ? 0 : detectors_.back());
        if (steps.empty() || !steps.back().loop.empty() || last - steps.back().offset >= kMaxVariables)
            steps.push_back({.offset = shift});
        for (uint32_t& detector : detectors_) detector += shift - steps.back().offset;
        ErrorModel& errors = steps.back().errors;
        errors.checks.add_column(detectors_);
        errors.observables.add_column(observables_);
        errors.priors.push_back(probability);
    }

    uint32_t read_detector(DemBlock& block, std::string_view what) {
        const uint32_t index = read_stim_target(in_, 'D', what, kMaxVariables);
        block.detector_count = std::max(block.detector_count, block.shift + index + 1);
        return index;
    }

    uint32_t read_observable(std::string_view what) {
        const uint32_t index = read_stim_target(in_, 'L', what, kMaxDemObservables);
        content_->observable_count = std::max(content_->observable_count, size_t{index} + 1);
        return index;
    }

    Tokenizer in_;
    bool may_stay_folded_ = false;
    std::shared_ptr<syndrome::FoldedContent> content_ = std::make_shared<syndrome::FoldedContent>();
    DetectorCoordinates coordinates_;
    Support detectors_, observables_;
    std::vector<double> numbers_;
};

}  // namespace

ErrorModel parse_dem(std::string_view text, const std::string& name) {
    return DemParser(text, name).parse_unrolled();
}

ErrorModel read_dem(const std::string& path) {
    return parse_whole(path, parse_dem);
}

FoldedModel parse_folded_dem(std::string_view text, const std::string& name) {
    return DemParser(text, name).parse_folded();
}

FoldedModel read_folded_dem(const std::string& path) {
    return parse_whole(path, parse_folded_dem);
}

}  // namespace cavity
