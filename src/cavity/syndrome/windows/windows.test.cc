#include <fmt/format.h>

#include <numeric>

#include "cavity/io/dem.h"
#include "cavity/syndrome/models.test.h"
#include "cavity/syndrome/stream.h"
#include "cavity/syndrome/windows/window_choice.h"
#include "cavity/syndrome/windows/window_run.h"

namespace cavity::syndrome {
namespace {

/// A round of a repetition code with this many checks. A wrong measurement reaches into the next round.
std::string repetition_round(uint32_t checks, double p) {
    std::string text = fmt::format("error({0}) D0 L0\nerror({0}) D{1}\n", p, checks - 1);
    for (uint32_t i = 0; i < checks; ++i) {
        if (i > 0) text += fmt::format("error({}) D{} D{}\n", p * (1 + 0.1 * i), i - 1, i);
        text += fmt::format("error({}) D{} D{}\n", p * 0.7, i, i + checks);
    }
    return text + fmt::format("shift_detectors {}\n", checks);
}

std::string repeated(uint64_t times, const std::string& body) {
    return fmt::format("repeat {} {{\n{}}}\n", times, body);
}

FoldedModel repetition_memory(uint64_t rounds, double p = 0.02) {
    return parse_folded_dem(repeated(rounds, repetition_round(4, p)));
}

/// Pushes the syndromes in parts of random lengths up to `most`.
std::vector<uint8_t> stream_in_parts(SyndromeStream stream, const std::vector<Support>& syndromes,
                                     uint32_t detectors, uint32_t most) {
    std::mt19937 random(most);
    for (uint32_t begin = 0, end = 0; begin < detectors; begin = end) {
        end = std::min<uint32_t>(detectors, begin + random() % (most + 1));
        std::vector<Support> parts(syndromes.size());
        for (size_t shot = 0; shot < parts.size(); ++shot) {
            for (const uint32_t event : syndromes[shot]) {
                if (event >= begin && event < end) parts[shot].push_back(event - begin);
            }
        }
        stream.push(pack_syndromes(parts, end - begin), end - begin);
    }
    EXPECT_THAT(stream.valid(), testing::Each(1));
    const std::span<const uint8_t> observables = stream.finish();
    return {observables.begin(), observables.end()};
}

/// A text of nested loops, runs of errors and shifts.
std::string random_block(std::mt19937& random, int depth) {
    std::string text;
    for (size_t steps = 1 + random() % 4; steps-- > 0;) {
        if (depth > 0 && random() % 2 == 0) text += repeated(random() % 6, random_block(random, depth - 1));
        text += fmt::format("error(0.{}) D{} D{} L{}\n", 1 + random() % 8, random() % 5, random() % 5,
                            random() % 2);
        text += fmt::format("shift_detectors {}\n", random() % 3);
    }
    return text;
}

TEST(Windows, OfNestedLoopsEqualThoseOfTheUnrolledModel) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 200; ++trial) {
        const std::string text = random_block(random, 3);
        const WindowShape shape{4, 1 + random() % 3};
        const uint64_t size = 1 + random() % 5;
        const WindowPlan folded(TimedModel::by_size(parse_folded_dem(text), size), shape, {});
        const WindowPlan flat(TimedModel::by_size(FoldedModel(parse_dem(text)), size), shape, {});
        std::vector<uint64_t> signature;
        // The first windows differ in how they list the undetectable mechanisms.
        for (uint64_t i = 1; i < flat.window_count(); ++i) {
            const Window& a = folded.stage(i, signature)->compiled->window;
            const Window& b = flat.stage(i, signature)->compiled->window;
            ASSERT_EQ(a.model.checks, b.model.checks) << text;
            ASSERT_EQ(a.carries, b.carries) << text;
            ASSERT_THAT(a.model.priors, testing::Pointwise(testing::DoubleNear(1e-12), b.model.priors));
        }
    }
}

TEST(Windows, ThatAreEqualShareADecoder) {
    const FoldedModel folded = parse_folded_dem(repeated(20, repeated(10, repetition_round(4, 0.01))));
    for (const FoldedModel& model : {folded, folded.without_loops()}) {
        const auto plan = plan_stream(model, {.window = 6, .commit = 3}, {});
        std::vector<uint64_t> signature;
        for (uint64_t i = 0; i < plan->window_count(); ++i) plan->stage(i, signature);
        EXPECT_EQ(plan->model().rounds().count(), 201U);
        EXPECT_EQ(plan->distinct_windows(), 2U);
    }
}

