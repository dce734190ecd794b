#include "cavity/io/priors.h"

#include "cavity/base/fail.h"

namespace cavity {

PriorsReader::PriorsReader(const std::string& path, size_t columns, const TableOptions& options)
    : input_(path), rows_(input_, NumberRows::Content::probabilities, options), columns_(columns) {
    const std::optional<NumberedRow>& numbered = rows_.numbered_row();
    size_t width = rows_.read(held_);
    if (numbered && width == columns && numbered->is_header(true, true)) {
        held_.clear();
        width = rows_.read(held_);
    }
    if (width == columns) {
        const size_t second = rows_.read(held_);
        per_shot_ = second > 0;
        if (per_shot_) require_full_line(second);
    } else {
        while (held_.size() <= columns + width && rows_.read(held_) > 0) continue;
        if (numbered && held_.size() == columns + width) held_.erase(held_.begin(), held_.begin() + width);
        if (held_.size() != columns) {
            fail("{}: expected {} priors, one for each column, but got {}{}", name(), columns,
                 held_.size() > columns + width ? "at least " : "", held_.size());
        }
    }
    first_.assign(held_.begin(), held_.begin() + columns);
}

void PriorsReader::require_full_line(size_t count) const {
    if (count != columns_)
        fail("{}: expected {} priors, but the line has {}", rows_.place(), columns_, count);
}

size_t PriorsReader::read(size_t most, std::vector<double>& priors) {
    priors.clear();
    size_t rows = 0;
    for (; rows < most; ++rows) {
        if (held_.empty()) {
            if (rows_.read(held_) == 0) break;
            require_full_line(held_.size());
        }
        priors.insert(priors.end(), held_.begin(), held_.begin() + columns_);
        held_.erase(held_.begin(), held_.begin() + columns_);
    }
    return rows;
}

}  // namespace cavity
