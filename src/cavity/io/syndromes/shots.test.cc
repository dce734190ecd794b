#include "cavity/io/syndromes/shots.h"

#include "cavity/base/options.h"
#include "cavity/io/plumbing/scratch.test.h"
#include "cavity/io/syndromes/priors.h"
#include "cavity/io/syndromes/shot_writer.h"

namespace cavity::io {
namespace {

/// Rows of 10 bits, read two at a time.
std::vector<uint8_t> read_shot_text(std::string_view bytes, ShotFormat format,
                                    ShotBits kind = ShotBits::detectors) {
    const ScratchFolder folder;
    ShotReader reader(folder.write("shots", bytes), {format, kind, 10});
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
    EXPECT_EQ(read_shot_text("shot L0 D0 D1 D9 D0\nshot\n\nSHOT d8 D7 L50\n", dets), rows);
    EXPECT_EQ(read_shot_text("0,1,9\r\n\r\n8,3,7,3", hits), rows);
    EXPECT_EQ(read_shot_text({"\0\0\7\0\12\7\0\1", 8}, r8), rows);
    EXPECT_EQ(read_shot_text("Events\n0,1,2,3,4,5,6,7,8,9\n1100000001\n0000000000\n0000000110", zero_one),
              rows);
    for (const ShotFormat format : {b8, zero_one, dets, hits, r8}) {
        const std::string text = written_by([&](Output& out) {
            ShotWriter writer(out, name_of(format), 10);
            for (const Support& ones : {Support{0, 1, 9}, Support{}, Support{7, 8}}) writer.write(ones);
            writer.finish();
        });
        EXPECT_EQ(read_shot_text(text, format, ShotBits::observables), rows);
    }
}

TEST(Shots, AWrongSizeIsAnErrorThatGivesBothSizes) {
    using enum ShotFormat;
    EXPECT_REFUSED(read_shot_text("\1\1\1\1\1", b8),
                   "expected 2 bytes in each shot, for 10 detectors, but shot 3 has 1");
    EXPECT_REFUSED(read_shot_text("\1\1\1\5", b8), "expected 10 detectors, but shot 2 has at least 11 bits");
    EXPECT_REFUSED(read_shot_text("0000000000\n000", zero_one),
                   "2: expected 10 detectors, but the line has 3");
    EXPECT_REFUSED(read_shot_text("00000000001\n", zero_one), "expected 10 detectors, but the line has 11");
    EXPECT_REFUSED(read_shot_text("0 2 0\n", zero_one),
                   "1: expected only the bits 0 and 1 in column 2, but got '2'");
    EXPECT_REFUSED(read_shot_text("#N/A,0\n", zero_one), "but got '#N/A'");
    EXPECT_REFUSED(read_shot_text("shot\nshot D10\n", dets),
                   "2:6: expected an index below 10 after D, but got 'D10'");
    EXPECT_REFUSED(read_shot_text("0000000000\n", dets), "expected 'shot'");
    EXPECT_REFUSED(read_shot_text("shot D1\n", zero_one), "found none");
    EXPECT_REFUSED(read_shot_text("O000000001\n0000000000\n", zero_one), "but got 'O000000001'");
    EXPECT_REFUSED(read_shot_text("\n10\n", hits), "2:1: expected 10 detectors, but got the index 10");
    EXPECT_REFUSED(read_shot_text("\12\13", r8), "shot 2 has at least 11 bits");
    EXPECT_REFUSED(read_shot_text("\12\3", r8), "ends inside shot 2");
    EXPECT_REFUSED(read_shot_text(std::string(88, '\0'), ptb64), "expected 80 bytes for each 64 shots");
}

TEST(Priors, AreOneListInAnyLayoutOrALineForEachShot) {
    const ScratchFolder folder;
    for (const char* text :
         {"0.1 0.2 1e-3", "# p\r\n0.1\r\n0.2\r\n\r\n0.001\r\n", "0.1,0.2;\n0.001\n\n",
          "prior\n0.1\n0.2\n0.001\n", "0\n0.1\n0.2\n0.001\n", "0,1,2\n0.1,0.2,0.001\n",
          ",0\n0,0.1\n1,0.2\n2,0.001\n", "p\n0,1\n0,2\n0,001\n", "0,1 0,2 0,001", "0,1;0,2;0,001"}) {
        const PriorsReader reader(folder.write("p", text), 3);
        EXPECT_THAT(reader.first(), testing::ElementsAre(0.1, 0.2, 0.001));
        EXPECT_FALSE(reader.per_shot());
    }
    PriorsReader reader(folder.write("p", "0.1 0.2\n0.3 0.4\n\n0.5 0.6\n0.7\n"), 2);
    ASSERT_TRUE(reader.per_shot());
    std::vector<double> priors;
    EXPECT_EQ(reader.read(3, priors), 3U);
    EXPECT_THAT(priors, testing::ElementsAre(0.1, 0.2, 0.3, 0.4, 0.5, 0.6));
    EXPECT_REFUSED(reader.read(1, priors), "5: expected 2 priors, but the line has 1");
    EXPECT_REFUSED(PriorsReader(folder.write("p", "0.1\n"), 2),
                   "expected 2 priors, one for each column, but got 1");
    EXPECT_THAT(PriorsReader(folder.write("p", "0,1\n0,1\n"), 2).first(), testing::ElementsAre(0.1, 0.1));
    EXPECT_THAT(PriorsReader(folder.write("p", "0\n0.1\n"), 2).first(), testing::ElementsAre(0, 0.1));
    EXPECT_THAT(PriorsReader(folder.write("p", "1e-999 0.1"), 2).first(), testing::ElementsAre(0, 0.1));
    EXPECT_REFUSED(PriorsReader(folder.write("p", "0.1\n4.6\n"), 2),
                   "2: expected a probability between 0 and 1");
}

}  // namespace
}  // namespace cavity::io
