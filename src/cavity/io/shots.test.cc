#include "cavity/io/shots.h"

#include "cavity/io/priors.h"
#include "cavity/io/scratch.test.h"

namespace cavity {
namespace {

/// Rows of 10 bits, read two at a time.
std::vector<uint8_t> read_shot_text(std::string_view bytes, ShotFormat format,
                                    ShotBits kind = ShotBits::detectors) {
    const ScratchFolder folder;
    ShotReader reader(folder.write("shots", bytes), format, kind, 10);
    std::vector<uint8_t> all;
    for (std::vector<uint8_t> rows; reader.read(2, rows) > 0;)
        all.insert(all.end(), rows.begin(), rows.end());
    return all;
}

TEST(Shots, EachFormatGivesTheSameRows) {
    using enum ShotFormat;
    const std::vector<uint8_t> rows = {0x03, 0x02, 0x00, 0x00, 0x80, 0x01};
    EXPECT_EQ(read_shot_text({"\x03\x02\x00\x00\x80\x01", 6}, b8), rows);
    EXPECT_EQ(read_shot_text("1100000001\n0000000000\n0000000110", zero_one), rows);
    EXPECT_EQ(
        read_shot_text("\xEF\xBB\xBF"
                       "1,1,0,0,0,0,0,0,0,1\r\n\r\n# none\r\n00000 00000\r\n0 0 0 0 0 0 0 1.0e+00 1 0.0\r\n",
                       zero_one),
        rows);
    EXPECT_EQ(read_shot_text("shot L0 D0 D1 D9\nshot\n\nSHOT d8 D7 L50\n", dets), rows);
    for (const ShotFormat format : {b8, zero_one, dets}) {
        std::string text;
        Output out(&text);
        for (size_t row = 0; row < 3; ++row) write_shot(out, format, std::span(rows).subspan(2 * row, 2), 10);
        out.commit();
        EXPECT_EQ(read_shot_text(text, format, ShotBits::observables), rows);
    }
}

TEST(Shots, AWrongSizeIsAnErrorThatGivesBothSizes) {
    using enum ShotFormat;
    EXPECT_REFUSED(read_shot_text("\1\1\1\1\1", b8),
                   "expected 2 bytes in each shot, for 10 detectors, but shot 3 has 1");
    EXPECT_REFUSED(read_shot_text("\1\1\1\5", b8), "expected 10 detectors, but shot 2 has at least 11 bits");
    EXPECT_REFUSED(read_shot_text("0000000000\n000", zero_one),
                   "2:1: expected 10 detectors, but the line has 3");
    EXPECT_REFUSED(read_shot_text("00000000001\n", zero_one), "expected 10 detectors, but the line has 11");
    EXPECT_REFUSED(read_shot_text("0 2 0\n", zero_one), "1:3: expected 0s and 1s, but got '2'");
    EXPECT_REFUSED(read_shot_text("#N/A,0\n", zero_one), "but got '#N/A'");
    EXPECT_REFUSED(read_shot_text("shot\nshot D10\n", dets),
                   "2:6: expected an index below 10 after D, but got 'D10'");
    EXPECT_REFUSED(read_shot_text("0000000000\n", dets), "expected 'shot'");
}

TEST(Priors, AreOneListInAnyLayoutOrALineForEachShot) {
    const ScratchFolder folder;
    for (const char* text : {"0.1 0.2 1e-3", "# p\r\n0.1\r\n0.2\r\n\r\n0.001\r\n", "0.1,0.2;\n0.001\n\n"}) {
        const PriorsReader reader(folder.write("p", text), 3);
        EXPECT_THAT(reader.first(), testing::ElementsAre(0.1, 0.2, 0.001));
        EXPECT_FALSE(reader.per_shot());
    }
    PriorsReader reader(folder.write("p", "0.1 0.2\n0.3 0.4\n\n0.5 0.6\n0.7\n"), 2);
    ASSERT_TRUE(reader.per_shot());
    std::vector<double> priors;
    EXPECT_EQ(reader.read(3, priors), 3U);
    EXPECT_THAT(priors, testing::ElementsAre(0.1, 0.2, 0.3, 0.4, 0.5, 0.6));
    EXPECT_REFUSED(reader.read(1, priors), "5:1: expected 2 priors, but the line has 1");
    EXPECT_REFUSED(PriorsReader(folder.write("p", "0.1\n"), 2),
                   "expected 2 priors, one for each column, but got 1");
    EXPECT_REFUSED(PriorsReader(folder.write("p", "0,01\n0,01\n"), 2), "decimal mark");
    EXPECT_REFUSED(PriorsReader(folder.write("p", "0.1\n4.6\n"), 2),
                   "2:1: expected a probability between 0 and 1");
}

}  // namespace
}  // namespace cavity
