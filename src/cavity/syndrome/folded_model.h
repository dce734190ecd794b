#pragma once

#include <memory>
#include <optional>

#include "cavity/syndrome/error_model.h"
#include "cavity/syndrome/mechanisms.h"

namespace cavity {

namespace syndrome {
struct FoldedContent;
}

/// An error model whose `repeat` blocks are not unrolled, so that its size does not depend on the number of
/// rounds. `read_folded_dem` makes one. It is immutable, and its copies share their memory.
class FoldedModel {
  public:
    /// A model without loops. `rounds` is empty, or gives each detector's round, in any ascending numbering.
    /// Without `mechanisms`, each column is one.
    explicit FoldedModel(ErrorModel model, std::vector<uint32_t> rounds = {},
                         std::optional<Mechanisms> mechanisms = {});
    /// For the library's readers.
    explicit FoldedModel(std::shared_ptr<const syndrome::FoldedContent> content);

    uint64_t detector_count() const;
    size_t observable_count() const;
    bool has_loops() const;
    /// Whether it has loops that nothing has needed unrolled so far.
    bool is_folded() const;
    /// Each detector's round, if the model has no loops and its coordinates or its maker gave them.
    std::span<const uint32_t> rounds() const;

    /// The model with a column for each distinct mechanism. The first call unrolls the loops, or throws
    /// `LimitError` if they are too long for that.
    const ErrorModel& unrolled() const;
    /// The mechanisms as they were written, before equal ones were merged. This unrolls the loops too.
    const Mechanisms& mechanisms() const;
    /// The unrolled model with other priors for its columns.
    FoldedModel with_priors(std::vector<double> priors) const;
    /// The unrolled model as a `FoldedModel`, which shares its memory.
    const FoldedModel& without_loops() const;

    /// For the library's decoders.
    const syndrome::FoldedContent& content() const { return *content_; }

  private:
    std::shared_ptr<const syndrome::FoldedContent> content_;
};

}  // namespace cavity
