#include "cavity/regions/outer_regions.h"

#include <algorithm>
#include <set>

#include "cavity/base/costs.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::regions {

namespace {

/// Regions up to the first size always have a cache, and up to the second where memory is to spare.
constexpr double kAlwaysCachedEntries = 256;
constexpr double kMostCachedEntries = 65536;
/// Weights that underflowed are below 1e-308 e^kMostDrift, so they cannot matter to a sum above this.
constexpr double kLeastTrustedSum = 1e-200;
constexpr double kMostDrift = 100;
/// Makes a cache expire before its rounding errors add up.
constexpr double kLeastDrift = 1e-3;

/// For each outer region and each link.
constexpr double kIndexBytes = 64;

double contraction_cost(double entries) {
    return Costs::kContraction + Costs::kContractedEntry * entries;
}

std::vector<State> shape_of(const FactorGraph& model, std::span<const VariableId> variables) {
    std::vector<State> shape(variables.size());
    std::ranges::transform(variables, shape.begin(), [&](VariableId v) { return model.cardinality(v); });
    return shape;
}

/// Whether a sum of weights is large enough to be accurate wherever `incoming` is not zero.
bool is_trusted(const double* sums, const double* incoming, size_t size) {
    bool trusted = true;
    for (size_t i = 0; i < size; ++i) trusted &= sums[i] > kLeastTrustedSum || incoming[i] == kLogZero;
    return trusted;
}

}  // namespace

RegionCost::RegionCost(const FactorGraph& model, const RegionGraph& regions, double memory) {
    // With the few links of a join graph, a contraction is as fast as a cache.
    const double most_cached = regions.is_join_graph ? kAlwaysCachedEntries : kMostCachedEntries;
    const auto may_cache = [&](double entries) {
        return entries > kAlwaysCachedEntries && entries <= most_cached;
    };
    double numbers = 0, largest_update = 0, cache_bytes = 0, work_saved = 0;
    std::vector<double> entries(regions.outer.size());
    for (size_t region = 0; region < entries.size(); ++region) {
        entries[region] = region_entries(model, regions.outer[region]);
        largest = std::max(largest, entries[region]);
        reading_work += 2 * contraction_cost(entries[region]);
        if (entries[region] <= kAlwaysCachedEntries) numbers += entries[region];
        if (may_cache(entries[region])) cache_bytes += entries[region] * sizeof(double);
    }
    std::set<std::pair<std::vector<State>, tables::AxisMask>> plans;
    for (size_t region = 0; region < regions.inner.size(); ++region) {
        const double size = region_entries(model, regions.inner[region]);
        const auto linked = regions.links[region];
        numbers += size * (linked.size() + 2);
        largest_update = std::max(largest_update, size * (linked.size() + 3));
        for (const uint32_t outer : linked) {
            const double cached = 2 * Costs::kCachedEntry * entries[outer];
            const double contracted = contraction_cost(entries[outer]);
            const double sending = entries[outer] <= kAlwaysCachedEntries ? cached : contracted;
            sweep_work += Costs::kLink + Costs::kLinkEntry * size + sending / (regions.is_join_graph ? 2 : 1);
            if (!may_cache(entries[outer])) continue;
            work_saved += contracted - cached;
            const auto all = regions.outer[outer];
            if (plans.emplace(shape_of(model, all), tables::axes_among(all, regions.inner[region])).second)
                cache_bytes += entries[outer] * sizeof(uint16_t);
        }
    }
    bytes = (numbers + largest_update) * sizeof(double) +
            kIndexBytes * (regions.outer.size() + regions.links.items.size());
    if (largest > kAlwaysCachedEntries && largest < 0x1p56)
        bytes += tables::contraction_bytes(
            shape_of(model, regions.outer[std::ranges::max_element(entries) - entries.begin()]));
    const bool has_room = bytes + cache_bytes <= memory;
    most_cached_entries = has_room ? most_cached : kAlwaysCachedEntries;
    if (!has_room) return;
    bytes += cache_bytes;
    sweep_work -= work_saved;
}

