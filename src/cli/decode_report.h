#pragma once

#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/io/syndromes/shot_writer.h"
#include "cavity/syndrome/stream.h"

namespace cavity::cli {

/// The rows of a stream that a decoder failed on. Only the first 1,000 are kept, to bound the memory; the CSV
/// output flags them all.
class FailedRows {
  public:
    void add(size_t row) {
        if (++count_ <= 1000) first_.push_back(row);
    }
    size_t count() const { return count_; }
    const std::vector<size_t>& first() const { return first_; }
    /// Lists them on standard error, if there are any.
    void announce(std::string_view what) const;

  private:
    size_t count_ = 0;
    std::vector<size_t> first_;
};

/// Where `cavity decode` writes its rows of bits, and its summary or table.
struct DecodeDestinations {
    std::string rows_path;  ///< Empty if the rows are left out, or go with the report.
    std::string rows_format;
    std::string path;  ///< If the rows go here too, the summary goes to standard error.
    std::string format;
};

/// What `cavity decode` writes, as the shots stream by: rows of bits, and a summary or a table of the shots.
class DecodeReport {
  public:
    struct Settings {
        DecodeDestinations to;
        bool rows_are_corrections;  ///< Otherwise they are the observables that the corrections flip.
        bool counts_errors;
        std::string commits_path;  ///< Empty, or where a stream's commits are listed.
        bool has_gaps;
        std::string errors_path;  ///< Empty, or where the corrections go as the model's own mechanisms.
    };

    DecodeReport(const FoldedModel& model, Settings settings);

    /// `flips` holds the observables that really flipped, if errors are counted.
    void add(const Corrections& results, std::span<const uint8_t> flips, const PriorChanges& changes = {});
    /// Lists what a stream has committed of the shot that is under way, and hands that line over at once.
    void add_commit(const SyndromeStream& stream);
    /// Hands over the rows and the table so far, for a reader at the other end of a pipe.
    void flush();
    void finish(std::string_view method, double seconds);

  private:
    std::span<const uint32_t> ones_in_row(const Corrections& results, size_t shot);
    void write_errors(const Corrections& results, size_t shot, const PriorChanges& changes);
    void write_csv_row(const Corrections& results, size_t shot, bool is_error);
    std::span<const uint8_t> observables_of(std::span<const uint8_t> rows, size_t shot) const;
    bool lists_corrections() const;

    FoldedModel model_;
    Settings settings_;
    std::optional<Output> rows_out_, commits_out_, errors_out_;
    std::optional<io::ShotWriter> rows_, errors_;
    std::string aside_;
    Output out_;
    io::JsonWriter json_{out_};
    io::CsvWriter csv_{out_};
    Support ones_;
    size_t shots_ = 0;
    size_t logical_errors_ = 0;
    std::vector<double> gaps_, weights_;  ///< For JSON, which lists them last.
    FailedRows invalid_;
};

}  // namespace cavity::cli
