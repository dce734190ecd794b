#include "cavity/gaussian/graph.h"

#include "cavity/base/fail.h"
#include "cavity/gaussian/graph_elimination.h"
#include "cavity/gaussian/graph_iteration.h"

namespace cavity::gaussian {

struct Graph::Memory {
    GraphSolution solve(const LinearModel& model, const SolveOptions& options);

    std::shared_ptr<const GraphStructure> structure;
    std::optional<GraphElimination> elimination;
    size_t replacements = 0;
    std::vector<double> messages;
    Buffer<double> means;
};

namespace {

Buffer<double> exact_covariances(const LinearModel& model, const Factor& factor,
                                 const SolveOptions& options) {
    ProgressReporter reporter(options.progress);
    Buffer<double> covariances(model.covariance_size());
    Buffer<uint32_t> variable_at(model.size());
    Buffer<size_t> starts(model.variable_count());
    for (size_t v = 0, start = 0; v < model.variable_count(); ++v) {
        variable_at[model.offsets()[v]] = v;
        starts[v] = std::exchange(start, start + model.dimension(v) * model.dimension(v));
    }
    const auto block_at = [&](uint32_t row) {
        return Factor::DiagonalBlock{&covariances[starts[variable_at[row]]],
                                     model.dimension(variable_at[row])};
    };
    factor.invert(block_at, reporter);
    return covariances;
}

Buffer<double> diagonals_of(const LinearModel& model, std::span<const double> covariances) {
    Buffer<double> variances(covariances.empty() ? 0 : model.size());
    const double* block = covariances.data();
    for (size_t v = 0, row = 0; row < variances.size(); ++v) {
        for (size_t i = 0; i < model.dimension(v); ++i, block += model.dimension(v))
            variances[row++] = block[i];
    }
    return variances;
}

}  // namespace

GraphSolution Graph::Memory::solve(const LinearModel& model, const SolveOptions& options) {
    const Method method = options.method;
    const bool is_forest = structure->forest_order.has_value();
    if (method == Method::tree && !is_forest) fail("the method tree needs a graph without a cycle");
    const bool inverts =
        options.variances == Variances::exact || (options.variances && is_forest && method != Method::gabp);
    const double distortion =
        inverts ? GraphElimination::kDistortionForVariances : GraphElimination::kDistortionForMeans;
    const auto equations = [&] {
        return NormalEquations{model, elimination->matrix(model), structure->analysis};
    };

    GraphSolution solution;
    bool eliminates = method != Method::gabp;
    if (method == Method::cg || (method == Method::automatic && !is_forest && !inverts)) {
        means.resize(model.size(), 0.0);
        IteratedSolution iterated = solve_by_gradients(equations(), means, options);
        eliminates = iterated.should_eliminate;
        // Only elimination can tell an ill-conditioned graph from an undetermined one, for which it throws.
        if (method == Method::cg && is_unproved(iterated)) elimination->factor(model, distortion, options);
        solution = {std::move(iterated)};
    }
    if (eliminates) {
        std::vector<double> history = std::move(solution.history);
        solution = {elimination->mean(model, distortion, options).solution};
        solution.history = std::move(history);
        // On a forest, elimination is the two exact passes.
        if (is_forest && method != Method::direct) solution.method = Method::tree;
    }
    if (inverts)
        solution.covariances =
            exact_covariances(model, *elimination->factor(model, distortion, options), options);
    if (method == Method::gabp || (options.variances && !inverts))
        propagate(equations(), options, messages, solution);
    solution.variances_exact = inverts || (is_forest && options.variances && solution.converged());
    solution.variances = diagonals_of(model, solution.covariances);
    means = solution.x;
    return solution;
}

Graph::Memory& Graph::up_to_date(Kept& kept, size_t threads) const {
    if (!kept.memory) kept.memory = std::make_shared<Memory>();
    Memory& memory = *kept.memory;
    if (!memory.structure || memory.structure->variable_count != variable_count() ||
        memory.structure->factor_count != factor_count()) {
        memory.elimination.reset();
        memory.structure = std::make_shared<const GraphStructure>(*this, threads);
    }
    if (std::exchange(memory.replacements, replacements()) != replacements() || !memory.elimination)
        memory.elimination.emplace(memory.structure);
    return memory;
}

GraphSolution Graph::solve(const SolveOptions& options) {
    options.check();
    return kept_.with([&](Kept& kept) { return up_to_date(kept, options.threads).solve(*this, options); });
}

Posterior Graph::posterior(const SolveOptions& options) {
    options.check();
    return kept_.with([&](Kept& kept) {
        GraphElimination& elimination = *up_to_date(kept, options.threads).elimination;
        constexpr double kDistortion = GraphElimination::kDistortionForVariances;
        const auto& [solution, log_peak] = elimination.mean(*this, kDistortion, options);
        return Posterior(elimination.factor(*this, kDistortion, options), solution, log_peak, options);
    });
}

}  // namespace cavity::gaussian
