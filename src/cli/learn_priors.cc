#include "cavity/syndrome/learn_priors.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/dem.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/io/plumbing/whole_file.h"
#include "cli/command.h"
#include "cli/shot_format.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class LearnPriors final : public Command {
  public:
    explicit LearnPriors(CLI::App& program)
        : Command(program, "learn-priors",
                  "Fit a detector error model's probabilities to an experiment's events",
                  "cavity learn-priors --dem examples/repetition.dem --in examples/repetition.dets",
                  {"dem", "json"}) {
        add_option("dem", dem_path_,
                   "A detector error model in Stim's format, with the priors to start from");
        add_option("in", in_path_, "The detection events");
        add_option("in_format", in_format_, "Of the shots (by the file's extension)");
        add_option("appended_observables", appended_,
                   "Whether each shot ends with its observables, which are not used");
        allow_bare("appended_observables", "yes");
        add_options(options_);
        add_option("threads", threads_, "Threads to use; 0 is all");
        reads(dem_path_, in_path_);
    }

    Exit run() override {
        if (dem_path_.empty() || in_path_.empty())
            fail("give the model as --dem FILE, and the shots as --in FILE");
        options_.check();
        Output out(output_path());
        std::string text;
        const FoldedModel model =
            io::parse_whole(dem_path_, [&](std::string_view read, const std::string& name) {
                return parse_folded_dem(text = read, name).without_loops();
            });
        std::vector<uint8_t> events;
        const size_t shots = read_events(model, events);
        const LearnedPriors learned = [&] {
            ProgressLine line;
            return learn_priors(model, shots, events, options_, threads_, line.callback());
        }();
        const std::span<const double> priors = learned.model.mechanisms().priors();
        if (format() == "json") {
            io::JsonWriter json(out);
            json.begin_object().field("shots", shots).field("unexplained", learned.unexplained);
            json.field("changes", learned.changes).field("priors", priors).end_object();
        } else {
            rewrite_dem(text, priors, out);
        }
        out.commit();
        if (learned.unexplained > 0)
            print_message(fmt::format("{} of the {} shots have no correction, and were left out",
                                      learned.unexplained, shots));
        return Exit::answered;
    }

  private:
    /// Returns the number of shots.
    size_t read_events(const FoldedModel& model, std::vector<uint8_t>& events) const {
        io::ShotReader reader(in_path_, {.format = in_format_ ? *in_format_ : required_shot_format(in_path_),
                                         .kind = io::ShotBits::detectors,
                                         .width = model.detector_count(),
                                         .appended = appended_,
                                         .observables = model.observable_count()});
        const size_t block =
            std::max<size_t>(1, (size_t{1} << 22) / (1 + packed_size(model.detector_count())));
        std::vector<uint8_t> more;
        for (size_t count = block; count == block;) {
            count = reader.read(block, more);
            require_memory(2.0 * (events.size() + more.size()), "the shots");
            events.insert(events.end(), more.begin(), more.end());
        }
        return reader.rows_read();
    }

    std::string dem_path_, in_path_;
    std::optional<io::ShotFormat> in_format_;
    YesOrNo appended_ = YesOrNo::automatic;
    PriorLearningOptions options_;
    size_t threads_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_learn_priors(CLI::App& program) {
    return std::make_unique<LearnPriors>(program);
}

}  // namespace cavity::cli