OuterRegions::OuterRegions(const FactorGraph& model, const RegionGraph& regions, const RegionCost& cost,
                           size_t threads, Budget& budget)
    : model_(model), regions_(regions), caches_(regions.outer.size()), contractor_(threads, budget) {
    size_t total = 0;
    for (size_t inner = 0; inner < regions.inner.size(); ++inner) {
        const auto size = static_cast<size_t>(region_entries(model, regions.inner[inner]));
        for (const uint32_t region : regions.links[inner]) {
            links_.push_back({region, 0, total, size,
                              tables::axes_among(regions_.outer[region], regions.inner[inner]), nullptr});
            total += size;
        }
    }
    incoming_.assign(total + tables::kTablePadding, 0);
    links_of_ = Lists<uint32_t>::grouped(regions.outer.size(), [&](const auto& add) {
        for (uint32_t link = 0; link < links_.size(); ++link) add(links_[link].region, link);
    });
    add_caches(cost.most_cached_entries);
}

void OuterRegions::add_caches(double most_entries) {
    size_t total = 0;
    for (uint32_t region = 0; region < caches_.size(); ++region) {
        const double entries = region_entries(model_, regions_.outer[region]);
        if (entries > most_entries) continue;
        caches_[region].first = std::exchange(total, total + static_cast<size_t>(entries));
        load(region, kNone);
        for (const uint32_t index : links_of_[region]) {
            Link& link = links_[index];
            link.repeats = static_cast<size_t>(entries) / link.size;
            std::vector<uint16_t>& plan = plans_[{shape_, link.axes}];
            if (plan.empty()) {
                // The entries in the order of a table whose slowest axes are the link's.
                plan = {0};
                for (const bool is_linked : {false, true}) {
                    for (size_t axis = shape_.size(), stride = 1; axis-- > 0; stride *= shape_[axis]) {
                        if (((link.axes & tables::axis_bit(axis)) != 0) != is_linked) continue;
                        for (size_t i = 0, more = plan.size() * (shape_[axis] - 1); i < more; ++i)
                            plan.push_back(plan[i] + stride);
                    }
                }
            }
            link.plan = plan.data();
        }
    }
    cached_.resize(total + tables::kTablePadding);
}

void OuterRegions::load(uint32_t region, size_t skipped_link) {
    shape_.clear();
    for (const VariableId variable : regions_.outer[region]) shape_.push_back(model_.cardinality(variable));
    inputs_.clear();
    for (const FactorId factor : regions_.factors[region])
        inputs_.push_back({tables::axes_among(regions_.outer[region], model_.scope(factor)),
                           model_.potential(factor).values.data()});
    for (const uint32_t link : links_of_[region]) {
        if (link != skipped_link) inputs_.push_back({links_[link].axes, incoming(link)});
    }
}

void OuterRegions::contract(tables::Algebra algebra, tables::AxisMask axes, double* table, size_t shifts) {
    std::fill_n(table, tables::table_size(shape_, axes), algebra == tables::Algebra::max_sum ? kLogZero : 0);
    const tables::OutputTable output{axes, table};
    contractor_.run({algebra, shape_, inputs_, {&output, 1}, shifts});
    work_ += contraction_cost(tables::table_size(shape_, tables::axis_bit(shape_.size()) - 1));
}

void OuterRegions::sum_in_logarithms(tables::AxisMask axes, double* table) {
    const size_t size = tables::table_size(shape_, axes);
    shifts_.assign(size + tables::kTablePadding, 0);
    contract(tables::Algebra::max_sum, axes, shifts_.data());
    for (double& shift : shifts_) shift = shift == kLogZero ? 0 : -shift;
    inputs_.push_back({axes, shifts_.data()});
    contract(tables::Algebra::sum_exp, axes, table, 1);
    tables::take_logarithms({table, size});
    for (size_t i = 0; i < size; ++i) table[i] -= shifts_[i];
}

