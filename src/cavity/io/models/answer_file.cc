#include "cavity/io/models/answer_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/io/arrays/npy.h"
#include "cavity/io/models/assignment_rows.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/sampling/gibbs.h"

namespace cavity::io {

namespace {

Pieces pieces_of(const FactorGraph& model, std::span<const VariableId> variables, size_t threads) {
    return {variables.size(), variables.empty() ? 0 : model.cardinality(variables[0]), threads};
}

bool has_only_bounds(const Answer& answer) {
    return answer.log_z && std::isnan(*answer.log_z);
}

struct AnswerWriter {
    const FactorGraph& model;
    Task task;
    const Answer& answer;
    std::span<const VariableId> variables;
    std::vector<AssignmentRows> lists;
    Output& out;
    size_t threads;

    /// Calls `write(piece, variable)` for each variable, on the threads.
    template <typename Write>
    void for_each_variable(const Write& write) const {
        pieces_of(model, variables, threads).write(out, [&](Output& piece, size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i) write(piece, variables[i]);
        });
    }

    std::string assigned_state(VariableId variable) const {
        return model.state_name(variable, answer.assignment[variable]);
    }

    void write_figure(std::string_view label, std::optional<double> figure,
                      std::optional<double> standard_error = {}) const {
        if (!figure || std::isnan(*figure)) return;
        out << fmt::format("{} {:.10g}", label, *figure);
        if (standard_error) out << fmt::format(" +- {:.2g}", *standard_error);
        out << '\n';
    }

    void write_table() const {
        out << describe_status(answer) << '\n';
        if (!answer.details.empty()) out << "by " << answer.details << '\n';
        write_figure("log Z =", answer.log_z, answer.log_z_standard_error);
        write_figure("log Z >=", answer.log_z_lower);
        write_figure("log Z <=", answer.log_z_upper);
        write_figure(answer.log_value_is_estimate ? "estimated log value =" : "log value =",
                     answer.log_value);
        write_figure("best log value <=", answer.log_value_upper);
        write_figure("gap =", answer.gap());
        if (answer.free_energy) {
            out << fmt::format("energy = {:.10g}\nentropy = {:.10g}\n", answer.free_energy->energy,
                               answer.free_energy->entropy);
        }
        if (task == Task::log_z || variables.empty()) return;
        size_t width = 0;
        for (const VariableId variable : variables)
            width = std::max(width, model.variable_name(variable).size());
        out << '\n';
        for_each_variable([&](Output& piece, VariableId variable) {
            piece << fmt::format("{:<{}}", model.variable_name(variable), width);
            if (finds_assignment(task)) {
                piece << "  " << assigned_state(variable);
            } else {
                write_row(piece, answer.marginals[variable],
                          [&](State state) { piece << model.state_name(variable, state) << ": "; });
                if (answer.standard_errors.size() > 0)
                    piece << fmt::format("  +- {:.2g}", std::ranges::max(answer.standard_errors[variable]));
            }
            piece << '\n';
        });
        for (FactorId factor = 0; factor < answer.factor_beliefs.size(); ++factor) {
            out << (factor == 0 ? "\n" : "") << "factor " << factor;
            write_belief(model.scope(factor), answer.factor_beliefs[factor]);
        }
        if (!answer.regions.empty()) out << '\n';
        for (const RegionBelief& region : answer.regions) {
            out << "region counted " << region.counting_number;
            write_belief(region.variables, region.belief);
        }
    }

    void write_belief(std::span<const VariableId> scope, std::span<const double> belief) const {
        out << " (";
        for (const VariableId variable : scope)
            out << (variable == scope[0] ? "" : ", ") << model.variable_name(variable);
        out << ')';
        write_row(out, belief, [](State) {});
        out << '\n';
    }

    /// Six decimals, or three digits and an exponent where those would hide a positive number.
    template <typename Label>
    static void write_row(Output& out, std::span<const double> row, const Label& write_label) {
        for (State state = 0; state < row.size(); ++state) {
            out << "  ";
            write_label(state);
            const bool tiny = row[state] > 0 && row[state] < 1e-4;
            out << (tiny ? Rounded{row[state], 2, 0, std::chars_format::scientific}
                         : Rounded{row[state], 6, 0, std::chars_format::fixed});
        }
    }

    void write_json() const {
        JsonWriter json(out);
        write_answer_fields(model, task, answer, variables, json.begin_object(), threads);
        json.field("seconds", answer.seconds);
        if (!answer.why_not_exact.empty()) json.field("why_not_exact", answer.why_not_exact);
        for (const AssignmentRows& list : lists) list.write_json(json);
        if (answer.free_energy) {
            json.field("free_energy", -*answer.log_z)
                .field("energy", answer.free_energy->energy)
                .field("entropy", answer.free_energy->entropy);
        }
        if (answer.factor_beliefs.size() > 0) {
            json.key("factor_beliefs").begin_array();
            for (FactorId factor = 0; factor < model.factor_count(); ++factor)
                json.value(answer.factor_beliefs[factor]);
            json.end_array();
        }
        if (!answer.regions.empty()) write_regions(json);
        json.field("residuals", answer.residuals).end_object();
    }

