#include "cavity/junction/propagation.h"

#include "cavity/base/parallel.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::junction {

namespace {

/// A product above this is a normal number, and so is its reciprocal times any clique's size.
constexpr double kLeastSafeProduct = 0x1p-900;
/// Beside a sum this large, all that can underflow in a clique of 2^56 entries is a share below 1e-170.
constexpr double kLeastSafeSum = 0x1p-400;

size_t padded_size(size_t entries, size_t cases) {
    return round_up(entries * cases, tables::kTablePadding);
}

}  // namespace

Propagation::Propagation(const tables::ReducedModel& model, const CliqueTree& tree, size_t cases,
                         size_t threads, Budget& budget, const TreeIslands* islands)
    : model_(model),
      tree_(tree),
      islands_(islands),
      cases_(cases),
      threads_(threads),
      budget_(budget),
      worker_(threads, budget),
      message_starts_(tree.size()),
      first_state_(tables::first_states(model.cardinalities)),
      largest_(tree.size() * cases),
      least_(tree.size() * cases),
      in_range_(cases),
      log_totals_(cases) {
    lay_out_messages();
    double work = 0;
    for (const CliqueTree::Clique& clique : tree.cliques) work += clique.work;
    if (islands == nullptr && work > 4 * SubtreeSchedule::kPieceWork && thread_count(threads) > 1)
        schedule_.emplace(tree);
}

void Propagation::lay_out_messages() {
    const auto place = [&](size_t clique, size_t& end) {
        message_starts_[clique] = end;
        end += padded_size(tree_.cliques[clique].separator_size, cases_);
    };
    size_t end = 0;
    for (size_t clique = 0; islands_ == nullptr && clique < tree_.size(); ++clique) place(clique, end);
    const size_t islands = islands_ == nullptr ? 0 : islands_->cliques.size();
    for (size_t island = 0; island < islands; ++island) {
        size_t own_end = 0;
        for (const uint32_t clique : islands_->inner(island)) place(clique, own_end);
        end = std::max(end, own_end);
    }
    for (size_t island = 0; island < islands; ++island) place(islands_->cliques[island].back(), end);
    messages_.resize(end + tables::kTablePadding);
}

std::span<double> Propagation::message(size_t clique) {
    return {&messages_[message_starts_[clique]], padded_size(tree_.cliques[clique].separator_size, cases_)};
}

std::span<double> Propagation::by_state(Buffer<double>& tables, VariableId variable) const {
    return {&tables[first_state_[variable] * cases_], model_.cardinalities[variable] * cases_};
}

std::span<double> Propagation::observations(VariableId variable) {
    if (observable_.empty()) {
        observable_.resize(model_.cardinalities.size());
        observations_.resize(observable_.size() * cases_);
        findings_.resize(first_state_.back() * cases_ + tables::kTablePadding);
    }
    observable_[variable] = true;
    return std::span(observations_).subspan(variable * cases_, cases_);
}

void Propagation::write_findings() {
    for (size_t clique = 0; !observable_.empty() && clique < tree_.size(); ++clique) {
        for (const VariableId variable : tree_.variables[clique].first(tree_.cliques[clique].own)) {
            if (!observable_[variable]) continue;
            tables::write_indicators(tree_.scale_at(clique, scale()), by_state(findings_, variable),
                                     {&observations_[variable * cases_], cases_});
        }
    }
}

template <typename Visit>
void Propagation::for_each_input(size_t clique, const Visit& visit) const {
    const tables::AxisMask cases = case_axis(clique);
    for (const auto& factor : tree_.factors[clique]) {
        const auto [start, by_case] = tables_->places.empty()
                                          ? CliqueTables::Place{tree_.table_starts[factor.table], false}
                                          : tables_->places[factor.table];
        visit(tables::InputTable{factor.axes | (by_case ? cases : 0), &tables_->values[start]});
    }
    for (size_t axis = 0; !observable_.empty() && axis < tree_.cliques[clique].own; ++axis) {
        const VariableId variable = tree_.variables[clique][axis];
        if (observable_[variable])
            visit(tables::InputTable{tables::axis_bit(axis) | cases,
                                     &findings_[first_state_[variable] * cases_]});
    }
    for (const uint32_t child : tree_.children[clique]) {
        visit(tables::InputTable{tree_.cliques[child].axes_in_parent | cases,
                                 &messages_[message_starts_[child]]});
    }
}

void Propagation::load(tables::CliqueWorker& worker, size_t clique) const {
    const auto shape = tree_.shape(clique);
    worker.shape.assign(shape.begin(), shape.end());
    if (cases_ > 1) worker.shape.push_back(cases_);
    worker.separator = tables::axis_bit(worker.shape.size()) - tables::axis_bit(tree_.cliques[clique].own);
    worker.inputs.clear();
    for_each_input(clique, [&](const tables::InputTable& input) { worker.inputs.push_back(input); });
}

void Propagation::for_each_clique(bool upward, FunctionRef<void(tables::CliqueWorker&, size_t)> step) {
    const auto in_turn = [&](size_t i, size_t count) { return upward ? i : count - 1 - i; };
    if (islands_ != nullptr) {
        if (!upward) return descend([&](size_t clique) { step(worker_, clique); });
        for (const uint32_t clique : islands_->cliques.items) step(worker_, clique);
        return;
    }
    if (!schedule_) {
        for (size_t i = 0; i < tree_.size(); ++i) step(worker_, in_turn(i, tree_.size()));
        return;
    }
    schedule_->for_each_piece(threads_, upward, [&](std::span<const uint32_t> cliques, bool alone) {
        std::optional<tables::CliqueWorker> own;
        tables::CliqueWorker& worker = alone ? worker_ : own.emplace(1, budget_);
        for (size_t i = 0; i < cliques.size(); ++i) step(worker, cliques[in_turn(i, cliques.size())]);
        if (own) own->contractor.report_work();
    });
}

