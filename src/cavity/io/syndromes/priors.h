#pragma once

#include <vector>

#include "cavity/io/arrays/npy.h"
#include "cavity/io/arrays/number_rows.h"

namespace cavity::io {

/// A table or an array of error probabilities. It holds either one for each column, in any layout, or several
/// lines that each hold one for each column: a line for each shot.
class PriorsReader {
  public:
    PriorsReader(const std::string& path, size_t columns, const TableOptions& options = {});

    /// The priors of all shots, or of the first.
    const std::vector<double>& first() const { return first_; }
    bool per_shot() const { return per_shot_; }

    /// If `per_shot`: replaces `priors` by the rows of up to `most` more shots, and returns their number.
    size_t read(size_t most, std::vector<double>& priors);

    const std::string& name() const { return input_.name(); }

  private:
    void open_array();
    void open_table(const TableOptions& options);
    /// Appends a shot's priors to `held_`, and returns how many there are; 0 at the end.
    size_t read_line();
    void require_full_line(size_t count) const;

    Input input_;
    std::optional<NumberRows> rows_;
    std::optional<NpyReader> array_;
    size_t columns_;
    std::vector<double> first_;
    Buffer<double> held_;  ///< Whole lines that were read ahead.
    bool per_shot_ = false;
};

}  // namespace cavity::io
