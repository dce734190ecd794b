#include "cavity/codes/ldpc/standards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/ldpc/circulants.h"
#include "cavity/codes/ldpc/standard_tables.h"

namespace cavity {

using namespace codes;

namespace {

constexpr uint32_t kMaxNrBitsSent = 1 << 24;

std::vector<Support> read_table_rows(std::string_view text) {
    std::vector<Support> rows(1);
    uint32_t number = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == ';') rows.emplace_back();
        if (text[i] < '0' || text[i] > '9') continue;
        number = 10 * number + (text[i] - '0');
        if (text[i + 1] < '0' || text[i + 1] > '9') rows.back().push_back(std::exchange(number, 0));
    }
    rows.pop_back();
    return rows;
}

/// Expands a table in which each block is a column and then `sets` shifts, using shift number `set`.
BinaryMatrix lift_table(std::string_view text, size_t columns, uint32_t size, size_t sets = 1,
                        size_t set = 0) {
    const std::vector<Support> rows = read_table_rows(text);
    std::vector<Circulant> circulants;
    for (uint32_t row = 0; row < rows.size(); ++row) {
        for (size_t i = 0; i < rows[row].size(); i += 1 + sets) {
            circulants.push_back({row, rows[row][i], rows[row][i + 1 + set] % size});
        }
    }
    return expand_circulants(rows.size(), columns, size, circulants);
}

const StandardTable& find_table(std::string_view family, std::span<const StandardTable> tables, uint32_t n,
                                std::string_view rate) {
    Support lengths;
    std::vector<const char*> rates;
    for (const StandardTable& table : tables) {
        if (table.n == n && table.rate == rate) return table;
        if (table.n == n) rates.push_back(table.rate);
        if (lengths.empty() || lengths.back() != table.n) lengths.push_back(table.n);
    }
    if (rates.empty()) {
        fail("{} codes need an n of {}{}", family, fmt::join(lengths, ", "),
             n == 0 ? "" : fmt::format(", not {}", n));
    }
    fail("{} codes with n={} need a rate of {}{}{}", family, n, fmt::join(rates, ", "),
         rate.empty() ? "" : ", not ", rate);
}

std::shared_ptr<Code> tabled_code(CodeName& name, LdpcDefinition (*define)(uint32_t, std::string_view)) {
    const uint32_t n = name.take_count("n").value_or(0);
    const std::string rate = name.take("rate").value_or("");
    name.finish();
    return std::make_shared<LdpcCode>(define(n, rate));
}

/// Table 5.3.2-1: set i holds the sizes a 2^j up to 384, for the i-th of these a.
constexpr std::array<uint32_t, 8> kNrSetBases = {2, 3, 5, 7, 9, 11, 13, 15};

/// The set of a lifting size, or 8 if it is none.
size_t nr_set_of(uint32_t z) {
    if (z < 2 || z > 384) return kNrSetBases.size();
    const uint32_t odd = z >> std::countr_zero(z);
    return std::ranges::find(kNrSetBases, std::max(odd, 2U)) - kNrSetBases.begin();
}

struct NrGraph {
    uint32_t message_blocks, blocks;
    std::array<uint32_t, 4> version_starts;  ///< Table 5.4.2.1-2, in blocks of a whole buffer.
};
constexpr std::array<NrGraph, 2> kNrGraphs = {{{22, 68, {0, 17, 33, 56}}, {10, 52, {0, 13, 25, 43}}}};

/// 7.2.1: the length of the CRC on a payload that fits base graph 2.
constexpr uint32_t kNrCrcBits = 16;

/// 7.2.2 goes by the size without the CRC. Its target rate counts the CRC, so k / n stands for that.
bool takes_second_graph(uint64_t k, uint64_t n, uint32_t crc_bits) {
    return k <= 292 + crc_bits || (k <= 3824 + crc_bits && 100 * k <= 67 * n) || (k <= 3840 && 4 * k <= n);
}

uint32_t choose_nr_graph(const NrOptions& options) {
    const uint32_t k = options.k;
    const uint32_t bg = options.bg.value_or(takes_second_graph(k, options.n, kNrCrcBits) ? 2 : 1);
    if (bg != 1 && bg != 2) fail("bg must be 1 or 2, not {}", bg);
    const uint32_t most = 384 * kNrGraphs[bg - 1].message_blocks;
    if (k == 0 || k > most)
        fail("a 5G code block on base graph {} has a k from 1 to {}, not {}", bg, most, k);
    return bg;
}

uint32_t choose_nr_lifting(const NrOptions& options, uint32_t bg) {
    const uint32_t k = options.k;
    Support sizes;
    for (uint32_t z = 2; z <= 384; ++z) {
        if (nr_set_of(z) < kNrSetBases.size() && z * kNrGraphs[bg - 1].message_blocks >= k)
            sizes.push_back(z);
    }
    if (options.z && !std::ranges::binary_search(sizes, *options.z)) {
        fail("the lifting sizes that hold k={} on base graph {} are {}, not {}", k, bg,
             fmt::join(sizes, ", "), *options.z);
    }
    const uint32_t blocks = bg == 1 ? 22 : k > 640 ? 10 : k > 560 ? 9 : k > 192 ? 8 : 6;
    return options.z.value_or(*std::ranges::lower_bound(sizes, (k + blocks - 1) / blocks));
}

