#include <ranges>

#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cli/design_command.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

std::string tunnel_verdict(const ExitChart& chart) {
    if (!chart.stall) return "the tunnel is open";
    return fmt::format("the tunnel is closed: decoding stalls at {:.4f} bits in and {:.4f} out",
                       chart.stall->a_priori, chart.stall->extrinsic);
}

class ExitChartCommand final : public DesignCommand {
  public:
    explicit ExitChartCommand(CLI::App& program)
        : DesignCommand(program, "exit-chart",
                        "How information grows in an iterative decoder, predicted and measured",
                        "cavity exit-chart --code lte:k=6144 --ebn0 0.5", {"table", "json", "csv"}) {
        add_options(options_);
    }

    Exit run() override {
        options_.check();
        Output out(output_path());
        const ExitChart chart = [&] {
            ProgressLine line;
            options_.progress = line.callback();
            return exit_chart(design(), options_);
        }();
        if (format() == "json") write_json(chart, out);
        if (format() == "csv") write_csv(chart, out);
        if (format() == "table") write_table(chart, out);
        out.commit();
        if (format() == "csv") print_message(tunnel_verdict(chart));
        return Exit::answered;
    }

  private:
    void write_json(const ExitChart& chart, Output& out) const {
        io::JsonWriter json(out);
        const auto write_points = [&](const char* key, const std::vector<ExitPoint>& points) {
            json.key(key).begin_object().field("a_priori",
                                               std::views::transform(points, &ExitPoint::a_priori));
            json.field("extrinsic", std::views::transform(points, &ExitPoint::extrinsic)).end_object();
        };
        json.begin_object().field("channel", name_of(options_.channel));
        json.field(options_.ebn0 ? "ebn0_db" : "channel_p", options_.level()).field("rate", chart.rate);
        json.field("open", !chart.stall).key("stall");
        chart.stall ? json.value(std::array{chart.stall->a_priori, chart.stall->extrinsic})
                    : json.value(nullptr);
        json.key("curves").begin_object();
        for (size_t half = 0; half < 2; ++half) write_points(chart.names[half], chart.curves[half]);
        json.end_object();
        write_points("trajectory", chart.trajectory.steps);
        json.end_object();
    }

    static void write_csv(const ExitChart& chart, Output& out) {
        io::CsvWriter csv(out);
        csv.row("series", "half", "iteration", "a_priori", "extrinsic");
        for (size_t half = 0; half < 2; ++half) {
            for (const auto [in, sent] : chart.curves[half])
                csv.row("curve", chart.names[half], "", in, sent);
        }
        for (size_t step = 0; const auto [in, sent] : chart.trajectory.steps) {
            csv.row("trajectory", chart.names[step % 2], step / 2 + 1, in, sent);
            ++step;
        }
    }

    void write_table(const ExitChart& chart, Output& out) const {
        out << fmt::format("{}, rate {:.4g}, {} = {:g}{}: {}\n\n", name_of(options_.channel), chart.rate,
                           options_.ebn0 ? "Eb/N0" : "p", options_.level(), options_.ebn0 ? " dB" : "",
                           tunnel_verdict(chart));
        const auto write_header = [&](const char* title) {
            out << fmt::format("{:<9} {:>9} in {:>7} {:>9} in {:>7}\n", title, chart.names[0], "out",
                               chart.names[1], "out");
        };
        const auto write_row = [&](const auto& label, std::span<const ExitPoint> halves) {
            out << fmt::format("{:>9}", label);
            for (const auto [in, sent] : halves) out << fmt::format(" {:>12.4f} {:>7.4f}", in, sent);
            out << '\n';
        };
        write_header("curves");
        for (size_t i = 0; i < chart.curves[0].size(); ++i)
            write_row("", std::array{chart.curves[0][i], chart.curves[1][i]});
        out << '\n';
        write_header("iteration");
        const std::span steps(chart.trajectory.steps);
        for (size_t step = 0; step < steps.size(); step += 2) {
            write_row(step / 2 + 1, steps.subspan(step, std::min<size_t>(2, steps.size() - step)));
        }
    }

    ExitOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_exit_chart(CLI::App& program) {
    return std::make_unique<ExitChartCommand>(program);
}

}  // namespace cavity::cli