TEST(Windows, CutLongModelsOnly) {
    EXPECT_NE(plan_whole_shots(repetition_memory(3000).without_loops(), {}), nullptr);
    EXPECT_EQ(plan_whole_shots(repetition_memory(3000).without_loops(), {.method = SyndromeMethod::bp}),
              nullptr);
    EXPECT_EQ(plan_whole_shots(repetition_memory(100).without_loops(), {}), nullptr);
    EXPECT_EQ(plan_whole_shots(FoldedModel(toric_code(100, 0.01)), {}), nullptr);
    // This is a planar code of distance 100, whose checks come row by row.
    EXPECT_EQ(plan_whole_shots(FoldedModel(parse_dem(repeated(100, repetition_round(99, 0.01)))), {}),
              nullptr);
}

TEST(Windows, FindTheLongDirectionOfShuffledChecks) {
    const FoldedModel ordered = repetition_memory(3000, 0.002);
    ErrorModel model = ordered.unrolled();
    Support places(model.checks.row_count());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, std::mt19937(1));
    model.checks = BinaryMatrix(places.size());
    for (size_t j = 0; j < model.priors.size(); ++j) {
        Support rows;
        for (const uint32_t row : ordered.unrolled().checks.column(j)) rows.push_back(places[row]);
        std::ranges::sort(rows);
        model.checks.add_column(rows);
    }
    EXPECT_NE(plan_whole_shots(FoldedModel(model), {}), nullptr);
    const SampledShots shots(model, 20, 1);
    EXPECT_LE(shots.count_logical_errors(decode_all(SyndromeDecoder(model), shots.syndromes)), 1U);
}

TEST(WholeShots, MeetTheirSyndromesWhateverTheBatchAndTheThreads) {
    const SyndromeDecoder decoder(repetition_memory(3000, 0.002));
    const SampledShots shots(decoder.model(), 40, 2);
    const Corrections together = decode_all(decoder, shots.syndromes, {}, false, 2);
    EXPECT_LE(shots.count_logical_errors(together), 1U);
    for (const size_t shot : {0, 39})
        EXPECT_EQ(correction_of(decode_all(decoder, {shots.syndromes[shot]})), correction_of(together, shot));
}

TEST(WholeShots, KeepToTheirOwnPriors) {
    const SyndromeDecoder decoder(
        parse_folded_dem("error(0.1) L0\n" + repeated(3000, repetition_round(4, 0.01))));
    // Only the columns of the error are allowed, and the undetectable one is certain.
    std::vector<double> priors(decoder.model().priors.size());
    Support error;
    for (uint32_t j = 0; j < priors.size(); j += 7) {
        error.push_back(j);
        priors[j] = j % 3 == 0 ? 1 : 0.3;
    }
    const Corrections found = decode_all(decoder, {decoder.model().checks.times(error)}, priors);
    EXPECT_TRUE(found.valid[0]);
    EXPECT_EQ(correction_of(found), error);
}

