#include "cavity/codes/analysis/ensemble.h"

#include <cmath>

#include "cavity/base/fail.h"

namespace cavity {

namespace {

std::vector<NodeClass> degree_classes(const char* name, const std::map<uint32_t, double>& shares) {
    double total = 0;
    for (const auto& [degree, share] : shares) {
        if (degree == 0)
            fail("{} has a degree of 0; degrees count a node's edges, so x^(d-1) has degree d", name);
        if (degree > kMaxEnsembleDegree) {
            fail<LimitError>("{} has the degree {}, and the limit is {}", name, degree, kMaxEnsembleDegree);
        }
        if (!(share >= 0))
            fail("{} gives degree {} the share {}, which is not a fraction", name, degree, share);
        total += share;
    }
    if (std::abs(total - 1) > 0.01) fail("the shares of {} add up to {:.6g}, not to 1", name, total);
    std::vector<NodeClass> classes;
    for (const auto& [degree, share] : shares) {
        if (share > 0) classes.push_back({.sockets = {{0, degree}}, .nodes = share / total / degree});
    }
    return classes;
}

}  // namespace

double Ensemble::design_rate() const {
    double freedom = 0, sent = 0;
    for (const NodeClass& variable : variables) {
        freedom += variable.nodes;
        sent += variable.nodes * variable.sends;
    }
    for (const NodeClass& check : checks) freedom -= check.nodes;
    return freedom / sent;
}

size_t Ensemble::size() const {
    size_t entries = 0;
    for (const auto* side : {&variables, &checks}) {
        for (const NodeClass& node : *side) entries += node.sockets.size();
    }
    return entries;
}

Ensemble degree_ensemble(const std::map<uint32_t, double>& lambda, const std::map<uint32_t, double>& rho) {
    Ensemble ensemble{1, degree_classes("lambda", lambda), degree_classes("rho", rho)};
    if (ensemble.size() > kMaxEnsembleSize) {
        fail<LimitError>("lambda and rho have {} degrees, and the limit is {}", ensemble.size(),
                         kMaxEnsembleSize);
    }
    for (NodeClass& variable : ensemble.variables) {
        variable.message_nodes = variable.nodes;
        variable.sends = 1;
    }
    ensemble.rate = ensemble.design_rate();
    if (ensemble.rate < 1e-9) {
        fail(
            "these degrees give the rate {:.4g}: a code needs checks of a higher mean degree than its "
            "variables",
            ensemble.rate);
    }
    return ensemble;
}

}  // namespace cavity
