#include "cavity/io/dimacs.h"

#include "cavity/base/testing.test.h"
#include "cavity/survey/solve.h"

namespace cavity::io {
namespace {

std::string rewritten_cnf(std::string_view text) {
    std::string result;
    Output out(&result);
    write_cnf(parse_cnf(text), out);
    out.commit();
    return result;
}

std::string rewritten_col(std::string_view text) {
    std::string result;
    Output out(&result);
    write_col(parse_col(text), out);
    out.commit();
    return result;
}

TEST(Dimacs, ReadsFormulasAsTheyCome) {
    for (const char* text : {
             "c two clauses\np cnf 3 2\n1 -2 0\n2 3 0\n",
             "p cnf 3  2 \n 1 -2 0\n2  3 0\n%\n0\n\n",
             "p cnf 3 2\n1\nc between\n-2\n0 2 3\n0",
             "\xEF\xBB\xBFP CNF 3 2\r\n\r\n+1\t-2\t0 c why\r\n2 3 0\r\n",
             "1 -2 0\n2 3 0\n",
         }) {
        EXPECT_EQ(rewritten_cnf(text), "p cnf 3 2\n1 -2 0\n2 3 0\n") << text;
    }
}

TEST(Dimacs, OddClausesGetTheRightAnswer) {
    const auto solve = [](std::string_view text) { return survey::solve_sat(parse_cnf(text)); };
    EXPECT_THAT(solve("p cnf 3 2\n2 2 2 0\n-2 -2 3 0\n").values, testing::ElementsAre(0, 1, 1));
    EXPECT_THAT(solve("p cnf 2 3\n1 -1 2 0\n-2 0\n1 0\n").values, testing::ElementsAre(1, 0));
    EXPECT_EQ(solve("p cnf 1 2\n1 1 0\n-1 -1 0\n").status, survey::Status::impossible);
    EXPECT_EQ(solve("p cnf 2 2\n1 2 0\n0\n").status, survey::Status::impossible);
    EXPECT_EQ(solve("p cnf 0 0\n").status, survey::Status::solved);
}

TEST(Dimacs, RefusesFaultyFormulas) {
    EXPECT_REFUSED(parse_cnf("p cnf 2 1\n1 -3 0\n"),
                   ":2:3: the literal -3 is out of range: the 'p' line declares 2");
    EXPECT_REFUSED(parse_cnf("1 99999999999 0\n"), "out of range");
    EXPECT_REFUSED(parse_cnf("c\np cnf 2 3\n1 0\n2 0\n"),
                   ":2:1: the 'p' line declares 3 clauses, but the file has 2");
    EXPECT_REFUSED(parse_cnf("p cnf 2 1\n1 0\n2 0\n"),
                   ":3:1: the 'p' line declares 1 clauses, but here is another");
    EXPECT_REFUSED(parse_cnf("p cnf 2 2\n1 0\n2 -1"), ":3:1: this clause does not end with 0");
    EXPECT_REFUSED(parse_cnf("p cnf 2 1\n1 x 0\n"), ":2:3: expected a literal, but got 'x'");
    EXPECT_REFUSED(parse_cnf("p wcnf 2 1 9\n9 1 0\n"), "expected 'cnf'");
    EXPECT_REFUSED(parse_cnf("p cnf 99999999999 1\n1 0\n"), "at most");
    EXPECT_REFUSED(parse_cnf("c nothing\n"), "no 'p' line");
}

TEST(Dimacs, ReadsGraphsAsTheyCome) {
    for (const char* text : {
             "c a path\np edge 3 2\ne 1 2\ne 3 2\n",
             "p edge 3 4\ne 1 2\ne 2 1\ne 3 2\ne 2 3\n",
             "p edge 3 2\ne 1 2\ne 2 1\ne 3 2\ne 2 3\n",
             "p col 3 4\nn 1 7\ne 1 2\ne 3 2",
             "E 1 2\r\n\r\n e  3\t2 \r\n",
         }) {
        EXPECT_EQ(rewritten_col(text), "p edge 3 2\ne 1 2\ne 3 2\n") << text;
    }
    EXPECT_EQ(survey::color(parse_col("p edge 5 1\ne 1 2\n"), 2).values.size(), 5);
}

TEST(Dimacs, RefusesFaultyGraphs) {
    EXPECT_REFUSED(parse_col("p edge 3 2\ne 1 2\ne 3 3\n"),
                   ":3:1: vertex 3 is joined to itself, so the graph cannot be");
    EXPECT_REFUSED(parse_col("p edge 3 1\ne 1 4\n"), ":2:5: the vertex 4 is out of range");
    EXPECT_REFUSED(parse_col("e 0 1\n"), "count from 1");
    EXPECT_REFUSED(parse_col("p edge 3 3\ne 1 2\n"), "declares 3 edges, but the file has 1");
    EXPECT_REFUSED(parse_col("p edge 3 1\ne 1\n"), "the line ends");
    EXPECT_REFUSED(parse_col("p edge 3 1\n1 2\n"), "expected an edge such as 'e 1 2'");
    EXPECT_REFUSED(parse_col("p cnf 3 1\n1 2 0\n"), "expected 'edge'");
}

TEST(Dimacs, PublishedFilesGetTheirKnownAnswers) {
    REQUIRE_SHARED_DATA();
    using survey::Status;
    const auto sat = [](const std::string& name) {
        return survey::solve_sat(read_cnf(shared_data("sat/" + name))).status;
    };
    EXPECT_EQ(sat("uf20-01.cnf"), Status::solved);
    EXPECT_EQ(sat("uf250-01.cnf"), Status::solved);
    EXPECT_EQ(sat("uuf50-01.cnf"), Status::impossible);
    for (const auto& [name, edges] : {std::pair{"sat/queen5_5.col", 160}, {"sat/le450_5a.col", 5714}}) {
        const survey::Graph graph = read_col(shared_data(name));
        EXPECT_EQ(graph.edges().size(), edges);
        EXPECT_EQ(survey::color(graph, 5).status, Status::solved);
        EXPECT_EQ(survey::color(graph, 4).status, Status::impossible);
    }
}

}  // namespace
}  // namespace cavity::io
