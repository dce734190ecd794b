#include "cavity/io/output.h"

#include <bit>
#include <cstdio>

#include "cavity/base/philox.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

TEST(Output, ReplacesAFileOnlyWhenWhole) {
    const ScratchFolder folder;
    const std::string path = folder.write("a", "old");
    std::filesystem::permissions(path, std::filesystem::perms(0600));
    Output(path) << std::string(200'000, 'x');
    EXPECT_EQ(folder.read("a"), "old");
    EXPECT_EQ(folder.file_count(), 1);

    std::filesystem::create_symlink("a", folder.path("link"));
    (Output(folder.path("link")) << "new " << 0.1 << ' ' << -7).commit();
    EXPECT_EQ(folder.read("a"), "new 0.1 -7");
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
    EXPECT_EQ(folder.file_count(), 2);
}

TEST(Output, SeveralAreReplacedTogetherOrNotAtAll) {
    const ScratchFolder folder;
    const auto write_three = [&](const std::string& last, bool is_blocked) {
        Output a(folder.write("a", "old")), b(folder.path("b")), c(last);
        for (Output* out : {&a, &b, &c}) *out << "new";
        if (is_blocked) std::filesystem::create_directory(last);
        Output::commit_together(std::array{&a, &b, &c});
    };
    EXPECT_REFUSED(write_three("/dev/full", false), "No space left");
    EXPECT_EQ(folder.read("a"), "old");
    EXPECT_EQ(folder.file_count(), 1);
    EXPECT_REFUSED(write_three(folder.path("folder"), true), "Is a directory");
    EXPECT_EQ(folder.read("a"), "old");
    EXPECT_EQ(folder.file_count(), 2);
    write_three(folder.path("c"), false);
    EXPECT_EQ(folder.read("a") + folder.read("b") + folder.read("c"), "newnewnew");
    EXPECT_EQ(folder.file_count(), 4);
}

template <typename... Items>
std::string as_written(const Items&... items) {
    return written_by([&](Output& out) { (out << ... << items); });
}

TEST(Output, NumbersReadBackOrRoundAsPrintfDoes) {
    RandomStream random(1, 0);
    for (int i = 0; i < 2000; ++i) {
        const auto x = std::bit_cast<double>(random.bits64() >> (i % 2 * 12));  // Half are subnormal.
        const auto narrow = std::bit_cast<float>(random.bits32());
        if (!std::isfinite(x) || !std::isfinite(narrow)) continue;
        EXPECT_EQ(std::strtod(as_written(x).c_str(), nullptr), x);
        EXPECT_EQ(std::strtof(as_written(narrow).c_str(), nullptr), narrow);
        std::array<char, 32> expected{};
        std::snprintf(expected.data(), expected.size(), "%16.7g", x);
        EXPECT_EQ(as_written(Rounded{x, 7, 16}), expected.data());
    }
    EXPECT_EQ(as_written(1e5, ' ', 0.1F, ' ', 1e-300), "100000 0.1 1e-300");
}

TEST(Output, KeepsTheOrderOfShortAndLongTexts) {
    const std::string middling(60'000, 'm'), lengthy(200'000, 'l');
    EXPECT_EQ(as_written('a', middling, middling, 'b', lengthy, 'c'),
              'a' + middling + middling + 'b' + lengthy + 'c');
}

TEST(Output, PiecesOnThreadsJoinToTheSameJson) {
    const auto text = [](size_t count, std::optional<size_t> threads) {
        std::string written;
        Output out(&written);
        JsonWriter json(out);
        const auto member = [](JsonWriter& piece, size_t i) { piece.field(std::to_string(i), i); };
        json.begin_object().key("x").begin_object();
        if (threads) json.members({count, 100, *threads}, member);
        for (size_t i = 0; !threads && i < count; ++i) member(json, i);
        json.end_object().end_object();
        out.commit();
        return written;
    };
    for (const size_t count : {0, 1, 83, 5000}) EXPECT_EQ(text(count, 0), text(count, std::nullopt));
}

TEST(Output, WritesToDevicesAndReportsFailures) {
    const ScratchFolder folder;
    for (const char* path : {"-", "/dev/stdout"}) {
        testing::internal::CaptureStdout();
        (Output(path) << "text").commit();
        EXPECT_EQ(testing::internal::GetCapturedStdout(), "text");
    }
    EXPECT_REFUSED((Output("/dev/full") << "text").commit(), "cannot write /dev/full: No space left");
    EXPECT_REFUSED(Output(folder.path("absent/a")), "absent/a: No such file");
    EXPECT_REFUSED(Output(folder.path("")), "Is a directory");
}

TEST(JsonWriter, WritesEveryKindOfValue) {
    std::string text;
    Output out(&text);
    JsonWriter json(out);
    json.begin_object().field("exact", true).field("log_z", -HUGE_VAL).field("x", std::vector{0.1, 1e-300});
    json.key("m").begin_object().key("a").begin_object().field("0", 1).field("1", std::optional<int>());
    json.end_object().end_object().key("none").begin_object().end_object();
    json.field("text", "\"\\\n é \xE9 \xED\xA0\x80").end_object();
    out.commit();
    EXPECT_EQ(text, R"({
  "exact": true,
  "log_z": null,
  "x": [0.1, 1e-300],
  "m": {
    "a": {"0": 1, "1": null}
  },
  "none": {},
  "text": "\"\\\u000a é é )"
                    "\u00ed\u00a0€\"\n}\n");
}

TEST(CsvWriter, KeepsTextAsText) {
    std::string text;
    Output out(&text);
    CsvWriter csv(out);
    csv.row("a,b", "say \"x\"", " pad", "<5", "-1.5", "-", 0.25, NAN, true);
    csv.row("=1+1", "@home", "+ve", "-1+2", " =A1");
    out.commit();
    EXPECT_EQ(text,
              "\"a,b\",\"say \"\"x\"\"\",\" pad\",<5,-1.5,-,0.25,,true\n"
              "'=1+1,'@home,'+ve,'-1+2,\"' =A1\"\n");
}

}  // namespace
}  // namespace cavity::io