TEST(WholeShots, AreDecodedUncutWhereACommitLeavesNoCorrection) {
    // A window explains the start of a chain by the boundary, and only its far end shows that this was wrong.
    const std::string chain =
        "error(0.1) D0\n" + repeated(19, "error(0.1) D0 D1\nshift_detectors 1\n") + "shift_detectors 1\n";
    const SyndromeDecoder decoder(parse_folded_dem(repeated(1000, chain)));
    const auto plan = plan_whole_shots(decoder.folded_model().without_loops(), {});
    const uint32_t start = plan->range_of(1).begin / 20 * 20;
    ASSERT_GE(start + 19, plan->range_of(0).end);
    const std::vector<Support> syndromes = {{0, 1}, {start, start + 19}, {}};

    WindowRun run(*plan, 3, WindowRun::Purpose::whole_shots);
    run.add_events(pack_syndromes(syndromes, 20'000), 20'000);
    run.advance({}, [] {});
    EXPECT_FALSE(run.outcome(1).valid);
    const Corrections found = decode_all(decoder, syndromes);
    EXPECT_THAT(found.valid, testing::Each(1));
    for (size_t shot = 0; shot < 3; ++shot)
        EXPECT_EQ(decoder.model().checks.times(found.columns_of(shot)), syndromes[shot]);

    SyndromeStream stream(decoder, 1, {.window = 4, .round_size = 1});
    stream.push(pack_syndromes({{0, 19}}, 40), 40);
    EXPECT_THAT(stream.valid(), testing::ElementsAre(0));
}

TEST(Stream, DependsOnNeitherThePartsNorTheThreadsNorTheFolding) {
    const FoldedModel model = repetition_memory(60);
    const SampledShots shots(model.unrolled(), 40, 3);
    const auto run = [&](const FoldedModel& form, uint32_t most, size_t threads) {
        return stream_in_parts(SyndromeStream(SyndromeDecoder(form), 40, {}, threads), shots.syndromes, 244,
                               most);
    };
    const std::vector<uint8_t> expected = run(model, 1000, 1);
    EXPECT_EQ(run(model, 1, 1), expected);
    EXPECT_EQ(run(model, 30, 2), expected);
    EXPECT_EQ(run(model.without_loops(), 9, 1), expected);
}

TEST(Stream, CommitsACorrectionThatMeetsTheSyndrome) {
    // With the checks as observables, the answer is the syndrome of what was committed.
    ErrorModel model = repetition_memory(30, 0.08).unrolled();
    model.observables = model.checks;
    const SampledShots shots(model, 30, 4);
    StreamOptions late_checks{.window = 4};
    for (uint32_t detector = 0; detector < 124; ++detector)
        late_checks.rounds.push_back(detector / 4 + detector % 2);
    for (const SyndromeOptions& method : complete_methods()) {
        for (const StreamOptions& options :
             {{}, {.window = 2}, {.commit = 5, .round_size = 3}, late_checks}) {
            EXPECT_EQ(stream_in_parts(SyndromeStream(SyndromeDecoder(model, method), 30, options),
                                      shots.syndromes, 124, 10),
                      pack_syndromes(shots.syndromes, 124));
        }
    }
}

TEST(Stream, CountsUndetectableMechanismsThatAreLikely) {
    for (const uint32_t turns : {20, 21}) {
        const SyndromeDecoder decoder(
            parse_folded_dem(repeated(turns, "error(0.9) L1\n" + repetition_round(4, 0.01))));
        EXPECT_THAT(stream_in_parts(SyndromeStream(decoder), {{}}, 4 * turns + 4, 9),
                    testing::ElementsAre(2 * (turns % 2)));
    }
}

TEST(Stream, StartsOnAModelThatCannotBeUnrolled) {
    const SyndromeDecoder decoder(repetition_memory(1'000'000'000'000));
    SyndromeStream stream(decoder, 1, {.window = 4});
    EXPECT_EQ(stream.round_count(), 1'000'000'000'001U);
    EXPECT_EQ(stream.wanted_detectors(), 16U);
    stream.push(pack_syndromes({{0}}, 16), 16);
    EXPECT_EQ(stream.committed_rounds(), 2U);
    EXPECT_THAT(stream.observables(), testing::ElementsAre(1));
    EXPECT_REFUSED(decoder.model(), "1:1: the model has 4e+12 detectors");
}

TEST(Stream, GoesOnAfterACancellation) {
    const FoldedModel model = repetition_memory(60);
    const SampledShots shots(model.unrolled(), 5, 5);
    const auto plan = plan_stream(model, {}, {});
    WindowRun run(*plan, 5, WindowRun::Purpose::stream);
    run.add_events(pack_syndromes(shots.syndromes, 244), 244);
    std::vector<uint8_t> observables(5);
    // Each call is cancelled a little later than the last, between windows and inside them.
    for (size_t allowed = 0; run.windows_done() < plan->window_count(); ++allowed) {
        size_t polls = 0;
        const auto cancel = [&] {
            if (polls++ == allowed) throw std::runtime_error("cancelled");
        };
        try {
            run.advance(observables, cancel);
        } catch (const std::runtime_error&) {
            EXPECT_LT(run.windows_done(), plan->window_count());
        }
    }
    EXPECT_EQ(observables,
              stream_in_parts(SyndromeStream(SyndromeDecoder(model), 5), shots.syndromes, 244, 99));
}

TEST(Stream, RefusesMisuseAndStaysAsItWas) {
    const SyndromeDecoder decoder(repetition_memory(9));
    EXPECT_REFUSED(SyndromeStream(decoder, 0), "at least 1 shot");
    EXPECT_REFUSED(SyndromeStream(decoder, 1, {.window = 1}), "needs at least 2");
    EXPECT_REFUSED(SyndromeStream(decoder, 1, {.window = 3, .commit = 4}), "exceeds the window");
    EXPECT_REFUSED(SyndromeStream(decoder, 1, {.rounds = {0, 1}}), "a round for each of 40 detectors");
    SyndromeStream stream(decoder);
    EXPECT_REFUSED(stream.push(pack_syndromes({{0}}, 41), 41), "only 40 of the model's 40 are left");
    EXPECT_REFUSED(stream.push(pack_syndromes({{0, 7}}, 8), 4), "a bit set past");
    EXPECT_REFUSED(stream.push({}, 4), "expected 1 bytes");
    EXPECT_REFUSED(stream.finish(), "the events of only 0 have come");
    stream.push(pack_syndromes({{}}, 40), 40);
    EXPECT_THAT(stream.finish(), testing::ElementsAre(0));
    EXPECT_REFUSED(stream.push({}, 0), "is finished");
}

}  // namespace
}  // namespace cavity::syndrome
