#include "cli/decode_report.h"

#include <algorithm>

#include "cavity/base/text.h"
#include "cavity/io/plumbing/file_format.h"
#include "cli/terminal.h"

namespace cavity::cli {

void FailedRows::announce(std::string_view what) const {
    if (count_ == 0) return;
    const auto name = [&](size_t i) { return i < first_.size() ? std::to_string(first_[i]) : "..."; };
    print_message(fmt::format("{}, counted from 0: {}", what, list_names(count_, name)));
}

namespace {

std::string spaced(std::span<const uint32_t> indices, std::string_view prefix = "") {
    std::string text;
    for (const uint32_t index : indices)
        text += fmt::format("{}{}{}", text.empty() ? "" : " ", prefix, index);
    return text;
}

void flush_pipe(Output& out) {
    if (!out.replaces_a_file()) out.flush();
}

}  // namespace

DecodeReport::DecodeReport(const FoldedModel& model, Settings settings)
    : model_(model),
      settings_(std::move(settings)),
      out_(settings_.to.path == settings_.to.rows_path || settings_.to.path == settings_.commits_path
               ? Output(&aside_)
               : Output(settings_.to.path)) {
    if (!settings_.to.rows_path.empty()) {
        rows_.emplace(
            rows_out_.emplace(settings_.to.rows_path), settings_.to.rows_format,
            settings_.rows_are_corrections ? model.unrolled().priors.size() : model_.observable_count());
    }
    if (const std::string& path = settings_.errors_path; !path.empty()) {
        const std::string format = io::output_format(path, {"01", "csv", "npy", "b8", "hits", "r8", "ptb64"});
        errors_.emplace(errors_out_.emplace(path), format, model.mechanisms().count());
    }
    if (!settings_.commits_path.empty())
        io::CsvWriter(commits_out_.emplace(settings_.commits_path))
            .row("shot", "rounds", "valid", "observables");
    if (settings_.to.format == "json") json_.begin_object();
    if (lists_corrections()) json_.key("corrections").begin_array();
    if (settings_.to.format != "csv") return;
    csv_.cell("shot")
        .cell("valid")
        .cell("iterations")
        .cell(settings_.rows_are_corrections ? "columns" : "observables");
    if (settings_.has_gaps) csv_.cell("gap").cell("weight");
    if (settings_.counts_errors) csv_.cell("logical_error");
    csv_.end_row();
}

bool DecodeReport::lists_corrections() const {
    return settings_.to.format == "json" && settings_.rows_are_corrections && !rows_ &&
           !settings_.counts_errors;
}

std::span<const uint8_t> DecodeReport::observables_of(std::span<const uint8_t> rows, size_t shot) const {
    const size_t width = packed_size(model_.observable_count());
    return rows.subspan(shot * width, width);
}

void DecodeReport::add(const Corrections& results, std::span<const uint8_t> flips,
                       const PriorChanges& changes) {
    const bool is_csv = settings_.to.format == "csv";
    for (size_t shot = 0; shot < results.valid.size(); ++shot, ++shots_) {
        const bool is_error =
            settings_.counts_errors &&
            !std::ranges::equal(observables_of(results.observables, shot), observables_of(flips, shot));
        logical_errors_ += is_error;
        if (!results.valid[shot]) invalid_.add(shots_);
        if (rows_) rows_->write(ones_in_row(results, shot));
        if (is_csv) write_csv_row(results, shot, is_error);
        if (lists_corrections()) json_.value(results.columns_of(shot));
        if (errors_) write_errors(results, shot, changes);
    }
    if (!settings_.has_gaps || is_csv) return;
    gaps_.insert(gaps_.end(), results.gaps.begin(), results.gaps.end());
    weights_.insert(weights_.end(), results.weights.begin(), results.weights.end());
}

std::span<const uint32_t> DecodeReport::ones_in_row(const Corrections& results, size_t shot) {
    if (settings_.rows_are_corrections) return results.columns_of(shot);
    parity::find_ones(observables_of(results.observables, shot), ones_);
    return ones_;
}

void DecodeReport::write_errors(const Corrections& results, size_t shot, const PriorChanges& changes) {
    const size_t first = changes.are_of_mechanisms ? changes.starts[shot] : 0;
    const size_t count = changes.are_of_mechanisms ? changes.starts[shot + 1] - first : 0;
    errors_->write(model_.mechanisms().behind(results.columns_of(shot), changes.columns.subspan(first, count),
                                              changes.priors.subspan(first, count)));
}

void DecodeReport::write_csv_row(const Corrections& results, size_t shot, bool is_error) {
    const std::string indices = spaced(ones_in_row(results, shot));
    csv_.cell(shots_).cell(results.valid[shot] != 0).cell(results.iterations[shot]).cell(indices);
    if (settings_.has_gaps) csv_.cell(results.gaps[shot]).cell(results.weights[shot]);
    if (settings_.counts_errors) csv_.cell(is_error);
    csv_.end_row();
}

void DecodeReport::add_commit(const SyndromeStream& stream) {
    if (!commits_out_) return;
    parity::find_ones(stream.observables(), ones_);
    io::CsvWriter(*commits_out_)
        .row(shots_, stream.committed_rounds(), stream.valid()[0] != 0, spaced(ones_, "L"));
    flush_pipe(*commits_out_);
}

void DecodeReport::flush() {
    if (rows_out_) flush_pipe(*rows_out_);
    if (settings_.to.format == "csv") flush_pipe(out_);
}

void DecodeReport::finish(std::string_view method, double seconds) {
    if (lists_corrections()) json_.end_array();
    if (settings_.to.format == "json") {
        json_.field("method", method).field("shots", shots_).field("invalid", invalid_.count());
        if (settings_.counts_errors) json_.field("logical_errors", logical_errors_);
        json_.field("seconds", seconds).field("invalid_shots", invalid_.first());
        if (settings_.has_gaps) json_.field("gap", gaps_).field("weight", weights_);
        json_.end_object();
    } else if (settings_.to.format == "table") {
        out_ << fmt::format("{} shots in {:.3g} s by {}, {} invalid", shots_, seconds, method,
                            invalid_.count());
        if (settings_.counts_errors) {
            out_ << fmt::format(", {} logical errors ({:.3g} a shot)", logical_errors_,
                                logical_errors_ / std::max(1.0, static_cast<double>(shots_)));
        }
        out_ << '\n';
    }
    std::vector outputs{&out_};
    if (rows_) {
        rows_->finish();
        outputs.push_back(&*rows_out_);
    }
    if (errors_) {
        errors_->finish();
        outputs.push_back(&*errors_out_);
    }
    if (commits_out_) outputs.push_back(&*commits_out_);
    Output::commit_together(outputs);
    fmt::print(stderr, "{}", aside_);
    invalid_.announce("no correction was found for these shots");
}

}  // namespace cavity::cli