    void write_regions(JsonWriter& json) const {
        json.key("regions").begin_array();
        for (const RegionBelief& region : answer.regions) {
            json.begin_object().key("variables").begin_array();
            for (const VariableId variable : region.variables) json.value(model.variable_name(variable));
            json.end_array().field("counting_number", region.counting_number);
            json.field("belief", region.belief).end_object();
        }
        json.end_array();
    }

    void write_csv() const {
        CsvWriter csv(out);
        if (task == Task::log_z && has_only_bounds(answer)) {
            csv.row("log_z", "log_z_lower", "log_z_upper");
            csv.row(NAN, answer.log_z_lower.value_or(NAN), answer.log_z_upper.value_or(NAN));
        } else if (task == Task::log_z) {
            csv.row("log_z");
            csv.row(*answer.log_z);
        } else if (finds_assignment(task)) {
            csv.row("variable", "state");
            for_each_variable([&](Output& piece, VariableId variable) {
                CsvWriter(piece).row(model.variable_name(variable), assigned_state(variable));
            });
        } else {
            csv.row("variable", "state", "probability");
            for_each_variable([&](Output& piece, VariableId variable) {
                const std::string name = model.variable_name(variable);
                for (State state = 0; state < model.cardinality(variable); ++state)
                    CsvWriter(piece).row(name, model.state_name(variable, state),
                                         answer.marginals[variable][state]);
            });
        }
    }

    void write_array() const {
        if (task == Task::log_z) return write_npy(out, {}, std::array{*answer.log_z});
        if (finds_assignment(task)) {
            std::vector<int32_t> states(variables.size());
            for (size_t i = 0; i < states.size(); ++i) states[i] = answer.assignment[variables[i]];
            return write_npy(out, {states.size()}, states);
        }
        require_equal_states(model, variables);
        NpyWriter<double> npy(out, variables.empty() ? 0 : model.cardinality(variables[0]), variables.size());
        for (const VariableId variable : variables) npy.write(answer.marginals[variable], 1);
    }

    void write_uai() const {
        if (task == Task::log_z) {
            out << "PR\n" << *answer.log_z / std::numbers::ln10;
        } else if (task == Task::map) {
            out << "MAP\n" << model.variable_count();
            for (const State state : answer.assignment) out << ' ' << state;
        } else if (task == Task::mmap) {
            out << "MMAP\n" << variables.size();
            for (const VariableId variable : variables)
                out << ' ' << variable << ' ' << answer.assignment[variable];
        } else {
            out << "MAR\n" << model.variable_count();
            for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
                out << ' ' << model.cardinality(variable);
                for (const double p : answer.marginals[variable]) out << ' ' << p;
            }
        }
        out << '\n';
    }
};

std::string describe_ending(const Answer& answer) {
    if (answer.method == Method::exact) return "exact";
    if (answer.exact) return fmt::format("{}: exact", name_of(answer.method));
    if (answer.proved_optimal) return fmt::format("{}: proved optimal", name_of(answer.method));
    if (answer.log_value_is_estimate) {
        return fmt::format("{}: approximate, and the log value is {} estimate", name_of(answer.method),
                           answer.converged ? "an" : "an UNRELIABLE");
    }
    if (answer.method == Method::importance) {
        const std::string samples = answer.effective_samples
                                        ? fmt::format("{} populations, worth {:.0f} of equal weight",
                                                      answer.iterations, *answer.effective_samples)
                                        : fmt::format("{} populations", answer.iterations);
        return answer.converged ? "importance: approximate, from " + samples
                                : "importance: approximate, NOT reliable: " + samples +
                                      ", may have missed much of the weight";
    }
    const std::string sweeps =
        fmt::format("{} sweep{}", answer.iterations, answer.iterations == 1 ? "" : "s");
    if (answer.method == Method::gibbs) {
        return fmt::format("gibbs: approximate, the chains {} after {}{}",
                           answer.converged                                ? "agree"
                           : answer.r_hat > sampling::kLargestAgreeingRHat ? "DISAGREE"
                                                                           : "may NOT have mixed",
                           sweeps, answer.r_hat ? fmt::format(" (R-hat {:.3f})", *answer.r_hat) : "");
    }
    if (answer.converged && (answer.gap() || answer.method == Method::search))
        return fmt::format("{}: approximate, not proved optimal", name_of(answer.method));
    if (answer.converged)
        return fmt::format("{}: approximate, converged in {}", name_of(answer.method), sweeps);
    if (answer.log_value == kLogZero) {
        return fmt::format("{}: NO assignment of positive weight was found in {}", name_of(answer.method),
                           sweeps);
    }
    return fmt::format("{}: approximate, NOT converged after {} (last change {:.2g})", name_of(answer.method),
                       sweeps, answer.residuals.empty() ? 1 : answer.residuals.back());
}

}  // namespace

