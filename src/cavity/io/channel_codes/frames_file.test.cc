#include "cavity/io/channel_codes/frames_file.h"

#include <cmath>

#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

template <typename T>
std::vector<T> all_frames(const std::string& path, size_t width, const TableOptions& options = {}) {
    FrameReader reader(path, std::is_integral_v<T> ? FrameReader::Values::bits : FrameReader::Values::llrs,
                       options);
    std::vector<T> all;
    for (Buffer<T> frame; reader.read(1, width, frame) > 0;)
        all.insert(all.end(), frame.begin(), frame.end());
    return all;
}

TEST(FramesFile, ReadsBitsAsPeopleSaveThem) {
    const ScratchFolder folder;
    for (const char* text :
         {"011\n100", "\uFEFF011\r\n\r\n100\r\n", "0 1 1\n1 0 0\n", "0,1,1\n1,0,0\n,,\n", "0;1;1\r1;0;0\r",
          "My messages\n011\n100\n", "a,b,c\n0,1,1\n1,0,0\n", ",0,1,2\n0,0,1,1\n1,1,0,0\n",
          "\"011\"\n\"100\"\n", "# saved\n0.0e+00 1.0e+00 1.0e+00\n1.0e+00 0.0e+00 0.0e+00\n",
          "0\n1\n1\n1\n0\n0\n", "0,1,2\n0,1,1\n1,0,0\n", "0\n0\n1\n1\n1\n0\n0\n",
          "0,1,2\nFalse,True,True\nTrue,False,False\n"}) {
        EXPECT_THAT(all_frames<uint8_t>(folder.write("bits", text), 3),
                    testing::ElementsAre(0, 1, 1, 1, 0, 0))
            << text;
    }
    EXPECT_THAT(all_frames<uint8_t>(folder.write("bits", ""), 3), testing::IsEmpty());
}

TEST(FramesFile, ReadsLlrsAsPeopleSaveThem) {
    const ScratchFolder folder;
    for (const char* text : {"1.5 -inf\n1e30 0\n", "x,y\r\n+1.5,-Inf\r\n1E+30,0\r\n", "1,5;-INF\n1e30;0\n",
                             "  1.5\t-inf \n\n1e30\t0"}) {
        EXPECT_THAT(all_frames<float>(folder.write("llrs", text), 2),
                    testing::ElementsAre(1.5, -INFINITY, 1e30F, 0))
            << text;
    }
}

TEST(FramesFile, AsksWhetherANumberedRowIsAHeaderUnlessItsLooksTell) {
    const ScratchFolder folder;
    EXPECT_THAT(all_frames<float>(folder.write("f", "0,1,2\n4.0,-5.5,1e-05\n"), 3),
                testing::ElementsAre(4, -5.5, 1e-5F));
    EXPECT_THAT(all_frames<float>(folder.write("f", "0,1,2\n"), 3), testing::ElementsAre(0, 1, 2));
    EXPECT_THAT(all_frames<uint8_t>(folder.write("f", "0,1\n1,1\n"), 2), testing::ElementsAre(0, 1, 1, 1));
    EXPECT_THAT(all_frames<uint8_t>(folder.write("f", "0,1\nTrue,True\n"), 2), testing::ElementsAre(1, 1));
    const std::string path = folder.write("f", "0,1,2\n4,-5,6\n");
    EXPECT_REFUSED(all_frames<float>(path, 3), "--header yes or --header no");
    EXPECT_THAT(all_frames<float>(path, 3, {.header = YesOrNo::yes}), testing::SizeIs(3));
    EXPECT_THAT(all_frames<float>(path, 3, {.header = YesOrNo::no}), testing::SizeIs(6));
}

TEST(FramesFile, NamesWhatIsWrongAndWhere) {
    const ScratchFolder folder;
    EXPECT_REFUSED(all_frames<uint8_t>(folder.write("f", "011\n10\n"), 3), ":2: expected 3 numbers");
    EXPECT_REFUSED(all_frames<uint8_t>(folder.write("f", "0 1 1\n1 2 0\n"), 3), ":2: expected only the bits");
    EXPECT_REFUSED(all_frames<uint8_t>(folder.write("f", "0110\n"), 3), "expected 3 bits for each frame");
    EXPECT_REFUSED(all_frames<uint8_t>(folder.write("f", "0\n1\n"), 3), "the file holds 2");
    EXPECT_REFUSED(all_frames<float>(folder.write("f", "1 2\n3 nan\n"), 2),
                   ":2: expected a number in column 2");
    EXPECT_REFUSED(all_frames<float>(folder.write("f", "words\n"), 2), "found none");
}

TEST(FramesFile, ReadsWhatItWrites) {
    const ScratchFolder folder;
    const auto round_trip = [&]<typename T>(const std::vector<T>& frames) {
        for (const char* name : {"f.txt", "f.csv", "f.npy", "f.npy.gz"}) {
            for (const auto count : {std::optional<size_t>(), std::optional(frames.size() / 2)}) {
                Output out(folder.path(name));
                FrameWriter<T> writer(out, format_of(name), 2, count);
                writer.write(std::span(frames).first(2), 1);
                writer.write(std::span(frames).subspan(2), frames.size() / 2 - 1);
                writer.finish();
                out.commit();
                EXPECT_EQ(all_frames<T>(folder.path(name), 2), frames) << name;
            }
        }
    };
    round_trip(std::vector<uint8_t>{0, 1, 1, 1, 0, 0});
    round_trip(std::vector<float>{0.1F, -INFINITY, 3, 1e-20F});
}

}  // namespace
}  // namespace cavity::io
