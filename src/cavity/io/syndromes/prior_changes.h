#pragma once

#include <string>

#include "cavity/io/table_options.h"
#include "cavity/syndrome/decoder.h"

namespace cavity::io {

/// A table with a line for each change of a prior: the shot, the column or mechanism, and the prior. The
/// lines may be in any order, so all are held in memory.
class PriorChangeTable {
  public:
    PriorChangeTable(const std::string& path, const FoldedModel& model, bool is_of_mechanisms,
                     const TableOptions& options = {});

    /// The changes of the next `shots` shots. They last until the next call.
    PriorChanges next(size_t shots);
    /// Throws `InputError` if the table names a shot that has not been asked for.
    void require_end() const;

  private:
    struct Change {
        uint64_t shot;
        uint32_t column;
        double prior;
    };

    bool is_of_mechanisms_;
    std::string name_;
    std::vector<Change> changes_;
    size_t taken_ = 0;
    uint64_t shots_done_ = 0;
    std::vector<uint64_t> starts_;
    std::vector<uint32_t> columns_;
    std::vector<double> priors_;
};

}  // namespace cavity::io
