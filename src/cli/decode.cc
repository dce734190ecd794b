#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/cuda/gpu.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/dem.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/syndromes/event_reader.h"
#include "cavity/io/syndromes/prior_changes.h"
#include "cavity/io/syndromes/priors.h"
#include "cavity/io/syndromes/shots.h"
#include "cli/decode_frames.h"
#include "cli/decode_report.h"
#include "cli/decoder_flags.h"
#include "cli/shot_format.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

/// Reads the rows that go with `shots` more shots from a file that has one for each shot.
template <typename Reader, typename Rows>
void read_in_step(Reader& reader, size_t done, size_t shots, bool is_last, Rows& rows,
                  std::string_view hint = {}) {
    const size_t got = reader.read(shots + is_last, rows);
    if (got < shots) {
        fail("{}: expected a row for each of {}{} shots, but it has {}{}", reader.name(),
             is_last ? "" : "at least ", done + shots, done + got, hint);
    }
    if (got > shots)
        fail("{}: expected a row for each of {} shots, but it has more{}", reader.name(), done + shots, hint);
}

class Decode final : public DecoderCommand {
  public:
    explicit Decode(CLI::App& program)
        : DecoderCommand(
              program, "decode", "Find the likely errors behind syndromes, or the messages behind LLRs",
              "cavity decode --dem examples/repetition.dem --in examples/repetition.dets\n"
              "  echo 110 | cavity decode --code examples/hamming.mtx --syndromes - --priors 0.01\n"
              "  echo -2 3 0.5 -4 1 -3 2 | cavity decode --code examples/hamming.mtx --in -",
              {"table", "json", "csv", "npy"}) {
        add_option("dem", dem_path_, "A detector error model in Stim's format");
        add_option("in", in_path_,
                   "With --dem: the detection events. With --code: LLRs, a frame a line or .npy");
        add_option("code", code_path_,
                   "A check matrix (.alist, .qc, .mtx), or a name such as nr:k=8448,n=25344");
        add_option("syndromes", syndromes_path_, "With --code: the syndromes");
        add_option(
            "priors", priors_,
            "One error probability, or a file with one for each column or with a line of them for each shot");
        add_option("prior_changes", changes_path_,
                   "A table of the priors that differ by shot: a shot, a column and a prior on each line");
        add_option("mechanism_changes", mechanism_changes_path_,
                   "The same, with the model's own numbering of its errors in place of the columns");
        add_option("confidence", confidence_,
                   "Give each shot's gap and weight, in the csv table (the default) or in json");
        add_option("observables", observables_path_,
                   "With --code: the logical operators, a row each, for --obs-in");
        add_option("in_format", in_format_, "Of the shots (by the file's extension; 01 for --syndromes)");
        add_parsed(
            "appended_observables", "[yes|no]", "",
            "Each shot ends with its observables, as from Stim's --append_observables",
            [this](const auto& flag, const std::string& text) { parse_option(flag, text, appended_); });
        allow_bare("appended_observables", "yes");
        add_option("obs_in", flips_path_, "The observables that really flipped, to count logical errors");
        add_option("obs_in_format", flips_format_, "Of --obs-in (by its extension, or that of the shots)");
        add_option("out", out_path_,
                   "Write each shot's predicted observables here; its correction, with --code; or each "
                   "frame's bits");
        add_option("out_format", out_format_, "Of --out (by its extension, or 01)");
        add_option("err_out", errors_path_,
                   "With --dem: write each correction here, in the model's own numbering of its errors");
        add_option("soft_out", soft_path_, "With LLRs: write the posterior LLRs of the message bits here");
        add_option("stream", is_stream_, "With --dem: decode each shot in windows, as its events come");
        add_options(stream_);
        add_option("commits", commits_path_, "With --stream: write a CSV line here as each window commits");
        add_decoder_flags();
        add_option("threads", threads_, "Threads to use; 0 is all");
        add_option("alist_order", alist_order_, kAlistOrderHelp);
        add_options(tables_);
        reads(dem_path_, in_path_, code_path_, syndromes_path_, priors_, changes_path_,
              mechanism_changes_path_, observables_path_, flips_path_);
        writes(out_path_, errors_path_, soft_path_, commits_path_);
    }

