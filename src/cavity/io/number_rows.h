#pragma once

#include <optional>
#include <string>

#include "cavity/base/buffer.h"
#include "cavity/io/csv_reader.h"

namespace cavity {

/// Lines with equally many numbers, separated by commas, semicolons, tabs or spaces. Blank rows, comments
/// after '#' and lines of text above the numbers are skipped, and so is a first column whose heading is
/// empty.
class NumberRows {
  public:
    enum class Infinities { refused, allowed };

    /// `name` is the input's, for messages.
    NumberRows(std::string name, Infinities infinities) : name_(std::move(name)), infinities_(infinities) {}

    /// Appends the line's numbers, if it holds any.
    void read_line(std::string_view line, size_t line_number, Buffer<double>& values);
    /// Counts a row that the caller has read in its own way.
    void count_row(size_t width, size_t line_number);

    size_t row_count() const { return row_count_; }
    size_t width() const { return width_; }
    bool has_row_labels() const { return has_row_labels_; }

  private:
    bool read_plain_line(std::string_view line, Buffer<double>& values) const;
    void read_cells(size_t line_number, Buffer<double>& values);
    bool is_allowed(double value) const;
    char separator_of(std::string_view line);
    bool is_heading();
    bool is_word(std::string_view cell);
    std::optional<double> number_in(std::string_view cell);

    std::string name_;
    Infinities infinities_;
    CsvRecord cells_;
    std::string scratch_;
    size_t row_count_ = 0, width_ = 0;
    size_t headed_columns_ = 0;
    char separator_ = 0;  ///< Not known before the first line that has cells.
    bool has_row_labels_ = false;
};

}  // namespace cavity
