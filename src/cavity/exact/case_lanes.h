#pragma once

#include "cavity/exact/case_plan.h"
#include "cavity/junction/propagation.h"

namespace cavity {

/// One thread's messages, which answer a group of rows at a time.
class CaseLanes {
  public:
    CaseLanes(const CasePlan& shared, const Cases& cases, CaseAnswers& answers, size_t threads,
              WorkMeter& meter);

    /// Takes a row for each lane, or fewer.
    void answer(std::span<const size_t> rows);

  private:
    void observe();
    double log_value(size_t lane) const;
    void write_marginals();
    void write_assignments();

    const CasePlan& shared_;
    const ExactPlan& plan_;
    const Cases& cases_;
    CaseAnswers& answers_;
    WorkMeter& meter_;
    Propagation messages_;
    std::span<const size_t> rows_;
    /// Lanes that still need an answer, and those that this pass gives one.
    std::vector<size_t> waiting_, ready_;
};

}  // namespace cavity
