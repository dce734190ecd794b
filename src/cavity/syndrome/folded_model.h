#pragma once

#include <memory>

#include "cavity/syndrome/error_model.h"

namespace cavity {

namespace syndrome {
struct FoldedContent;
}

/// An error model whose `repeat` blocks are not unrolled, so that its size does not depend on the number of
/// rounds. `read_folded_dem` makes one. It is immutable, and its copies share their memory.
class FoldedModel {
  public:
    /// A model without loops. `rounds` is empty, or gives each detector's round, in any ascending numbering.
    explicit FoldedModel(ErrorModel model, std::vector<uint32_t> rounds = {});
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
    /// That model as a `FoldedModel`, which shares its memory.
    const FoldedModel& without_loops() const;

    /// For the library's decoders.
    const syndrome::FoldedContent& content() const { return *content_; }

  private:
    std::shared_ptr<const syndrome::FoldedContent> content_;
};

}  // namespace cavity
