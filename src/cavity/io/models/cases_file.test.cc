#include "cavity/io/models/cases_file.h"

#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

using testing::ElementsAre;

class CasesFile : public testing::Test {
  protected:
    CasesFile() {
        model_.add_variable("Smoker", {"yes", "no"});
        model_.add_variable("Age", {"<5", "5, or more", "None"});
        model_.add_variable("Dose", {"0.5", "1", "2"});
    }

    /// All the rows, read two at a time.
    CasesReader::Block read(std::string_view text, const std::vector<std::string>& carry = {}) {
        CasesReader reader(folder_.write("rows.csv", text), model_, carry);
        CasesReader::Block all;
        for (CasesReader::Block block; reader.read(2, block); all.rows += block.rows) {
            EXPECT_EQ(block.first_row, all.rows);
            all.states.insert(all.states.end(), block.states.begin(), block.states.end());
            all.carried.insert(all.carried.end(), block.carried.begin(), block.carried.end());
        }
        return all;
    }

    FactorGraph model_;
    ScratchFolder folder_;
};

TEST_F(CasesFile, ReadsWhatSpreadsheetsSave) {
    for (const std::string_view text : {
             "id,Smoker,Age\na,yes,\"5, or more\"\nb,,None\nc,no,\n",
             "\xEF\xBB\xBFID;smoker;AGE\r\na;YES;5, or more\r\nb;;none\r\nc;No;",
             "id\tSmoker\tAge\t\ra\tyes\t5, or more\t\rb\tNA\tNone\t\rc\tno\t\t\r",
             "sep=;\nMy cases, March\n;;\n\n\"id\" ; \"Smoker\" ; Age\n\na ; \" yes\" ; 5, or "
             "more\n;;\nb;?;'None\nc;no;#N/A\n\n;;\n",
         }) {
        SCOPED_TRACE(text);
        const auto block = read(text);
        EXPECT_THAT(block.states, ElementsAre(0, 1, -1, 2, 1, -1));
        EXPECT_THAT(block.carried, ElementsAre("a", "b", "c"));
    }
}

TEST_F(CasesFile, CarriesTextAsItIs) {
    EXPECT_THAT(read("note,Age\n\"two\r\n\"\"lines\"\"\",<5\n007,\ncaf\xE9,\n").carried,
                ElementsAre("two\n\"lines\"", "007", "café"));
}

TEST_F(CasesFile, MatchesNumbersByValue) {
    EXPECT_THAT(read("Dose;Age\n1.0;\n0,5;\n+2;\n5e-1;\n").states, ElementsAre(1, -1, 0, -1, 2, -1, 0, -1));
    EXPECT_REFUSED(read("Dose;Age\n1,000;\n"), "unknown state");
}

TEST_F(CasesFile, KeepsCasesWithNothingObserved) {
    EXPECT_THAT(read("Smoker,Age\n,\n\nno,\n,\n").states, ElementsAre(-1, -1, 1, -1, -1, -1));
    EXPECT_THAT(read("Smoker\nyes\n\n\nno\n\"\"\n\n").states, ElementsAre(0, -1, -1, 1, -1));
    EXPECT_EQ(read("Smoker\n").rows, 0);
}

TEST_F(CasesFile, NamesTheCauseAndItsPlace) {
    EXPECT_REFUSED(read("Smoker,Age\nyes,\n\nmaybe,\n"),
                   "rows.csv:4: row 2, column 'Smoker': unknown state 'maybe'; the states are yes, no");
    EXPECT_REFUSED(read("Smoker,Age\nyes,5, or more\n"), ":2: row 1 has 3 cells, but the header has 2");
    EXPECT_REFUSED(read("Smoker,Age\nyes\n"), "has 1 cells");
    EXPECT_REFUSED(read("Smoker,smoker\n"), "two columns");
    EXPECT_REFUSED(read("Smoker,Age\nyes,\"<5\nno,\n"), ":2: the quote that opens cell 2 is never closed");
    EXPECT_REFUSED(read("yes,<5\n"), "the variables are Smoker, Age, Dose");
    EXPECT_REFUSED(read("\n"), "no header");
    EXPECT_REFUSED(read({"\xFF\xFE"
                         "A\0g\0e\0",
                         8}),
                   "UTF-16");
}

TEST_F(CasesFile, DoesNotLoseEvidenceUnderAnotherName) {
    EXPECT_REFUSED(read("Smokre,Age\n"), "its name is like 'Smoker'");
    EXPECT_REFUSED(read("Tobacco,Age\n,\nyes,\n"), "its value 'yes' is a state of 'Smoker'");
    EXPECT_THAT(read("Tobacco,Age,Dose\nyes,,1\n", {"tobacco", "Dose"}).carried, ElementsAre("yes", "1"));
    EXPECT_REFUSED(read("Age\n", {"Tobacco"}), "no column 'Tobacco'");
}

TEST_F(CasesFile, TakesIndicesWhereThereAreNoNames) {
    model_ = {};
    model_.add_variables(3, 2);
    EXPECT_THAT(read("Title\n2,0\n1,-1\n0.0,1\n").states, ElementsAre(1, -1, 0, 1));
    EXPECT_REFUSED(read("x,y\n0,1\n1,1\n"), "must name a variable");
    EXPECT_REFUSED(read("0,3\n"), "no variable 3");
}

}  // namespace
}  // namespace cavity::io