std::string describe_status(const Answer& answer) {
    if (!has_only_bounds(answer)) return describe_ending(answer);
    return fmt::format("{}; NO estimate of log Z, which lies between {:.6g} and {:.6g}",
                       describe_ending(answer), answer.log_z_lower.value_or(kLogZero),
                       answer.log_z_upper.value_or(HUGE_VAL));
}

std::string describe_fallback(std::string_view why_not_exact) {
    return fmt::format("fell back to an approximation: {}", why_not_exact);
}

void require_equal_states(const FactorGraph& model, std::span<const VariableId> variables) {
    for (const VariableId variable : variables) {
        if (model.cardinality(variable) == model.cardinality(variables[0])) continue;
        fail(
            "these marginals are no array for .npy: '{}' has {} states and '{}' has {}; write .csv or .json, "
            "or "
            "choose variables with --query",
            model.variable_name(variables[0]), model.cardinality(variables[0]), model.variable_name(variable),
            model.cardinality(variable));
    }
}

void write_answer_fields(const FactorGraph& model, Task task, const Answer& answer,
                         std::span<const VariableId> variables, JsonWriter& json, size_t threads) {
    json.field("method", name_of(answer.method)).field("exact", answer.exact);
    json.field("converged", answer.converged).field("iterations", answer.iterations);
    json.field("log_z", answer.log_z);
    const auto if_known = [&](std::string_view name, std::optional<double> figure) {
        if (figure) json.field(name, figure);
    };
    const auto by_state = [&](std::string_view name, const RaggedArray& rows) {
        json.key(name).begin_object();
        json.members(pieces_of(model, variables, threads), [&](JsonWriter& piece, size_t i) {
            const VariableId variable = variables[i];
            piece.key(model.variable_name(variable)).begin_object();
            for (State state = 0; state < model.cardinality(variable); ++state)
                piece.field(model.state_name(variable, state), rows[variable][state]);
            piece.end_object();
        });
        json.end_object();
    };
    if (!answer.details.empty()) json.field("details", answer.details);
    if_known("log_z_lower", answer.log_z_lower);
    if_known("log_z_upper", answer.log_z_upper);
    if_known("log_z_standard_error", answer.log_z_standard_error);
    if_known("effective_samples", answer.effective_samples);
    if_known("r_hat", answer.r_hat);
    if (finds_assignment(task)) {
        json.field("log_value", answer.log_value);
        if (task == Task::mmap) json.field("log_value_is_estimate", answer.log_value_is_estimate);
        if_known("log_value_upper", answer.log_value_upper);
        if_known("gap", answer.gap());
        json.field("proved_optimal", answer.proved_optimal || answer.exact).key("assignment").begin_object();
        json.members(pieces_of(model, variables, threads), [&](JsonWriter& piece, size_t i) {
            const VariableId variable = variables[i];
            piece.field(model.variable_name(variable),
                        model.state_name(variable, answer.assignment[variable]));
        });
        json.end_object();
    } else if (task == Task::marginals) {
        by_state("marginals", answer.marginals);
        if (answer.standard_errors.size() > 0) by_state("standard_errors", answer.standard_errors);
    }
}

void write_answer(const FactorGraph& model, Task task, const Answer& answer, const Reported& reported,
                  AnswerFormat format, Output& out, size_t threads) {
    const auto query = reported.variables;
    std::vector<VariableId> all(query.empty() && task != Task::mmap ? model.variable_count() : 0);
    std::iota(all.begin(), all.end(), 0);
    const auto variables = query.empty() ? all : query;
    const AnswerWriter writer{
        model, task,   answer, variables, AssignmentRows::in(model, answer, variables, reported.joint),
        out,   threads};
    switch (format) {
        case AnswerFormat::table:
            writer.write_table();
            for (const AssignmentRows& list : writer.lists) list.write_table(out);
            return;
        case AnswerFormat::json:
            return writer.write_json();
        case AnswerFormat::csv:
            return writer.lists.empty() ? writer.write_csv() : writer.lists.front().write_csv(out);
        case AnswerFormat::uai:
            return writer.write_uai();
        case AnswerFormat::npy:
            return writer.lists.empty() ? writer.write_array() : writer.lists.front().write_array(out);
    }
}

}  // namespace cavity::io
