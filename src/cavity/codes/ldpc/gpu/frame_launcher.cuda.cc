#include "cavity/codes/ldpc/gpu/frame_launcher.cuda.h"

namespace cavity::codes {

namespace {

/// Every step whose messages are in global memory waits for them once. So the smallest degrees get the shared
/// memory, which makes such steps few.
void place_messages(std::span<BlockStep> steps, size_t message_size, cuda::PersistentBlocks& blocks) {
    std::vector<BlockStep*> checks;
    for (BlockStep& step : steps) {
        if (step.operation == BlockStep::checks) checks.push_back(&step);
    }
    std::ranges::stable_sort(checks, {}, &BlockStep::degree);
    for (BlockStep* step : checks) step->messages = blocks.place(step->message_count() * message_size);
    cuda::Room of_layer{};
    for (BlockStep& step : steps) {
        if (step.operation == BlockStep::checks) of_layer = step.messages;
        step.messages = of_layer;
    }
}

}  // namespace

FrameLauncher::FrameLauncher(cuda::Stream& stream, const DecodingGraph& graph, const LdpcRule& rule)
    : stream_(stream) {
    BlockProgram program(graph);
    const size_t belief_bytes = program.belief_count * sizeof(float);
    const FrameRooms rooms{
        .beliefs = blocks_.place(belief_bytes),
        .previous = blocks_.place(rule.schedule == SweepSchedule::flooding ? belief_bytes : 0),
        .steps = blocks_.place_if_shared(program.steps.size() * sizeof(BlockStep)),
        .edges = blocks_.place_if_shared(program.edges.size() * sizeof(BlockEdge))};
    place_messages(program.steps, rule.type == LlrType::int8 ? 2 : sizeof(float), blocks_);
    const auto list = [&](const Support& places) {
        return PlaceList{stream.keep(places), static_cast<uint32_t>(places.size())};
    };
    arguments_ = {.code = {.size = graph.size,
                           .size_reciprocal = ((uint64_t{1} << 63) + graph.size - 1) / graph.size,
                           .belief_count = program.belief_count,
                           .certain_place = program.certain_place,
                           .hole_edge = program.hole_edge,
                           .hole_row = program.hole_row,
                           .step_count = static_cast<uint32_t>(program.steps.size()),
                           .edge_count = static_cast<uint32_t>(program.edges.size()),
                           .steps = stream.keep(program.steps),
                           .edges = stream.keep(program.edges),
                           .homes = program.homes == program.edges ? nullptr : stream.keep(program.homes),
                           .received = list(graph.received),
                           .punctured = list(graph.punctured),
                           .known = list(graph.known),
                           .information = list(graph.information)},
                  .rule = rule,
                  .large_checks = min_sum_sizes(rule, rule.offset),
                  .small_checks = min_sum_sizes(rule, rule.small_check_offset),
                  .rooms = rooms,
                  .next_frame = next_frame_.reserve(1),
                  .cancelled = stream.cancelled()};
    kernel_ = frame_kernel(rule, rooms);
    blocks_.fit(kernel_, program.threads);
}

void FrameLauncher::launch(const GpuFrames& frames) {
    const auto [shape, memory] =
        blocks_.prepare(arguments_.rule.type == LlrType::int8 ? (frames.count + 1) / 2 : frames.count);
    arguments_.memory = memory;
    arguments_.frames = frames;
    stream_.clear(arguments_.next_frame, 1);
    stream_.launch(kernel_, shape, arguments_);
}

}  // namespace cavity::codes
