#pragma once

#include <vector>

#include "cavity/io/input.h"
#include "cavity/io/tokenizer.h"

namespace cavity {

/// A text file of error probabilities, separated by white space, commas or semicolons. It holds either one
/// for each column, in any layout, or several lines that each hold one for each column: a line for each shot.
class PriorsReader {
  public:
    PriorsReader(const std::string& path, size_t columns);

    /// The priors of all shots, or of the first.
    const std::vector<double>& first() const { return first_; }
    bool per_shot() const { return per_shot_; }

    /// If `per_shot`: replaces `priors` by the rows of up to `most` more shots, and returns their number.
    size_t read(size_t most, std::vector<double>& priors);

    const std::string& name() const { return input_.name(); }

  private:
    bool find_line();
    size_t read_line(std::vector<double>& priors);

    Input input_;
    Tokenizer line_;
    std::vector<double> first_;
    bool per_shot_ = false;
    bool first_is_unread_ = true;
};

}  // namespace cavity
