#include "cavity/sampling/heat_bath.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/sampling/heat_bath.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/sampling/draw_states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::sampling::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

/// Adds a table's entry for each state of `variable`, at each draw's states of the others.
void add_table(const HeatBath& bath, uint32_t table, VariableId variable, const State* HWY_RESTRICT states,
               double* HWY_RESTRICT logs) {
    const tables::ReducedModel& model = bath.tables.model;
    const auto scope = model.scopes[table];
    const double floor = bath.floor;
    std::array<uint32_t, kDraws> offsets{};
    uint32_t size = 1, own_stride = 0, other_stride = 0;
    for (size_t slot = scope.size(); slot-- > 0; size *= model.cardinalities[scope[slot]]) {
        (scope[slot] == variable ? own_stride : other_stride) = size;
        if (scope[slot] == variable) continue;
        const State* drawn = states + scope[slot] * kDraws;
        for (size_t i = 0; i < kDraws; ++i) offsets[i] += size * drawn[i];
    }
    const State own_states = model.cardinalities[variable];
    const double* entries = bath.tables.values(table);
    for (State state = 0; state < own_states; ++state, entries += own_stride, logs += kDraws) {
        if (size > 2 * own_states) {
            for (size_t i = 0; i < kDraws; ++i) logs[i] += std::max(entries[offsets[i]], floor);
        } else {  // A choice between two entries needs no gather.
            const double first = std::max(entries[0], floor), second = std::max(entries[other_stride], floor);
            for (size_t i = 0; i < kDraws; ++i) logs[i] += offsets[i] == 0 ? first : second;
        }
    }
}

}  // namespace

void sweep_heat_bath(const HeatBath& bath, double beta, RandomStream& random, DrawBatch& batch,
                     HeatBath::Scores& scores) {
    for (VariableId variable = 0; variable < bath.tables_of.size(); ++variable) {
        const State states = bath.tables.model.cardinalities[variable];
        const size_t size = states * kDraws;
        if (batch.scratch.size() < 3 * size) batch.scratch.resize(3 * size);
        double* logs = batch.scratch.data();
        double* probabilities = logs + size;
        double* tempered = probabilities + size;
        std::fill_n(logs, 2 * size, 0);
        for (const uint32_t table : bath.tables_of[variable])
            add_table(bath, table, variable, batch.states.data(), logs);
        for (size_t i = 0; i < size; ++i) tempered[i] = beta * logs[i];
        add_conditional(tempered, states, 1, probabilities, nullptr);

        State* chosen = &batch.states[variable * kDraws];
        for (size_t i = 0; i < kDraws; ++i) scores[i] -= logs[chosen[i] * kDraws + i];
        choose_states(probabilities, states, random, chosen);
        for (size_t i = 0; i < kDraws; ++i) scores[i] += logs[chosen[i] * kDraws + i];
    }
}

}  // namespace cavity::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::sampling {

HWY_EXPORT(sweep_heat_bath);

void HeatBath::sweep(double beta, RandomStream& random, DrawBatch& batch, Scores& scores) const {
    HWY_DYNAMIC_DISPATCH(sweep_heat_bath)(*this, beta, random, batch, scores);
}

}  // namespace cavity::sampling
#endif