    Exit run() override {
        check_stream_flags();
        if (decodes_llrs()) return decode_llrs();
        const SyndromeOptions options = syndrome_options();
        check_flags();
        const DecodeDestinations to = destinations();
        const Stopwatch clock;
        const SyndromeDecoder decoder(read_model(), options);
        DecodeReport report(decoder.folded_model(), {to, !code_path_.empty(), counts_errors(), commits_path_,
                                                     confidence_, errors_path_});
        if (is_stream_) {
            decode_streams(decoder, report);
        } else {
            decode_batches(decoder, report);
        }
        report.finish(name_of(options.method), clock.seconds());
        return Exit::answered;
    }

  private:
    const std::string& shots_path() const { return in_path_.empty() ? syndromes_path_ : in_path_; }
    bool decodes_llrs() const { return dem_path_.empty() && !code_path_.empty() && !in_path_.empty(); }
    bool counts_errors() const { return !flips_path_.empty() || appended_ == YesOrNo::yes; }

    /// The first is the default. Corrections and frames are not targets, so they cannot be dets.
    std::vector<const char*> row_formats() const {
        std::vector formats{"01", "csv", "npy"};
        if (!decodes_llrs()) formats.insert(formats.end(), {"b8", "hits", "r8", "ptb64"});
        if (code_path_.empty()) formats.push_back("dets");
        return formats;
    }

    std::vector<const char*> formats_by_name() const override {
        std::vector formats = row_formats();
        formats.insert(formats.begin(), {"table", "json"});
        return formats;
    }

    /// Without --out, the rows go to -o: in the format of rows that it names, or in place of a summary that
    /// would have no errors to count.
    DecodeDestinations destinations() const {
        const bool has_one_output = out_path_.empty() || out_path_ == output_path();
        const bool is_csv_of_rows = format() == "csv" && !was_given("format") &&
                                    (out_path_.empty() ? decodes_llrs() : has_one_output);
        DecodeDestinations to{out_path_, "01", output_path(), format()};
        if (is_csv_of_rows || (format() != "table" && format() != "json" && format() != "csv")) {
            if (!has_one_output) fail("with --out, -o takes the summary, which cannot be {}", format());
            to = {output_path(), format(), output_path(), "table"};
        } else if (out_path_.empty()) {
            if (format() == "table" && !counts_errors()) to.rows_path = output_path();
        } else if (format() == "csv" && has_one_output) {
            fail("--out and the csv table need different destinations");
        } else if (!out_format_) {
            to.rows_format = io::output_format(out_path_, row_formats());
        }
        if (confidence_ && to.format == "table") {
            if (format() == "table" && was_given("format")) fail("--confidence needs --format csv or json");
            if (format() != "table" || out_path_ == output_path())
                fail("--confidence writes csv or json to -o, so the rows need --out and a file of their own");
            to.format = "csv";
            to.rows_path = out_path_;
        }
        if (out_format_) to.rows_format = name_of(*out_format_);
        if (commits_path_ == to.path || (!commits_path_.empty() && commits_path_ == to.rows_path)) {
            // On standard output, the commits take the place of rows that nobody asked for.
            if (commits_path_ != "-" || format() != "table" || out_path_ == "-")
                fail("--commits needs a destination of its own, but {} takes another output", commits_path_);
            if (to.rows_path == "-") to.rows_path.clear();
        }
        return to;
    }

    Exit decode_llrs() const {
        for (const char* name :
             {"syndromes", "priors", "observables", "in_format", "appended_observables", "obs_in",
              "obs_in_format", "out_format", "prior_changes", "mechanism_changes", "confidence", "err_out"}) {
            if (was_given(name))
                fail("{} is for syndromes, but --code with --in decodes LLRs", flag_of(name));
        }
        decode_frames({code_path_, in_path_, destinations(), soft_path_, alist_order_, tables_,
                       decoding_options(), threads_});
        return Exit::answered;
    }

