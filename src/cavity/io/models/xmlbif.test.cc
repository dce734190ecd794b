#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

FactorGraph xmlbif_with(const std::string& table) {
    return parse_model(
        "\xEF\xBB\xBF"
        R"(<?xml version="1.0"?><!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]><BIF><NETWORK>
<VARIABLE><NAME> a </NAME><OUTCOME>&lt;5</OUTCOME><OUTCOME><![CDATA[>5]]></OUTCOME></VARIABLE>
<variable><name>b</name><outcome>x</outcome><outcome>y</outcome></variable>
<DEFINITION><FOR>a</FOR><TABLE>.5 .5</TABLE></DEFINITION><DEFINITION><FOR>b</FOR><TABLE>1 0</TABLE></DEFINITION>
<DEFINITION><FOR>c</FOR><GIVEN>b</GIVEN><GIVEN>a</GIVEN>
)" + table +
        R"(</DEFINITION>
<VARIABLE TYPE="nature"><NAME>c</NAME><OUTCOME>0</OUTCOME><OUTCOME>1</OUTCOME></VARIABLE></NETWORK></BIF>)");
}

TEST(Xmlbif, TheChildRunsFastestAndTheFirstGivenSlowest) {
    const FactorGraph model = xmlbif_with("<TABLE>.1 .9\r\n.2 .8 <!-- b = y --> .3 .7 .4 .6</TABLE>");
    EXPECT_THAT(state_names_of(model, model.variable("a")), testing::ElementsAre("<5", ">5"));
    EXPECT_THAT(model.scope(2), testing::ElementsAre(1, 0, 2));
    EXPECT_THAT(linear_table(model, 2), entries_near({.1, .9, .2, .8, .3, .7, .4, .6}));
}

TEST(Xmlbif, NamesTheLineOfAFault) {
    EXPECT_REFUSED(xmlbif_with("<TABLE>1 0 1 0\n1 x</TABLE>"), ":7:3: expected a table entry, but got 'x'");
    EXPECT_REFUSED(xmlbif_with("<TABLE>1 0 1 0\n1 1 1 0</TABLE>"), ":7:1: P(c | b = y, a = <5) sums to 2");
    EXPECT_REFUSED(xmlbif_with("<TABLE>1 0</TABLE>"), ":6:2: the table of 'c' needs 8 numbers, but has 2");
    EXPECT_REFUSED(xmlbif_with(""), ":5:2: expected one <TABLE>");
    EXPECT_REFUSED(xmlbif_with("<TABLE>"), ":6:10: this is not well-formed XML");
    EXPECT_REFUSED(parse_model("<smile/>"), "expected one <BIF>");
    EXPECT_REFUSED(
        parse_model("<BIF><NETWORK><VARIABLE TYPE='decision'><NAME>d</NAME></VARIABLE></NETWORK></BIF>"),
        "'d' is a decision node");
}

}  // namespace
}  // namespace cavity::io
