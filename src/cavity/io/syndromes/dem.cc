#include "cavity/io/dem.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/plumbing/whole_file.h"
#include "cavity/io/syndromes/stim_target.h"
#include "cavity/syndrome/mechanism_merger.h"

namespace cavity {

using namespace io;

namespace {

constexpr Syntax kDemSyntax = {.punctuation = "()[{},^", .line_comment = "#", .lines = true};
constexpr size_t kMaxDemNesting = 256;
constexpr size_t kMaxDemObservables = size_t{1} << 24;

struct DemBlock;

/// An error or a loop. `shift` is the sum of the block's shifts before it.
struct DemStep {
    double shift;
    double probability;
    Support detectors;
    Support observables;
    std::vector<DemBlock> loop;  ///< One body, or none for an error.
};

/// Sizes are known before anything is unrolled. They are doubles because loops multiply them far past 2^64;
/// those that pass the limits are exact.
struct DemBlock {
    uint64_t repetitions = 1;
    std::vector<DemStep> steps;
    double shift = 0;
    double detector_count = 0;
    double unrolled_size = 0;
};

class DemParser {
  public:
    DemParser(std::string_view text, const std::string& name) : in_(text, name, kDemSyntax) {}

    ErrorModel parse() {
        DemBlock top;
        read_block(top, 0);
        if (in_.next_line()) in_.fail_at(in_.position(), "this '}' closes no repeat block");
        // 24 bytes for each error or target cover its index in the matrix, and a share of a column's prior
        // and hash table, with room to grow.
        require_memory(24 * top.unrolled_size, "the unrolled detector error model");
        unroll(top, 0);
        return std::move(merger_).finish(static_cast<size_t>(top.detector_count), observable_count_);
    }

  private:
    void read_block(DemBlock& block, size_t depth) {
        while (in_.next_line() && in_.peek() != "}") {
            const size_t start = in_.position();
            read_instruction(block, depth);
            // Only the outermost block is checked, since an inner one may yet be repeated 0 times.
            if (depth == 0) in_.blame(start, [&] { check_limits(block); });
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
        if (accept_name("repeat")) return read_loop(block, depth);
        if (accept_name("error")) {
            read_error(block);
        } else if (accept_name("detector")) {
            skip_coordinates();
            do read_detector(block, "a detector such as D0");
            while (!in_.at_end());
        } else if (accept_name("logical_observable")) {
            do read_observable("an observable such as L0");
            while (!in_.at_end());
        } else if (accept_name("shift_detectors")) {
            skip_coordinates();
            block.shift += in_.integer("a number of detectors to shift by");
        } else {
            in_.fail_expecting(
                "an instruction of a detector error model (error, detector, logical_observable, "
                "shift_detectors or "
                "repeat; `stim analyze_errors` makes a model from a circuit)");
        }
        in_.expect_end();
    }

    /// Also skips the instruction's [tag], in which '#' starts no comment.
    bool accept_name(std::string_view name) {
        if (!in_.accept(name)) return false;
        if (in_.peek() != "[") return true;
        const size_t length = in_.remaining().find_first_of("]\r\n");
        if (length == std::string_view::npos || in_.remaining()[length] != ']') {
            in_.fail_at(in_.position(), "this tag is not closed on its line");
        }
        in_.seek(in_.position() + length + 1);
        return true;
    }

    void skip_coordinates() {
        if (!in_.accept("(") || in_.accept(")")) return;
        do in_.number("a coordinate");
        while (in_.accept(","));
        in_.expect(")");
    }

    void read_loop(DemBlock& outer, size_t depth) {
        const size_t start = in_.position();
        if (depth == kMaxDemNesting)
            in_.fail_at(start, fmt::format("loops may nest only {} deep", kMaxDemNesting));
        DemBlock body{.repetitions = in_.integer("a number of repetitions")};
        in_.expect("{");
        read_block(body, depth + 1);
        if (!in_.accept("}")) in_.fail_at(start, "this repeat block is never closed");
        if (body.repetitions == 0) return;

        const double shift = outer.shift;
        const auto repetitions = static_cast<double>(body.repetitions);
        outer.shift = std::min(shift + repetitions * body.shift, 1e100);
        if (body.detector_count > 0) {
            const double last_turn = shift + (repetitions - 1) * body.shift;
            outer.detector_count = std::max(outer.detector_count, last_turn + body.detector_count);
        }
        if (body.steps.empty()) return;
        outer.unrolled_size += repetitions * (1 + body.unrolled_size);
        outer.steps.push_back({.shift = shift});
        outer.steps.back().loop.push_back(std::move(body));
    }

    void read_error(DemBlock& block) {
        in_.expect("(");
        const size_t start = in_.position();
        DemStep step{block.shift, in_.number("a probability")};
        if (!(step.probability >= 0 && step.probability <= 1)) {
            in_.fail_at(start,
                        fmt::format("a probability must be between 0 and 1, but got {}", step.probability));
        }
        in_.expect(")");
        detectors_.clear();
        for (bool wants_target = false; wants_target || !in_.at_end(); wants_target = in_.accept("^")) {
            constexpr std::string_view kWanted = "a target such as D0 or L0";
            if (!in_.at_end() && (in_.remaining()[0] | ' ') == 'l') {
                step.observables.push_back(read_observable(kWanted));
            } else {
                detectors_.push_back(read_detector(block, kWanted));
            }
        }
        parity::cancel_pairs(detectors_);
        parity::cancel_pairs(step.observables);
        step.detectors = detectors_;
        block.unrolled_size += 1 + step.detectors.size() + step.observables.size();
        block.steps.push_back(std::move(step));
    }

    uint32_t read_detector(DemBlock& block, std::string_view what) {
        const uint32_t index = read_stim_target(in_, 'D', what, kMaxVariables);
        block.detector_count = std::max(block.detector_count, block.shift + index + 1);
        return index;
    }

    uint32_t read_observable(std::string_view what) {
        const uint32_t index = read_stim_target(in_, 'L', what, kMaxDemObservables);
        observable_count_ = std::max(observable_count_, size_t{index} + 1);
        return index;
    }

    void unroll(const DemBlock& block, double offset) {
        for (uint64_t turn = 0; turn < block.repetitions; ++turn, offset += block.shift) {
            for (const DemStep& step : block.steps) {
                if (!step.loop.empty()) {
                    unroll(step.loop[0], offset + step.shift);
                    continue;
                }
                detectors_ = step.detectors;
                for (uint32_t& detector : detectors_) detector += static_cast<uint32_t>(offset + step.shift);
                merger_.add(detectors_, step.observables, step.probability);
            }
        }
    }

    Tokenizer in_;
    size_t observable_count_ = 0;
    Support detectors_;
    syndrome::MechanismMerger merger_;
};

}  // namespace

ErrorModel parse_dem(std::string_view text, const std::string& name) {
    return DemParser(text, name).parse();
}

ErrorModel read_dem(const std::string& path) {
    return parse_whole(path, parse_dem);
}

}  // namespace cavity