    void check_stream_flags() const {
        for (const char* name : {"window", "commit", "round_size", "commits"}) {
            if (was_given(name) && !is_stream_) fail("{} goes with --stream", flag_of(name));
        }
        if (is_stream_ && dem_path_.empty()) fail("--stream needs a detector error model, as --dem FILE");
        if (is_stream_ && !priors_.empty()) fail("--stream takes the model's own priors, and not --priors");
        for (const char* name : {"prior_changes", "mechanism_changes", "confidence", "err_out"}) {
            if (was_given(name) && is_stream_) fail("{} needs whole shots, and not --stream", flag_of(name));
        }
        io::output_format(commits_path_, {"csv"});
        stream_.check();
    }

    void check_flags() {
        if (!soft_path_.empty()) fail("--soft-out goes with --code and --in");
        if (dem_path_.empty() == code_path_.empty())
            fail("give either --dem with --in, or --code with --in or --syndromes");
        if (!dem_path_.empty() && in_path_.empty() == syndromes_path_.empty())
            fail("--dem needs the shots, as --in FILE");
        if (!code_path_.empty() && syndromes_path_.empty())
            fail("--code needs the LLRs as --in FILE, or the syndromes as --syndromes FILE");
        if (!code_path_.empty() && priors_.empty())
            fail("--code needs --priors: one probability, or a file of them");
        if (!dem_path_.empty() && !observables_path_.empty())
            fail("--observables goes with --code; a model has its own");
        if (!code_path_.empty() && observables_path_.empty() == (counts_errors() || confidence_)) {
            fail(
                "with --code, --observables and --obs-in (or --appended-observables, or --confidence) need "
                "each other");
        }
        if (!changes_path_.empty() && !mechanism_changes_path_.empty())
            fail("give either --prior-changes or --mechanism-changes");
        if (!errors_path_.empty() && dem_path_.empty())
            fail("--err-out goes with --dem; with --code, --out has the corrections");
        if (errors_path_ == "-" ||
            (!errors_path_.empty() && (errors_path_ == out_path_ || errors_path_ == output_path())))
            fail("--err-out needs a file of its own");
        if (!code_path_.empty() && out_format_ == io::ShotFormat::dets)
            fail("corrections cannot be written as dets");
        if (flips_format_ && flips_path_.empty()) fail("--obs-in-format goes with --obs-in");
        if (!in_format_)
            in_format_ = in_path_.empty() ? shot_format_of(syndromes_path_) : required_shot_format(in_path_);
        if (!flips_format_) flips_format_ = shot_format_of(flips_path_);
    }

    FoldedModel read_model() {
        if (!dem_path_.empty()) {
            FoldedModel model = read_folded_dem(dem_path_);
            if (is_stream_) return model;
            return priors_.empty() ? model.without_loops()
                                   : model.with_priors(read_priors(model.unrolled().checks));
        }
        ErrorModel model{load_check_matrix(code_path_, alist_order_)};
        if (!observables_path_.empty())
            model.observables = read_ldpc_file(observables_path_, alist_order_).checks;
        model.priors = read_priors(model.checks);
        return FoldedModel(std::move(model));
    }

    std::vector<double> read_priors(const BinaryMatrix& checks) {
        const std::optional<double> prior = to_number<double>(priors_);
        if (!prior && !io::log_of_decimal(priors_))
            return priors_file_.emplace(priors_, checks.column_count(), tables_).first();
        if (!prior || !(*prior >= 0 && *prior <= 1))
            fail("--priors must be a file or a probability between 0 and 1, but got {}", priors_);
        return std::vector<double>(checks.column_count(), *prior);
    }

    io::ShotLayout shot_layout(const FoldedModel& model) const {
        return {in_format_.value_or(io::ShotFormat::zero_one),
                dem_path_.empty() ? io::ShotBits::checks : io::ShotBits::detectors,
                model.detector_count(),
                appended_,
                model.observable_count(),
                tables_.header};
    }

    std::unique_ptr<io::ShotReader> open_flips(const io::ShotLayout& shots) const {
        if (flips_path_.empty()) return nullptr;
        return std::make_unique<io::ShotReader>(flips_path_,
                                                io::ShotLayout{.format = flips_format_.value_or(shots.format),
                                                               .kind = io::ShotBits::observables,
                                                               .width = shots.observables,
                                                               .header = tables_.header});
    }

