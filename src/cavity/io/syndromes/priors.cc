#include "cavity/io/syndromes/priors.h"

#include "cavity/base/fail.h"

namespace cavity::io {

PriorsReader::PriorsReader(const std::string& path, size_t columns, const TableOptions& options)
    : input_(path), columns_(columns) {
    is_npy(path, input_) ? open_array() : open_table(options);
    first_.assign(held_.begin(), held_.begin() + columns);
}

void PriorsReader::open_array() {
    const std::vector<size_t>& shape = array_.emplace(input_).shape();
    per_shot_ = array_->left() != columns_;
    if (per_shot_ && (shape.size() != 2 || shape[0] == 0 || shape[1] != columns_))
        fail("{}: expected {} priors, or a row of that many for each shot, but got {} in all", name(),
             columns_, array_->left());
    if (per_shot_ && array_->column_major())
        fail("{}: priors for each shot must be saved in row-major order; see numpy.ascontiguousarray",
             name());
    read_line();
}

size_t PriorsReader::read_line() {
    if (rows_) return rows_->read(held_);
    if (array_->left() == 0) return 0;
    held_.resize(held_.size() + columns_);
    array_->read(std::span(held_).last(columns_));
    return columns_;
}

void PriorsReader::open_table(const TableOptions& options) {
    rows_.emplace(input_, NumberRows::Content::probabilities, options);
    const std::optional<NumberedRow>& numbered = rows_->numbered_row();
    size_t width = rows_->read(held_);
    if (numbered && width == columns_ && numbered->is_header(true, true)) {
        held_.clear();
        width = rows_->read(held_);
    }
    if (width == columns_) {
        const size_t second = rows_->read(held_);
        per_shot_ = second > 0;
        if (per_shot_) require_full_line(second);
    } else {
        while (held_.size() <= columns_ + width && rows_->read(held_) > 0) continue;
        if (numbered && held_.size() == columns_ + width) held_.erase(held_.begin(), held_.begin() + width);
        if (held_.size() != columns_) {
            fail("{}: expected {} priors, one for each column, but got {}{}", name(), columns_,
                 held_.size() > columns_ + width ? "at least " : "", held_.size());
        }
    }
}

void PriorsReader::require_full_line(size_t count) const {
    if (count != columns_)
        fail("{}: expected {} priors, but the line has {}", rows_->place(), columns_, count);
}

size_t PriorsReader::read(size_t most, std::vector<double>& priors) {
    priors.clear();
    size_t rows = 0;
    for (; rows < most; ++rows) {
        if (held_.empty()) {
            if (read_line() == 0) break;
            require_full_line(held_.size());
        }
        priors.insert(priors.end(), held_.begin(), held_.begin() + columns_);
        held_.erase(held_.begin(), held_.begin() + columns_);
    }
    return rows;
}

}  // namespace cavity::io
