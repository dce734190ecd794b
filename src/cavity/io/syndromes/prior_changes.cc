#include "cavity/io/syndromes/prior_changes.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/io/arrays/number_rows.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

PriorChangeTable::PriorChangeTable(const std::string& path, const FoldedModel& model, bool is_of_mechanisms,
                                   const TableOptions& options)
    : is_of_mechanisms_(is_of_mechanisms) {
    const char* unit = is_of_mechanisms ? "mechanism" : "column";
    const size_t columns = is_of_mechanisms ? model.mechanisms().count() : model.unrolled().priors.size();
    Input input(path);
    name_ = input.name();
    NumberRows rows(input, NumberRows::Content::matrix, options);
    const auto is_index = [](double number, double end) {
        return number >= 0 && number < end && number == std::floor(number);
    };
    bool may_be_header = rows.numbered_row().has_value();
    for (Buffer<double> row; rows.read(row) > 0; row.clear()) {
        if (row.size() != 3)
            fail("{}: expected a shot, a {} and a prior, but got {} numbers", rows.place(), unit, row.size());
        // As data, pandas' header 0,1,2 would hold the prior 2.
        if (std::exchange(may_be_header, false) &&
            rows.numbered_row()->is_header(row[2] <= 1, row[2] > 1 || options.header == YesOrNo::yes))
            continue;
        if (!is_index(row[0], 0x1p53))
            fail("{}: a shot is a whole number from 0 on, but got {}", rows.place(), row[0]);
        if (!is_index(row[1], columns))
            fail("{}: a {} is a whole number below {}, but got {}", rows.place(), unit, columns, row[1]);
        if (!(row[2] >= 0 && row[2] <= 1))
            fail("{}: a prior must be between 0 and 1, but got {}", rows.place(), row[2]);
        changes_.push_back({static_cast<uint64_t>(row[0]), static_cast<uint32_t>(row[1]), row[2]});
    }
    const auto place = [](const Change& change) { return std::pair(change.shot, change.column); };
    std::ranges::sort(changes_, {}, place);
    const auto clash = std::ranges::adjacent_find(changes_, [&](const Change& a, const Change& b) {
        return place(a) == place(b) && a.prior != b.prior;
    });
    if (clash != changes_.end())
        fail("{}: shot {} gives {} {} two priors, {} and {}", name_, clash->shot, unit, clash->column,
             clash[0].prior, clash[1].prior);
}

PriorChanges PriorChangeTable::next(size_t shots) {
    starts_.assign(1, 0);
    columns_.clear();
    priors_.clear();
    for (const uint64_t end = shots_done_ + shots; shots_done_ < end; ++shots_done_) {
        for (; taken_ < changes_.size() && changes_[taken_].shot == shots_done_; ++taken_) {
            columns_.push_back(changes_[taken_].column);
            priors_.push_back(changes_[taken_].prior);
        }
        starts_.push_back(columns_.size());
    }
    return {starts_, columns_, priors_, is_of_mechanisms_};
}

void PriorChangeTable::require_end() const {
    if (taken_ < changes_.size())
        fail("{}: it names shot {}, but there are only {}, counted from 0", name_, changes_.back().shot,
             shots_done_);
}

}  // namespace cavity::io