    /// One shot after another, each as its events come.
    void decode_streams(const SyndromeDecoder& decoder, DecodeReport& report) {
        SyndromeStream stream(decoder, 1, stream_);
        const io::ShotLayout layout = shot_layout(decoder.folded_model());
        io::EventReader reader(shots_path(), layout);
        const std::unique_ptr<io::ShotReader> flips_file = open_flips(layout);
        std::vector<uint8_t> events, flips;
        size_t done = 0;
        while (const size_t detectors = reader.read(stream.wanted_detectors(), events)) {
            stream.push(events, detectors);
            report.add_commit(stream);
            if (stream.pushed_detectors() < layout.width) continue;
            const std::span<const uint8_t> observables = stream.finish();
            if (flips_file) read_in_step(*flips_file, done, 1, false, flips);
            report.add({stream.valid(), stream.iterations(), {observables.begin(), observables.end()}},
                       flips_file ? flips : reader.flips());
            report.flush();
            stream = SyndromeStream(decoder, 1, stream_);
            ++done;
        }
        if (flips_file) read_in_step(*flips_file, done, 0, true, flips);
    }

    void decode_batches(const SyndromeDecoder& decoder, DecodeReport& report) {
        const ErrorModel& model = decoder.model();
        const io::ShotLayout layout = shot_layout(decoder.folded_model());
        io::ShotReader shots(shots_path(), layout);
        const std::unique_ptr<io::ShotReader> flips_file = open_flips(layout);
        const std::string_view hint =
            flips_file && flips_file->may_have_header() ? "; if its first row is a header, give --header yes"
            : layout.format == io::ShotFormat::b8 || layout.format == io::ShotFormat::ptb64
                ? "; if the shots have their observables appended, give --appended-observables"
                : "";
        const bool own_priors = priors_file_ && priors_file_->per_shot();
        const size_t shot_bytes = 1 + packed_size(model.checks.row_count()) +
                                  packed_size(model.observables.row_count()) +
                                  (own_priors ? 8 * model.priors.size() : 0);
        const size_t block = cuda::worker_count(decoder.options().device, threads_) *
                             std::clamp<size_t>((size_t{16} << 20) / shot_bytes, 1, 16384);

        std::optional<io::PriorChangeTable> changes;
        if (!changes_path_.empty()) changes.emplace(changes_path_, decoder.folded_model(), false, tables_);
        if (!mechanism_changes_path_.empty())
            changes.emplace(mechanism_changes_path_, decoder.folded_model(), true, tables_);

        ProgressLine line;
        const ProgressCallback show = line.callback();
        ProgressReporter progress(show);
        std::vector<uint8_t> syndromes;
        std::vector<uint8_t> flips;
        std::vector<double> priors;
        for (size_t count = block; count == block;) {
            const size_t done = shots.rows_read();
            count = shots.read(block, syndromes);
            if (flips_file) read_in_step(*flips_file, done, count, count < block, flips, hint);
            if (own_priors) read_in_step(*priors_file_, done, count, count < block, priors);
            const ProgressCallback report_total = [&](const Progress& in_block) {
                progress.report({"shots", done + in_block.done, 0});
            };
            report_total({});
            SyndromeBatch batch{
                .shots = count, .syndromes = syndromes, .priors = priors, .confidence = confidence_};
            if (changes) batch.changes = changes->next(count);
            report.add(decoder.decode(batch, threads_, report_total), flips_file ? flips : shots.flips(),
                       batch.changes);
        }
        if (changes) changes->require_end();
    }

    std::string dem_path_, in_path_, code_path_, syndromes_path_, priors_, observables_path_, flips_path_,
        out_path_, soft_path_, commits_path_, changes_path_, mechanism_changes_path_, errors_path_;
    bool is_stream_ = false, confidence_ = false;
    StreamOptions stream_;
    std::optional<io::ShotFormat> in_format_, flips_format_, out_format_;
    YesOrNo appended_ = YesOrNo::automatic;
    AlistOrder alist_order_ = AlistOrder::automatic;
    TableOptions tables_;
    size_t threads_ = 0;
    std::optional<io::PriorsReader> priors_file_;
};

}  // namespace

std::unique_ptr<Command> make_decode(CLI::App& program) {
    return std::make_unique<Decode>(program);
}

}  // namespace cavity::cli