void OuterRegions::marginalise(uint32_t region, std::span<const VariableId> variables,
                               Buffer<double>& table) {
    load(region, kNone);
    const tables::AxisMask axes = tables::axes_among(regions_.outer[region], variables);
    table.assign(round_up(tables::table_size(shape_, axes), tables::kTablePadding), 0);
    sum_in_logarithms(axes, table.data());
    table.resize(tables::table_size(shape_, axes));
}

/// Adds an input that brings the largest entry of the product to 1, and returns what its logarithm was.
double OuterRegions::shift_inputs() {
    shifts_.assign(1 + tables::kTablePadding, 0);
    contract(tables::Algebra::max_sum, 0, shifts_.data());
    inputs_.push_back({0, shifts_.data()});
    return std::exchange(shifts_[0], shifts_[0] == kLogZero ? 0 : -shifts_[0]);
}

double OuterRegions::summarise(uint32_t region, std::span<const VariableId> variables,
                               RaggedArray& marginals) {
    load(region, kNone);
    const double largest = shift_inputs();
    double total = 0;
    std::vector<tables::OutputTable> outputs{{0, &total}};
    for (const VariableId& variable : variables)
        outputs.push_back(
            {tables::axes_among(regions_.outer[region], {&variable, 1}), marginals[variable].data()});
    contractor_.run({tables::Algebra::sum_exp, shape_, inputs_, outputs, 1});
    work_ += contraction_cost(region_entries(model_, regions_.outer[region]));
    return largest + std::log(total);
}

void OuterRegions::refresh_cache(uint32_t region) {
    load(region, kNone);
    shift_inputs();
    contract(tables::Algebra::sum_exp, tables::axis_bit(shape_.size()) - 1, &cached_[caches_[region].first],
             1);
    caches_[region].drift = 0;
}

bool OuterRegions::send_from_cache(const Link& link, double* message) {
    if (caches_[link.region].drift > kMostDrift) refresh_cache(link.region);
    const double* belief = &cached_[caches_[link.region].first];
    const double* incoming = &incoming_[link.first];
    const uint16_t* entry = link.plan;
    for (size_t i = 0; i < link.size; ++i) {
        std::array<double, 4> sums{};
        const uint16_t* end = entry + link.repeats;
        for (; end - entry >= 4; entry += 4) {
            for (size_t k = 0; k < 4; ++k) sums[k] += belief[entry[k]];
        }
        while (entry != end) sums[0] += belief[*entry++];
        message[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    work_ += Costs::kCachedEntry * (entry - link.plan);
    if (!is_trusted(message, incoming, link.size)) return false;
    const bool is_short = link.size < tables::kTablePadding;  // A vector's latency would outlast these.
    if (!is_short) tables::take_logarithms({message, link.size});
    for (size_t i = 0; i < link.size; ++i)
        message[i] = (is_short ? std::log(message[i]) : message[i]) - incoming[i];
    return true;
}

void OuterRegions::send(size_t index, double* message) {
    const Link& link = links_[index];
    if (link.plan != nullptr && send_from_cache(link, message)) return;
    load(link.region, index);
    if (link.plan == nullptr) {
        contract(tables::Algebra::sum_exp, link.axes, message);
        if (is_trusted(message, incoming(index), link.size))
            return tables::take_logarithms({message, link.size});
    }
    sum_in_logarithms(link.axes, message);
}

void OuterRegions::rescale(size_t index, const double* ratios, double largest_change) {
    const Link& link = links_[index];
    work_ += Costs::kLink + Costs::kLinkEntry * link.size;
    if (link.plan == nullptr) return;
    Cache& cache = caches_[link.region];
    cache.drift += largest_change + kLeastDrift;
    if (cache.drift > kMostDrift) return;
    double* belief = &cached_[cache.first];
    const uint16_t* entry = link.plan;
    for (size_t i = 0; i < link.size; ++i) {
        const double ratio = ratios[i];
        const uint16_t* end = entry + link.repeats;
        for (; end - entry >= 4; entry += 4) {
            for (size_t k = 0; k < 4; ++k) belief[entry[k]] *= ratio;
        }
        while (entry != end) belief[*entry++] *= ratio;
    }
    work_ += Costs::kCachedEntry * (entry - link.plan);
}

}  // namespace cavity::regions
