#include "cavity/base/fail.h"
#include "cavity/io/dem.h"
#include "cavity/io/syndromes/dem_syntax.h"

namespace cavity {

using namespace io;

namespace {

/// Copies a model that is known to be well formed.
class DemRewriter {
  public:
    DemRewriter(std::string_view text, std::span<const double> priors, Output& out)
        : in_(text, "<model>", kDemSyntax), priors_(priors), out_(out) {}

    void copy_block(bool writes) {
        while (in_.next_line() && !in_.accept("}")) {
            const std::string_view start = in_.remaining();
            if (accept_instruction(in_, "repeat")) {
                copy_loop(writes);
            } else if (writes && accept_instruction(in_, "error")) {
                in_.expect("(");
                out_ << start.substr(0, start.size() - in_.remaining().size()) << priors_[next_++];
                in_.number("a probability");
                out_ << in_.rest_of_line() << '\n';
            } else if (const std::string_view line = in_.rest_of_line(); writes) {
                out_ << line << '\n';
            }
        }
    }

  private:
    /// A loop without errors stays a loop after its first turn, since no limit bounds its length.
    void copy_loop(bool writes) {
        uint64_t turns = in_.integer("a number of repetitions");
        in_.expect("{");
        if (!writes || turns == 0) return copy_block(false);
        const size_t body = in_.position(), first = next_;
        copy_block(true);
        const bool stays_folded = next_ == first && turns > 1;
        if (stays_folded) out_ << "repeat " << std::exchange(turns, 2) - 1 << " {\n";
        while (--turns > 0) {
            in_.seek(body);
            copy_block(true);
        }
        if (stays_folded) out_ << "}\n";
    }

    Tokenizer in_;
    std::span<const double> priors_;
    Output& out_;
    size_t next_ = 0;
};

}  // namespace

void rewrite_dem(std::string_view text, std::span<const double> priors, Output& out) {
    const size_t count = parse_folded_dem(text).mechanisms().count();
    if (priors.size() != count)
        fail("expected a prior for each of {} mechanisms, but got {}", count, priors.size());
    DemRewriter(text, priors, out).copy_block(true);
}

}  // namespace cavity
