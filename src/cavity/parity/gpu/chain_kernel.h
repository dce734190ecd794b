#pragma once

// The kernel that runs chains. A block holds a word for each variable and edge, which is two lanes of
// int8 or one of float. A lane takes the next chain from a queue as soon as its own ends. Chain c of job j is
// the queue's item j `chains` + c.

#include "cavity/cuda/kernel.h"
#include "cavity/parity/chains.h"
#include "cavity/parity/gpu/check_slots.h"

namespace cavity::parity {

constexpr uint32_t kInt8ChainLanes = 2;

struct GpuGraph {
    uint32_t variable_count, check_count, edge_count, slot_count;
    const CheckSlot* slots;
    const uint32_t* edge_variables;
    const uint32_t *column_starts, *column_checks;
    const int16_t* salts;
    const float* priors;  ///< In stored units.
};

/// The arrays of `SweepArrays`. The residuals are the syndromes plus those of the hard decisions.
struct SweepRooms {
    cuda::Room syndromes, residuals, beliefs, messages, previous, biases, priors, trends;
};

struct GpuJob {
    /// Its flipped checks begin here among the entries. A variable and a prior for each change follow.
    size_t first_entry;
    uint32_t syndrome_size, change_count;
    uint32_t solutions;
    /// The kernel lowers this to a sweep by which the job's chains have found enough solutions.
    uint32_t last_sweep;
    uint32_t found, latest_found;
};

/// What a chain reports is a series of records, each of this header and `size` words.
struct ChainRecord {
    /// An `end` holds a float for each belief, and then for each trend if the rule has them.
    enum Kind : uint32_t { solution, end };
    static constexpr uint32_t kWords = 4;

    Kind kind;
    uint32_t sweep, item, size;
};

struct ChainCounters {
    unsigned long long next_item;
    unsigned long long record_words;  ///< If this passes the capacity, some records are missing.
};

struct ChainArguments {
    GpuGraph graph;
    SweepRule rule;
    SweepRooms rooms;
    cuda::BlockMemory memory;
    ChainPlan plan;
    int centre, spread;  ///< Of the plan's strengths.

    size_t item_count;
    GpuJob* jobs;
    const uint32_t* entries;
    ChainCounters* counters;
    uint32_t* records;
    size_t record_capacity;
    const volatile uint32_t* cancelled;
};

cuda::Kernel<ChainArguments> chain_kernel(const SweepRule& rule, const SweepRooms& rooms);

}  // namespace cavity::parity