void Propagation::descend(FunctionRef<void(size_t)> visit) {
    if (islands_ == nullptr) {
        for (size_t clique = tree_.size(); clique-- > 0;) visit(clique);
        return;
    }
    for (size_t island = islands_->cliques.size(); island-- > 0;) {
        if (island + 1 < islands_->cliques.size()) {
            for (const uint32_t clique : islands_->inner(island)) send_up(worker_, clique);
        }
        const auto cliques = islands_->cliques[island];
        std::for_each(cliques.rbegin(), cliques.rend(), visit);
    }
}

void Propagation::send_up(tables::CliqueWorker& worker, size_t clique) {
    const std::span<double> up = message(clique);
    double* largest = &largest_[clique * cases_];
    double* least = &least_[clique * cases_];
    // A lower bound on the clique's nonzero products. A case that is out of range is NaN from there to the
    // root.
    std::array<double, kMostCases> bounds, with_zeros;
    if (scale() == Scale::linear) {
        std::fill_n(bounds.begin(), cases_, tables_->least_product[clique]);
        for (const uint32_t child : tree_.children[clique]) {
            for (size_t lane = 0; lane < cases_; ++lane) bounds[lane] *= least_[child * cases_ + lane];
        }
        if (cases_ == 1 && std::isnan(bounds[0])) {
            *largest = *least = NAN;
            return;
        }
    }

    load(worker, clique);
    const bool takes_maximum = reduction_ == Reduction::max || tree_.is_maximised(clique);
    const Scale own_scale = tree_.scale_at(clique, scale());
    if (own_scale == Scale::log && !takes_maximum) {
        worker.log_sum(worker.scratch(up.size()), up);
    } else {
        worker.contract_to_separator(takes_maximum ? tables::Algebra::max_sum : tables::Algebra::sum_product,
                                     up);
    }
    tables::scale_to_one(own_scale, up.data(), tree_.cliques[clique].separator_size * cases_, cases_,
                         {largest, least, with_zeros.data()});

    if (scale() == Scale::log) return;

    for (size_t lane = 0; lane < cases_; ++lane) {
        if (takes_maximum) {
            least[lane] = std::isnan(bounds[lane]) ? NAN : 1;
            continue;
        }
        const bool losses_are_negligible =
            bounds[lane] >= 0 && with_zeros[lane] * largest[lane] >= kLeastSafeSum;
        if (!(bounds[lane] >= kLeastSafeProduct) && !losses_are_negligible) least[lane] = NAN;
    }
    const uint32_t parent = tree_.cliques[clique].parent;
    if (!takes_maximum && parent != CliqueTree::kRoot && tree_.is_maximised(parent))
        tables::take_logarithms(up);
}

void Propagation::sum_scales() {
    std::array<long double, kMostCases> logs;
    std::array<double, kMostCases> products;
    std::fill_n(logs.begin(), cases_, tables_->log_constant);
    std::fill_n(products.begin(), cases_, 1);
    std::ranges::fill(in_range_, 1);
    for (size_t clique = 0; clique < tree_.size(); ++clique) {
        const double* largest = &largest_[clique * cases_];
        const bool in_logs = tree_.scale_at(clique, scale()) == Scale::log;
        for (size_t lane = 0; in_logs && lane < cases_; ++lane) logs[lane] += largest[lane];
        for (size_t lane = 0; !in_logs && lane < cases_; ++lane) {
            products[lane] *= largest[lane];
            // Within these bounds, the next factor cannot take it out of range.
            if (products[lane] < 0x1p-100 || products[lane] > 0x1p100)
                logs[lane] += std::log(std::exchange(products[lane], 1));
        }
        if (scale() == Scale::log || tree_.cliques[clique].parent != CliqueTree::kRoot) continue;
        for (size_t lane = 0; lane < cases_; ++lane)
            in_range_[lane] &= !std::isnan(least_[clique * cases_ + lane]);
    }
    for (size_t lane = 0; lane < cases_; ++lane)
        log_totals_[lane] = static_cast<double>(logs[lane] + std::log(products[lane]));
}

void Propagation::collect(const CliqueTables& tables, Reduction reduction) {
    tables_ = &tables;
    reduction_ = reduction;
    write_findings();
    for_each_clique(true, [&](tables::CliqueWorker& worker, size_t clique) { send_up(worker, clique); });
    sum_scales();
}

void Propagation::weigh_states(size_t clique, std::span<const State> assignment, size_t lane,
                               std::span<double> weights) const {
    const auto variables = tree_.variables[clique];
    const auto shape = tree_.shape(clique);
    const tables::AxisMask cases = case_axis(clique);
    const bool in_logs = tree_.scale_at(clique, scale()) == Scale::log;
    std::ranges::fill(weights, in_logs ? 0 : 1);
    // Every input has the clique's own variable as its first axis.
    for_each_input(clique, [&](const tables::InputTable& input) {
        size_t offset = 0;
        size_t stride = 1;
        for (tables::AxisMask rest = input.axes & ~(cases | 1); rest != 0; rest &= rest - 1) {
            const int axis = std::countr_zero(rest);
            offset = offset * shape[axis] + assignment[variables[axis]];
            stride *= shape[axis];
        }
        if (input.axes & cases) std::tie(offset, stride) = std::pair(offset * cases_ + lane, stride * cases_);
        for (double& weight : weights) {
            weight = in_logs ? weight + input.values[offset] : weight * input.values[offset];
            offset += stride;
        }
    });
}

}  // namespace cavity::junction
