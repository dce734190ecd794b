#include "cavity/codes/analysis/predict.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/codes/analysis/capacity.h"
#include "cavity/codes/analysis/ldpc_exit.h"
#include "cavity/codes/analysis/turbo_exit.h"

namespace cavity {

using namespace codes;

namespace {

WorkingGraph graph_of_code(const Code& code) {
    const auto* ldpc = dynamic_cast<const LdpcCode*>(&code);
    if (ldpc == nullptr) {
        fail(
            "only iterative decoders, of LDPC and turbo codes, have a threshold and an EXIT chart; simulate "
            "this code instead");
    }
    return WorkingGraph(*ldpc);
}

Threshold require_threshold(const Ensemble& ensemble, ChannelKind kind, const ProgressCallback& progress) {
    if (const auto threshold = ensemble_threshold(ensemble, kind, progress)) return *threshold;
    fail(
        "there is no threshold: some errors remain however little noise there is. The usual causes are "
        "variables of degree 1, and punctured bits that the checks cannot recover");
}

WorkingGraph draw_long_graph(const DegreeDistributions& degrees, const Ensemble& ensemble, uint64_t seed) {
    constexpr double kEdges = 200000;
    double nodes_per_edge = 0;
    for (const NodeClass& variable : ensemble.variables) nodes_per_edge += variable.nodes;
    const auto n = static_cast<uint32_t>(kEdges * nodes_per_edge);
    return {construct_checks({.n = n, .lambda = degrees.lambda, .rho = degrees.rho, .seed = seed}),
            ensemble.rate};
}

}  // namespace

DegreeDistributions DegreeDistributions::parse(std::string lambda, std::string rho) {
    for (std::string* text : {&lambda, &rho}) {
        std::erase(*text, ' ');
        std::ranges::replace(*text, ',', '+');
    }
    try {
        return {parse_edge_shares("lambda", lambda), parse_edge_shares("rho", rho)};
    } catch (const InputError& error) {
        fail("{}. Write each degree with its share of the edges, as in 2:0.4,4:0.6", error.what());
    }
}

Threshold find_threshold(const CodeDesign& design, ChannelKind kind, const ProgressCallback& progress) {
    require_memoryless(kind);
    if (const auto* degrees = std::get_if<DegreeDistributions>(&design)) {
        return require_threshold(degree_ensemble(degrees->lambda, degrees->rho), kind, progress);
    }
    const Code& code = *std::get<1>(design);
    if (const auto* turbo = dynamic_cast<const TurboCode*>(&code))
        return turbo_threshold(*turbo, kind, progress);
    return require_threshold(graph_ensemble(graph_of_code(code)), kind, progress);
}

ExitChart exit_chart(const CodeDesign& design, const ExitOptions& options) {
    options.check();
    if (const auto* degrees = std::get_if<DegreeDistributions>(&design)) {
        const Ensemble ensemble = degree_ensemble(degrees->lambda, degrees->rho);
        return ldpc_exit_chart(ensemble, draw_long_graph(*degrees, ensemble, options.seed), options);
    }
    const Code& code = *std::get<1>(design);
    if (const auto* turbo = dynamic_cast<const TurboCode*>(&code)) return turbo_exit_chart(*turbo, options);
    const WorkingGraph graph = graph_of_code(code);
    return ldpc_exit_chart(graph_ensemble(graph), graph, options);
}

}  // namespace cavity
