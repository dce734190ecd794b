#include "cavity/io/priors.h"

#include <cctype>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/io/shots.h"

namespace cavity {

PriorsReader::PriorsReader(const std::string& path, size_t columns)
    : input_(path), line_({}, input_.name(), kNumberRows) {
    per_shot_ = find_line() && read_line(first_) == columns && find_line();
    if (per_shot_) return;
    while (first_.size() <= columns && find_line()) read_line(first_);
    if (first_.size() == columns) return;
    fail("{}: expected {} priors, one for each column, but got {} by line {}{}", name(), columns,
         first_.size(), input_.line_number(),
         first_.size() > columns ? "; the decimal mark must be a point" : "");
}

bool PriorsReader::find_line() {
    while (line_.at_end()) {
        const std::optional<std::string_view> text = input_.read_line();
        if (!text) {
            line_.restart({}, input_.line_number());
            return false;
        }
        line_.restart(*text, input_.line_number());
    }
    return true;
}

size_t PriorsReader::read_line(std::vector<double>& priors) {
    size_t count = 0;
    for (; !line_.at_end(); ++count) {
        const size_t start = line_.position();
        // "0,001" would otherwise pass for the two priors 0 and 1.
        const std::string_view token = line_.peek();
        const bool after_decimal_comma =
            token.size() > 1 && token[0] == '0' && std::isdigit(static_cast<unsigned char>(token[1]));
        const double prior = line_.number("a probability");
        read_within_memory(name(), [&] { priors.push_back(prior); });
        if (prior >= 0 && prior <= 1 && !after_decimal_comma) continue;
        line_.seek(start);
        line_.fail_expecting("a probability between 0 and 1, with a point as its decimal mark");
    }
    return count;
}

size_t PriorsReader::read(size_t most, std::vector<double>& priors) {
    priors.clear();
    size_t rows = 0;
    if (most > 0 && std::exchange(first_is_unread_, false)) {
        priors = first_;
        ++rows;
    }
    for (; rows < most && find_line(); ++rows) {
        const size_t count = read_line(priors);
        if (count != first_.size()) {
            line_.fail_at(0, fmt::format("expected {} priors, but the line has {}", first_.size(), count));
        }
    }
    return rows;
}

}  // namespace cavity
