#include "cli/infer_cases.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/parallel.h"
#include "cavity/infer/case_solver.h"
#include "cavity/io/models/case_answers_file.h"
#include "cli/terminal.h"

namespace cavity::cli {

void infer_cases(const FactorGraph& model, const Evidence& shared, InferOptions options,
                 const std::string& path, const std::vector<std::string>& carry, io::AnswerFormat format,
                 Output& out) {
    const Stopwatch stopwatch;
    io::CasesReader reader(path, model, carry);
    if (const std::string notice = reader.describe_carried_columns(); !notice.empty()) print_message(notice);
    const std::vector<VariableId> variables = options.as_query().variables_or_all(model);
    io::CaseAnswersWriter writer(model, options.task, variables, reader.carried_names(), format, out);

    // A block gives each thread a few groups of lanes, unless its answers would then be large.
    constexpr size_t kRowsPerThread = 4096;
    constexpr size_t kNumbersPerThread = size_t{1} << 19;
    size_t numbers = 1 + reader.columns().size();
    for (const VariableId variable : variables) numbers += model.cardinality(variable);
    const size_t block_rows =
        thread_count(options.threads) * std::clamp<size_t>(kNumbersPerThread / numbers, 1, kRowsPerThread);

    std::string why_not_exact;
    {
        ProgressLine line;
        io::CasesReader::Block block;
        const ProgressCallback show = line.callback();
        ProgressReporter reporter(show);
        options.progress = [&](const Progress& progress) {
            reporter.report({"rows", block.first_row + (progress.unit == "rows" ? progress.done : 0), 0});
        };
        CaseSolver solver(model, reader.columns(), shared, options);
        while (reader.read(block_rows, block)) {
            writer.write(block, solver.answer(block.states, block.rows), options.threads);
            options.progress({"rows", 1.0 * block.rows, 0});
        }
        why_not_exact = solver.why_not_exact();
    }
    writer.finish(stopwatch.seconds());
    out.commit();
    if (!why_not_exact.empty()) print_message(io::describe_fallback(why_not_exact));
    if (const std::string flagged = writer.describe_flagged_rows(); !flagged.empty()) print_message(flagged);
}

}  // namespace cavity::cli
