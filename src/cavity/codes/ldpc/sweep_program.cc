#include "cavity/codes/ldpc/sweep_program.h"

#include "cavity/base/fail.h"

namespace cavity::codes {

namespace {

using SweepOperation = SweepProgram::Operation;

/// Appends an operation on one item, as part of the last step if it can.
void add_step(SweepProgram& program, SweepOperation operation, size_t item) {
    if (program.steps.empty() || program.steps.back().operation != operation) {
        program.steps.push_back({operation, static_cast<uint32_t>(item), static_cast<uint32_t>(item)});
    }
    ++program.steps.back().end;
}

void add_copy(SweepProgram& program, uint32_t from, uint32_t to) {
    add_step(program, SweepOperation::copy, program.copies.size());
    program.copies.push_back({from, to});
}

void close_check(SweepProgram& program) {
    add_step(program, SweepOperation::checks, program.starts.size() - 1);
    program.max_degree = std::max(program.max_degree, program.edges.size() - program.starts.back());
    program.starts.push_back(program.edges.size());
}

void check_belief_count(size_t count) {
    if (count >> 32 != 0)
        fail<LimitError>("this code is too long to decode: it needs {} beliefs, over 2^32", count);
}

class RingPlanner {
  public:
    RingPlanner(const DecodingGraph& graph, SweepSchedule schedule, size_t width)
        : graph_(graph),
          layered_(schedule == SweepSchedule::layered),
          size_(graph.size),
          width_(width),
          vectors_((size_ + width - 1) / width),
          stride_((vectors_ + 1) * width),
          columns_(graph.place_count / size_) {
        program_ = {.width = width,
                    .ring_size = size_,
                    .ring_stride = stride_,
                    .belief_count = columns_.size() * stride_};
        for (uint32_t c = 0; c < columns_.size(); ++c) columns_[c].ring = home(c);
        for (const Circulant& circulant : graph.circulants) ++columns_[circulant.column].uses_left;
        program_.edges.reserve(graph.circulants.size() * vectors_);
        program_.homes.reserve(graph.circulants.size() * vectors_);
    }

    SweepProgram plan() {
        for_each_layer(graph_.circulants, [&](std::span<const Circulant> layer) { add_layer(layer); });
        for (uint32_t c = 0; c < columns_.size(); ++c) {
            if (columns_[c].ring.start == home(c).start) continue;
            for (uint32_t v = 0; v < vectors_; ++v)
                add_copy(program_, at(columns_[c].ring, 0, v), at(home(c), 0, v));
            close_ring(home(c));
        }
        check_belief_count(program_.belief_count);
        return std::move(program_);
    }

  private:
    /// Its number i is the belief in column (i + shift) mod Z of a block.
    struct Ring {
        uint32_t start, shift;
    };
    struct Column {
        Ring ring;
        uint32_t uses_left = 0;
    };

    Ring home(uint32_t column) const { return {column * stride_, 0}; }
    /// Where a vector of rows of a circulant with this shift finds its beliefs.
    uint32_t at(Ring ring, uint32_t shift, uint32_t vector) const {
        return ring.start + (vector * width_ + shift + size_ - ring.shift) % size_;
    }
    void close_ring(Ring ring) { add_copy(program_, ring.start, ring.start + size_); }

    /// The ring that was given up last is the likeliest to be in the cache.
    uint32_t take_spare() {
        if (spares_.empty()) return (program_.belief_count += stride_) - stride_;
        const uint32_t start = spares_.back();
        spares_.pop_back();
        return start;
    }

    void add_layer(std::span<const Circulant> layer) {
        const auto overlaps = [&](size_t i) { return i > 0 && layer[i].column == layer[i - 1].column; };
        const uint32_t first_edge = program_.edges.size();
        const auto edge = [&](size_t i, uint32_t vector) -> uint32_t {
            return first_edge + vector * layer.size() + i;
        };

        bool has_hole = false;
        results_.clear();
        for (size_t i = 0; i < layer.size(); ++i) {
            const auto [row, column, shift] = layer[i];
            const bool holed = graph_.hole && graph_.hole->circulant == layer[i];
            if (holed) {
                const uint32_t vector = graph_.hole->row / width_;
                const uint32_t check = program_.starts.size() - 1 + vector;
                program_.hole = {check, edge(i, vector), graph_.hole->row % width_};
                has_hole = true;
            }
            const bool goes_home =
                --columns_[column].uses_left == 0 && layered_ && shift == 0 && !overlaps(i) && !holed;
            results_.push_back({goes_home ? home(column).start : take_spare(), shift});
        }

        if (has_hole) add_step(program_, SweepOperation::hide_hole, 0);
        for (uint32_t v = 0; v < vectors_; ++v) {
            for (size_t i = 0; i < layer.size(); ++i) {
                const auto [row, column, shift] = layer[i];
                program_.edges.push_back(
                    {at(columns_[column].ring, shift, v), results_[i].start + v * width_});
                program_.homes.push_back(at(home(column), shift, v));
            }
            close_check(program_);
        }
        if (has_hole) add_step(program_, SweepOperation::restore_hole, 0);

        for (size_t i = 0; i < layer.size(); ++i) {
            Ring& ring = columns_[layer[i].column].ring;
            for (uint32_t v = 0; overlaps(i) && v < vectors_; ++v) {
                add_step(program_, SweepOperation::merge, program_.merges.size());
                program_.merges.push_back({edge(i, v), at(ring, layer[i].shift, v)});
            }
            if (ring.start != home(layer[i].column).start) spares_.push_back(ring.start);
            ring = results_[i];
            close_ring(ring);
        }
    }

    const DecodingGraph& graph_;
    bool layered_;
    uint32_t size_, width_, vectors_, stride_;
    std::vector<Column> columns_;
    std::vector<Ring> results_;
    Support spares_;
    SweepProgram program_;
};

}  // namespace

SweepProgram program_across_frames(const DecodingGraph& graph, SweepSchedule schedule, size_t width) {
    // Flooding sums into a second set of beliefs, while the checks read those at home.
    const size_t away = schedule == SweepSchedule::flooding ? graph.place_count * width : 0;
    SweepProgram program{.width = width, .belief_count = graph.place_count * width + away};
    check_belief_count(program.belief_count);
    program.edges.reserve(graph.edge_count());
    program.homes.reserve(graph.edge_count());
    std::vector<bool> moved(graph.place_count);
    for_each_layer(graph.circulants, [&](std::span<const Circulant> layer) {
        for (uint32_t row = 0; row < graph.size; ++row) {
            for (const Circulant& circulant : layer) {
                const uint32_t place = circulant.column * graph.size + (row + circulant.shift) % graph.size;
                const uint32_t home = place * width, sum = home + away;
                program.edges.push_back({moved[place] ? sum : home, sum});
                program.homes.push_back(home);
                moved[place] = true;
            }
            close_check(program);
        }
    });
    for (size_t place = 0; away > 0 && place < graph.place_count; ++place) {
        if (moved[place]) add_copy(program, place * width + away, place * width);
    }
    return program;
}

SweepProgram program_across_circulants(const DecodingGraph& graph, SweepSchedule schedule, size_t width) {
    return RingPlanner(graph, schedule, width).plan();
}

}  // namespace cavity::codes
