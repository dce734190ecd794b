#include "cavity/io/error_rates_file.h"

#include "cavity/base/testing.test.h"

namespace cavity::io {
namespace {

TEST(ErrorRatesFile, EveryFormatReadsBack) {
    const Setting of_code{"nr:k=9,\"n\"=20", "x12",        9,           20, "awgn", "qpsk",
                          "random",          "a, b (0.5)", ~uint64_t{0}};
    const Setting of_model{"my model.dem", "x34", 1, 8, "dem", "", "", "auto", 0};
    const ErrorRatePoint counted{0, {4000, 3, 7, 2, 9000}, 1.5};
    for (const ErrorRates& rates :
         {ErrorRates{of_code, {counted, {-0.1}}}, ErrorRates{of_model, {counted}}}) {
        for (const char* format : {"table", "json", "csv"}) {
            std::string text;
            Output out(&text);
            write_error_rates(rates, format, out);
            out.commit();
            const ErrorRates back = parse_error_rates("\xEF\xBB\xBF" + text + "\r\n", "saved");
            rates.setting.describe(
                [&](const char*, auto member) { EXPECT_EQ(back.setting.*member, rates.setting.*member); });
            ASSERT_EQ(back.points.size(), rates.points.size());
            for (size_t i = 0; i < back.points.size(); ++i) {
                EXPECT_EQ(back.points[i].level, rates.points[i].level);
                EXPECT_EQ(back.points[i].counts, rates.points[i].counts);
                EXPECT_EQ(back.points[i].seconds, rates.points[i].seconds);
            }
        }
    }
}

// Users keep these files: this text must open in every later release.
TEST(ErrorRatesFile, OpensAFileOfTheFirstRelease) {
    const std::string headings =
        "channel_p,frames,frame_errors,fer,fer_low,fer_high,bit_errors,ber,invalid,iterations,seconds,"
        "code,k,n,fingerprint,channel,modulation,messages,decoder,seed\n";
    const std::string setting = "h.mtx,4,7,xa,bsc,,random,min-sum,5\n";
    const std::string row = "0.1,10,2,0.2,0.03,0.56,3,0.075,1,1.5,0.01," + setting;
    const ErrorRates rates = parse_error_rates(headings + row, "old");
    EXPECT_EQ(rates.points.at(0).counts, (Counts{10, 2, 3, 1, 15}));
    EXPECT_EQ(rates.setting.seed, 5);
    EXPECT_REFUSED(parse_error_rates(headings + row + row, "f"), "the level 0.1 twice");
    EXPECT_REFUSED(parse_error_rates(headings + "0.1,1,2,0,0,0,3,0,1,1,0," + setting, "f"), "more failures");
    EXPECT_REFUSED(parse_error_rates(headings + "0.1,10", "f"), "2 cells under 20 headings");
    EXPECT_REFUSED(parse_error_rates("{\"points\": [{}]}", "f"), "f: expected the output of a simulation");
}

}  // namespace
}  // namespace cavity::io
