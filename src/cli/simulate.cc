#include <cmath>
#include <filesystem>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/code_file.h"
#include "cavity/io/dem.h"
#include "cavity/io/error_rates_file.h"
#include "cavity/simulate/code_experiment.h"
#include "cavity/simulate/dem_experiment.h"
#include "cavity/simulate/simulation.h"
#include "cli/decoder_flags.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

std::vector<double> parse_reals(std::string_view flag, std::string_view text, char separator) {
    std::vector<double> values;
    for (const auto part : std::views::split(text, separator))
        values.push_back(parse_real(flag, trim({part.begin(), part.end()})));
    return values;
}

/// "1,1.5,2", or "1:0.5:2" for the same.
std::vector<double> parse_levels(std::string_view flag, std::string_view text) {
    if (text.find(':') == std::string_view::npos) return parse_reals(flag, text, ',');
    const std::vector<double> range = parse_reals(flag, text, ':');
    const double steps = range.size() == 3 ? (range[2] - range[0]) / range[1] + 1e-9 : -1;
    if (!(steps >= 1 && steps < 1000))
        fail("{} takes a list such as 1,1.5,2, or FIRST:STEP:LAST for 2 to 1000 levels, but got {}", flag,
             text);
    std::vector<double> levels;
    for (int i = 0; i <= steps; ++i) {  // Rounded, so that 3 × 0.1 draws the same frames as 0.3.
        const double level = range[0] + i * range[1];
        levels.push_back(std::abs(level) < 1e-9 * std::abs(range[1])
                             ? 0
                             : parse_real(flag, fmt::format("{:.12g}", level)));
    }
    return levels;
}

struct StopRequest : std::exception {};

class Simulate final : public DecoderCommand {
  public:
    explicit Simulate(CLI::App& program)
        : DecoderCommand(program, "simulate", "Measure the error rates of a code",
                         "cavity simulate --code wifi:n=1944,rate=1/2 --ebn0 1,1.25,1.5",
                         {"table", "json", "csv"}) {
        add_option("code", code_name_, "A file (.alist, .qc, .mtx), or a name such as nr:k=8448,n=25344");
        add_option("dem", dem_path_, "In place of --code: a detector error model in Stim's format");
        add_option("confidence", confidence_,
                   "With --dem: also count the errors left after rejecting shots by their gaps");
        add_option("ebn0", ebn0_, "For awgn and fading: Eb/N0 in dB, as 1,1.5,2 or FIRST:STEP:LAST");
        add_option("p", p_, "For bsc and bec: the probabilities of a flip or an erasure, likewise");
        add_options(link_);
        add_options(rule_);
        add_option("resume", resume_path_, "Go on from this output of an earlier run; it may be the -o file");
        add_option("seed", seed_, "Of the messages and the noise");
        add_option("threads", threads_, "Threads to use; 0 is all");
        add_decoder_flags(/*own_seed=*/true);
        add_option("alist_order", alist_order_, kAlistOrderHelp);
        reads(code_name_, dem_path_);
    }

    Exit run() override {
        if (code_name_.empty() == dem_path_.empty()) fail("give either --code or --dem");
        if (confidence_ && dem_path_.empty()) fail("--confidence goes with --dem");
        const std::optional<ErrorRates> earlier = earlier_rates();
        const std::vector<double> chosen_levels = levels(earlier.has_value());
        Simulation simulation(experiment(earlier), chosen_levels, rule_, earlier);
        catch_stop_requests();
        // A file is replaced again and again as the run goes on. A stream gets only the final counts.
        std::optional<Output> stream(std::in_place, output_path());
        Simulation::Checkpoint save_file;
        if (stream->replaces_a_file()) {
            stream.reset();
            save_file = [this](const ErrorRates& rates) {
                Output out(output_path());
                save(rates, out);
            };
        }
        try {
            ProgressLine line;
            const ProgressCallback show = line.callback();
            const ProgressCallback show_or_stop = [&](const Progress& progress) {
                if (stop_was_requested()) throw StopRequest();
                if (show) show(progress);
            };
            simulation.run(threads_, show_or_stop, save_file);
        } catch (const StopRequest&) {
            print_message("interrupted; these are the counts so far, and --resume goes on from them");
        }
        stream ? save(simulation.rates(), *stream) : save_file(simulation.rates());
        return simulation.is_finished() ? Exit::answered : Exit::unfinished;
    }

  private:
    void save(const ErrorRates& rates, Output& out) const {
        write_error_rates(rates, format(), out);
        out.make_durable();
        out.commit();
    }

    std::optional<ErrorRates> earlier_rates() const {
        const bool is_first_run =
            resume_path_ != "-" && resume_path_ == output_path() && !std::filesystem::exists(resume_path_);
        if (resume_path_.empty() || is_first_run) return std::nullopt;
        return read_error_rates(resume_path_);
    }

    std::vector<double> levels(bool resumes) const {
        if (!dem_path_.empty()) {
            for (const char* name : {"ebn0", "p", "channel", "blocks", "modulation", "all_zero"}) {
                if (was_given(name))
                    fail("{} does not go with --dem: the model has its own noise", flag_of(name));
            }
            return {};
        }
        const bool takes_p = is_binary(link_.channel);
        const std::string& text = takes_p ? p_ : ebn0_;
        if (was_given(takes_p ? "ebn0" : "p") || (text.empty() && !resumes)) {
            fail("the channel {} takes its levels as {}", name_of(link_.channel),
                 takes_p ? "--p, such as --p 0.02,0.04"
                         : "--ebn0, such as --ebn0 1,1.5,2; --p is for --channel bsc or bec");
        }
        return parse_levels(takes_p ? "--p" : "--ebn0", text);
    }

    std::shared_ptr<const Experiment> experiment(const std::optional<ErrorRates>& earlier) const {
        if (!dem_path_.empty()) {
            const SyndromeOptions options = syndrome_options();
            return std::make_shared<DemExperiment>(dem_path_, SyndromeDecoder(read_dem(dem_path_), options),
                                                   seed_, confidence_);
        }
        const DecodingOptions options = decoding_options();
        std::optional<NamedCode> named = earlier ? former_code(code_name_, earlier->setting) : std::nullopt;
        if (!named) named = {code_name_, load_code(code_name_, {}, alist_order_)};
        return std::make_shared<CodeExperiment>(
            named->name, std::make_shared<CodeDecoder>(named->code, options), link_, seed_);
    }

    std::string code_name_, dem_path_, ebn0_, p_, resume_path_;
    AlistOrder alist_order_ = AlistOrder::automatic;
    LinkOptions link_;
    StoppingRule rule_;
    bool confidence_ = false;
    uint64_t seed_ = 0;
    size_t threads_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_simulate(CLI::App& program) {
    return std::make_unique<Simulate>(program);
}

}  // namespace cavity::cli
