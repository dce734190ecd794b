#include "cavity/io/models/answer_file.h"

#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

TEST(AnswerFile, GivesTheBoundsWhereLogZHasNoEstimate) {
    const Answer answer{.log_z = NAN, .log_z_lower = 1.5, .log_z_upper = 40};
    const auto written = [&](AnswerFormat format) {
        std::string text;
        Output out(&text);
        write_answer(FactorGraph(), Task::log_z, answer, {}, format, out);
        out.commit();
        return text;
    };
    EXPECT_THAT(written(AnswerFormat::table),
                testing::EndsWith("NO estimate of log Z, which lies between 1.5 and 40\n"
                                  "log Z >= 1.5\nlog Z <= 40\n"));
    EXPECT_THAT(written(AnswerFormat::json), testing::ContainsRegex("\"log_z\": ?null"));
    EXPECT_EQ(written(AnswerFormat::csv), "log_z,log_z_lower,log_z_upper\n,1.5,40\n");
    EXPECT_EQ(written(AnswerFormat::uai), "PR\nnan\n");
}

}  // namespace
}  // namespace cavity::io
