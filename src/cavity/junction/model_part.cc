#include "cavity/junction/model_part.h"

namespace cavity::junction {

double ModelPart::bytes() const {
    return 1.0 * (variables.size() + sources.size()) * sizeof(uint32_t) + model.bytes() + tree.bytes() -
           1.0 * tree.table_starts.back() * sizeof(double);
}

PartMaker::PartMaker(const tables::ReducedModel& whole)
    : whole_(whole), places_(whole.cardinalities.size(), kNoVariable) {
    tables_of_ = Lists<uint32_t>::grouped(places_.size(), [&](const auto& add) {
        for (uint32_t table = 0; table < whole.tables.size(); ++table) {
            for (const VariableId variable : whole.scopes[table]) add(variable, table);
        }
    });
}

ModelPart PartMaker::make(std::vector<VariableId> order, bool merge, size_t maximised) {
    std::vector<State> cardinalities(order.size());
    for (VariableId place = 0; place < order.size(); ++place) {
        places_[order[place]] = place;
        cardinalities[place] = whole_.cardinalities[order[place]];
    }
    tables::ReducedModel model(std::move(cardinalities));
    std::vector<uint32_t> sources;
    for (VariableId place = 0; place < order.size(); ++place) {
        for (const uint32_t table : tables_of_[order[place]]) {
            const auto scope = whole_.scopes[table];
            if (std::ranges::any_of(scope, [&](VariableId v) { return places_[v] < place; })) continue;
            for (const VariableId variable : scope) {
                if (places_[variable] != kNoVariable) model.scopes.items.push_back(places_[variable]);
            }
            const bool is_sliced = model.scopes.open().size() < scope.size();
            model.scopes.close();
            model.tables.push_back({is_sliced ? nullptr : whole_.tables[table].values, Scale::linear, table});
            sources.push_back(table);
        }
    }
    for (const VariableId variable : order) places_[variable] = kNoVariable;

    std::vector<VariableId> in_turn(order.size());
    std::iota(in_turn.begin(), in_turn.end(), 0);
    CliqueTree tree(model, orders::InteractionGraph::of_scopes(model.cardinalities, model.scopes), in_turn,
                    merge, maximised);
    return {std::move(order), std::move(sources), std::move(model), std::move(tree)};
}

PartTables::PartTables(const ModelPart& part, const tables::ScaledTables& whole, size_t cases)
    : part_(part), whole_(whole), cases_(cases) {
    const CliqueTree& tree = part.tree;
    tables_.scale = whole.scale();
    tables_.least_product.assign(tree.size(), 1);
    for (size_t clique = 0; clique < tree.size(); ++clique) {
        for (const CliqueTree::Member& factor : tree.factors[clique])
            tables_.least_product[clique] *= whole.least(part.sources[factor.scope]);
    }
    tables_.values.assign(lay_out(part, whole.model, cases, tables_.places) + tables::kTablePadding, 0);
}

size_t PartTables::lay_out(const ModelPart& part, const tables::ReducedModel& whole, size_t cases,
                           std::vector<CliqueTables::Place>& places) {
    size_t size = 0;
    for (size_t clique = 0; clique < part.tree.size(); ++clique) {
        for (const CliqueTree::Member& factor : part.tree.factors[clique]) {
            if (factor.table < places.size()) continue;
            const bool is_sliced =
                part.model.scopes[factor.scope].size() < whole.scopes[part.sources[factor.scope]].size();
            places.push_back({size, is_sliced});
            size += tables::table_size(part.tree.shape(clique), factor.axes) * (is_sliced ? cases : 1);
        }
    }
    return size;
}

double PartTables::bytes(const ModelPart& part, const tables::ReducedModel& whole, size_t cases) {
    std::vector<CliqueTables::Place> places;
    const double entries = lay_out(part, whole, cases, places) + part.tree.size();
    return entries * sizeof(double) + 1.0 * places.size() * sizeof(CliqueTables::Place);
}

void PartTables::gather(size_t clique, const CliqueTree::Member& factor, std::span<const State> states) {
    const tables::ReducedModel& whole = whole_.model;
    const auto scope = whole.scopes[part_.sources[factor.scope]];
    const auto kept = part_.model.scopes[factor.scope];
    std::array<size_t, Propagation::kMostCases> bases;
    std::fill_n(bases.begin(), cases_, 0);
    axes_.resize(kept.size());
    size_t stride = 1;
    for (size_t slot = scope.size(), left = kept.size(); slot-- > 0;
         stride *= whole.cardinalities[scope[slot]]) {
        const VariableId variable = scope[slot];
        if (left > 0 && part_.variables[kept[left - 1]] == variable) {
            axes_[part_.tree.place_among(clique, factor.axes, kept[--left])] = {
                stride, whole.all_states(whole.cardinalities[variable])};
        } else {
            for (size_t lane = 0; lane < cases_; ++lane)
                bases[lane] += stride * states[variable * cases_ + lane];
        }
    }
    const auto [start, is_sliced] = tables_.places[factor.table];
    const size_t lanes = is_sliced ? cases_ : 1;
    const double* source = whole_.values(part_.sources[factor.scope]);
    double* next = &tables_.values[start];
    tables::walk_table(axes_, 0, [&](size_t entry) {
        for (size_t lane = 0; lane < lanes; ++lane) *next++ = source[bases[lane] + entry];
    });
}

const CliqueTables& PartTables::hold(std::span<const State> states) {
    for (size_t clique = 0, fresh = 0; clique < part_.tree.size(); ++clique) {
        for (const CliqueTree::Member& factor : part_.tree.factors[clique]) {
            if (factor.table != fresh) continue;
            if (is_first_ || tables_.places[fresh].by_case) gather(clique, factor, states);
            ++fresh;
        }
    }
    is_first_ = false;
    return tables_;
}

}  // namespace cavity::junction