/// 5.4.2: reads a circular buffer, which starts after two blocks and skips the filler, and interleaves.
Support match_nr_rate(const NrOptions& options, const NrGraph& graph, uint32_t z) {
    const uint32_t n = options.n, qm = options.qm;
    if (qm != 1 && (qm % 2 != 0 || qm == 0 || qm > 10)) fail("qm must be 1, 2, 4, 6, 8 or 10, not {}", qm);
    if (n % qm != 0) fail("n={} is not a whole number of symbols of qm={} bits", n, qm);
    if (n == 0 || options.rv.empty() || uint64_t{n} * options.rv.size() > kMaxNrBitsSent) {
        fail("a 5G frame sends from 1 to {} bits, not {}", kMaxNrBitsSent, uint64_t{n} * options.rv.size());
    }
    const uint32_t whole = (graph.blocks - 2) * z, filler_end = graph.message_blocks * z;
    const uint32_t ncb = options.ncb.value_or(whole);
    if (ncb < filler_end || ncb > whole)
        fail("ncb must be from {} to {} for this code, not {}", filler_end, whole, ncb);

    Support sent, selected;
    for (const uint32_t rv : options.rv) {
        if (rv > 3) fail("rv must be 0, 1, 2 or 3, not {}", rv);
        selected.clear();
        for (uint32_t i = graph.version_starts[rv] * ncb / whole * z; selected.size() < n;
             i = (i + 1) % ncb) {
            const uint32_t column = 2 * z + i;
            if (column < options.k || column >= filler_end) selected.push_back(column);
        }
        for (uint32_t i = 0; i < n; ++i) sent.push_back(selected[i % qm * (n / qm) + i / qm]);
    }
    return sent;
}

}  // namespace

LdpcDefinition nr_definition(const NrOptions& options) {
    const uint32_t bg = choose_nr_graph(options);
    const uint32_t z = choose_nr_lifting(options, bg);
    const NrGraph& graph = kNrGraphs[bg - 1];
    LdpcDefinition code{.sent = match_nr_rate(options, graph, z)};
    code.checks = lift_table(kNrBaseGraphs[bg - 1], graph.blocks, z, kNrSetBases.size(), nr_set_of(z));
    for (uint32_t column = options.k; column < graph.message_blocks * z; ++column)
        code.known.push_back(column);
    code.information = other_columns(options.k, {});
    return code;
}

bool codes::has_left_first_graph(const NrOptions& options) {
    return !options.bg && takes_second_graph(options.k, options.n, kNrCrcBits) !=
                              takes_second_graph(options.k, options.n, 0);
}

LdpcDefinition wifi_definition(uint32_t n, std::string_view rate) {
    const StandardTable& table = find_table("wifi", kWifiTables, n, rate);
    return {.checks = lift_table(table.rows, 24, n / 24), .information = other_columns(table.k, {})};
}

LdpcDefinition dvbs2_definition(uint32_t n, std::string_view rate) {
    const StandardTable& table = find_table("dvbs2", kDvbs2Tables, n, rate);
    const uint32_t m = n - table.k;
    BinaryMatrix checks(m);
    for (Support& column : read_table_rows(table.rows)) {
        for (uint32_t j = 0; j < 360; ++j) {
            std::ranges::sort(column);
            checks.add_column(column);
            for (uint32_t& row : column) row = (row + m / 360) % m;
        }
    }
    for (uint32_t i = 0; i < m; ++i) {
        const std::array<uint32_t, 2> accumulator = {i, i + 1};
        checks.add_column(std::span(accumulator).first(i + 1 < m ? 2 : 1));
    }
    return {.checks = std::move(checks), .information = other_columns(table.k, {})};
}

NrOptions codes::take_nr_options(CodeName& name) {
    const auto k = name.take_count("k"), n = name.take_count("n");
    NrOptions options{
        .k = k.value_or(0), .n = n.value_or(0), .bg = name.take_count("bg"), .z = name.take_count("z")};
    if (const auto versions = name.take("rv")) {
        options.rv.clear();
        for (const auto part : std::views::split(*versions, '+')) {
            parse_option("rv", std::string(part.begin(), part.end()), options.rv.emplace_back());
        }
    }
    options.qm = name.take_count("qm").value_or(1);
    options.ncb = name.take_count("ncb");
    name.finish();
    if (!k || !n) fail("nr codes need k and n, as in nr:k=8448,n=25344");
    return options;
}

std::shared_ptr<Code> codes::nr_code(CodeName& name) {
    return std::make_shared<LdpcCode>(nr_definition(take_nr_options(name)));
}

std::shared_ptr<Code> codes::wifi_code(CodeName& name) {
    return tabled_code(name, wifi_definition);
}

std::shared_ptr<Code> codes::dvbs2_code(CodeName& name) {
    return tabled_code(name, dvbs2_definition);
}

}  // namespace cavity
