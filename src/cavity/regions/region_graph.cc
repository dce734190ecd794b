#include "cavity/regions/region_graph.h"

#include "cavity/base/disjoint_sets.h"

namespace cavity::regions {

double region_entries(const FactorGraph& model, std::span<const VariableId> variables) {
    double entries = 1;
    for (const VariableId variable : variables) entries *= model.cardinality(variable);
    return entries;
}

RegionGraph RegionGraph::bethe(const FactorGraph& model) {
    RegionGraph regions;
    std::vector<std::vector<uint32_t>> holders(model.variable_count());
    const auto add_outer = [&](std::span<const VariableId> scope) {
        for (const VariableId variable : scope) holders[variable].push_back(regions.outer.size());
        regions.outer.push_back(scope);
        return regions.outer.size() - 1;
    };
    std::vector<uint32_t> homes(model.factor_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (model.scope(factor).size() > 1) homes[factor] = add_outer(model.scope(factor));
    }
    for (VariableId variable = 0; variable < holders.size(); ++variable) {
        if (holders[variable].empty()) add_outer({&variable, 1});
        const double count = holders[variable].size();
        if (count > 1) regions.add_inner({&variable, 1}, holders[variable], 1 - count);
    }
    regions.factors = Lists<FactorId>::grouped(regions.outer.size(), [&](const auto& add) {
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            const auto scope = model.scope(factor);
            add(scope.size() > 1 ? homes[factor] : holders[scope[0]].front(), factor);
        }
    });
    return regions;
}

void RegionGraph::add_inner(std::span<const VariableId> variables, std::span<const uint32_t> linked,
                            double counting) {
    inner.push_back(variables);
    links.push_back(linked);
    counting_numbers.push_back(counting);
}

size_t RegionGraph::add_port(VariableId variable, uint32_t holder) {
    add_inner({&variable, 1}, {&holder, 1}, 0);
    ++ports;
    return inner.size() - 1;
}

bool RegionGraph::is_bethe_like() const {
    for (size_t region = 0; region < inner.size(); ++region) {
        if (counting_numbers[region] + links[region].size() != 1) return false;
    }
    return true;
}

bool RegionGraph::is_tree() const {
    DisjointSets joined(outer.size());
    for (size_t region = 0; region < inner.size(); ++region) {
        for (const uint32_t other : links[region].subspan(1)) {
            if (joined.find(links[region][0]) == joined.find(other)) return false;
            joined.join(links[region][0], other);
        }
    }
    return is_bethe_like();
}

}  // namespace cavity::regions
