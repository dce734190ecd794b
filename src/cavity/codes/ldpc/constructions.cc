#include "cavity/codes/ldpc/constructions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/options.h"
#include "cavity/base/philox.h"
#include "cavity/codes/code_name.h"

namespace cavity {

using namespace codes;

namespace {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr size_t kMaxConstructedEdges = 1 << 10;  // Instrumented, a larger search looks like a hang.
#else
constexpr size_t kMaxConstructedEdges = 1 << 22;
#endif
/// However small its budget, the search for each edge looks at the neighbours of its neighbours.
constexpr double kMaxConstructedPaths = 1e10;
/// Edges that all searches together may follow. It keeps a construction near a second, and lets edge growth
/// search the whole graph up to about 12,000 edges.
constexpr size_t kSearchBudget = 300'000'000;

/// Σ share / degree, for shares that add up to exactly 1.
double nodes_per_edge(const EdgeShares& shares, std::string_view name) {
    double total = 0, nodes = 0;
    for (const auto& [degree, share] : shares) {
        if (degree == 0 || !(share >= 0))
            fail("{} needs degrees from 1 and shares from 0, not {}:{}", name, degree, share);
        total += share;
        nodes += share / degree;
    }
    if (!(std::abs(total - 1) < 0.01)) fail("the shares of {} must add up to 1, not {}", name, total);
    return nodes / total;
}

/// Returns the degrees of `count` nodes, descending.
Support draw_degrees(const EdgeShares& shares, size_t count) {
    double all = 0, so_far = 0;
    for (const auto& [degree, share] : shares) all += share / degree;
    Support degrees;
    for (const auto& [degree, share] : shares | std::views::reverse) {
        so_far += share / degree;
        degrees.resize(std::lround(count * so_far / all), degree);
    }
    return degrees;
}

/// Gives each column its edges from a list of sockets, in which each row appears as often as its degree.
class EdgeGrower {
  public:
    EdgeGrower(const LdpcRecipe& recipe, const Support& column_degrees, const Support& row_degrees)
        : random_(recipe.seed, 0),
          peg_(recipe.peg),
          rows_of_(column_degrees.size()),
          columns_of_(row_degrees.size()),
          distances_(row_degrees.size(), kFar) {
        // Edge growth fills the rows evenly, a socket of each at a time.
        for (uint32_t level = row_degrees.front(); level-- > 0;) {
            const size_t first = sockets_.size();
            for (uint32_t row = 0; row < row_degrees.size() && row_degrees[row] > level; ++row) {
                sockets_.push_back(row);
                const size_t from = peg_ ? first : 0;
                std::swap(sockets_.back(), sockets_[from + random_.below(sockets_.size() - from)]);
            }
        }
        budget_ = kSearchBudget / sockets_.size();
        for (uint32_t column = column_degrees.size(); column-- > 0;) {
            for (uint32_t i = 0; i < column_degrees[column]; ++i) grow(column);
        }
    }

    BinaryMatrix finish() {
        // The last edges have little choice. Double edges must go, and cycles of length 4 should.
        size_t tries = kSearchBudget / 16 / budget_ + 1000;
        for (const auto& [column, row] : short_cycle_edges_) trade(column, row, 1, tries);
        BinaryMatrix checks(columns_of_.size());
        for (uint32_t column = 0; column < rows_of_.size(); ++column) {
            for (uint32_t i = 0; i < rows_of_[column].size();) {
                const uint32_t row = rows_of_[column][i++];
                if (std::ranges::count(rows_of_[column], row) == 1) continue;
                tries = 10000;
                if (!trade(column, row, 0, tries)) fail("found no matrix with these degrees; try a larger n");
                i = 0;
            }
        }
        for (Support& rows : rows_of_) {
            std::ranges::sort(rows);
            checks.add_column(rows);
        }
        return checks;
    }

  private:
    static constexpr uint32_t kFar = ~uint32_t{0};

    void link(uint32_t column, uint32_t row) {
        rows_of_[column].push_back(row);
        columns_of_[row].push_back(column);
    }
    void unlink(uint32_t column, uint32_t row) {
        rows_of_[column].erase(std::ranges::find(rows_of_[column], row));
        columns_of_[row].erase(std::ranges::find(columns_of_[row], column));
    }

    /// Finds how many columns lie between `column` and each row, up to `depth` and within the budget. An edge
    /// to a row at distance d closes a cycle of length 2d + 2.
    void search(uint32_t column, uint32_t depth) {
        for (const uint32_t row : reached_) distances_[row] = kFar;
        reached_ = rows_of_[column];
        for (const uint32_t row : reached_) distances_[row] = 0;
        size_t work = 0;
        for (size_t next = 0; next < reached_.size(); ++next) {
            const uint32_t distance = distances_[reached_[next]];
            if (distance == depth || work > budget_ || reached_.size() == distances_.size()) return;
            for (const uint32_t other : columns_of_[reached_[next]]) {
                work += rows_of_[other].size();
                for (const uint32_t row : rows_of_[other]) {
                    if (distances_[row] != kFar) continue;
                    distances_[row] = distance + 1;
                    reached_.push_back(row);
                }
            }
        }
    }

    void grow(uint32_t column) {
        search(column, peg_ ? kFar : 1);
        size_t best = sockets_.size() - 1;
        const size_t stop = best - std::min(best, budget_);
        for (size_t i = best; i-- > stop && distances_[sockets_[best]] != kFar;) {
            if (distances_[sockets_[i]] > distances_[sockets_[best]]) best = i;
        }
        const uint32_t row = sockets_[best];
        sockets_.erase(sockets_.begin() + best);
        if (distances_[row] <= 1) short_cycle_edges_.emplace_back(column, row);
        link(column, row);
    }

    bool is_beyond(uint32_t column, uint32_t row, uint32_t distance) {
        search(column, distance);
        return distances_[row] == kFar;
    }

    /// Swaps the edge's row with that of a random edge, such that both new edges reach rows beyond
    /// `distance`. Returns false if `tries` runs out.
    bool trade(uint32_t column, uint32_t row, uint32_t distance, size_t& tries) {
        if (std::ranges::count(rows_of_[column], row) == 0) return true;
        for (; tries > 0; --tries) {
            const uint32_t other = random_.below(rows_of_.size());
            const uint32_t other_row = rows_of_[other][random_.below(rows_of_[other].size())];
            if (other == column || other_row == row) continue;
            unlink(column, row);
            unlink(other, other_row);
            const bool fits = is_beyond(column, other_row, distance);
            link(column, other_row);
            if (fits && is_beyond(other, row, distance)) {
                link(other, row);
                return true;
            }
            unlink(column, other_row);
            link(column, row);
            link(other, other_row);
        }
        return false;
    }

    RandomStream random_;
    bool peg_;
    std::vector<Support> rows_of_, columns_of_;
    Support sockets_;  ///< Taken from the back.
    size_t budget_;    ///< For one search.
    Support distances_, reached_;
    std::vector<std::pair<uint32_t, uint32_t>> short_cycle_edges_;
};

}  // namespace

EdgeShares parse_edge_shares(std::string_view key, const std::string& text) {
    EdgeShares shares;
    for (const auto part : std::views::split(text, '+')) {
        const std::string term(part.begin(), part.end());
        const size_t colon = term.find(':');
        const uint32_t degree =
            parse_count(fmt::format("a degree of {}", key), term.substr(0, colon), kMaxConstructedEdges);
        shares[degree] += colon == std::string::npos
                              ? 1
                              : parse_real(fmt::format("a share of {}", key), term.substr(colon + 1));
    }
    return shares;
}

BinaryMatrix construct_checks(const LdpcRecipe& recipe) {
    const double mean_edges = recipe.n / nodes_per_edge(recipe.lambda, "lambda");
    const size_t m = std::lround(mean_edges * nodes_per_edge(recipe.rho, "rho"));
    if (mean_edges > kMaxConstructedEdges) {
        fail<LimitError>("a constructed code may have {} edges, but this one needs {:.0f}",
                         kMaxConstructedEdges, mean_edges);
    }
    if (m == 0 || m >= recipe.n)
        fail("these degrees give {} checks on {} bits, but a code needs from 1 to n - 1", m, recipe.n);
    const Support columns = draw_degrees(recipe.lambda, recipe.n);
    Support rows = draw_degrees(recipe.rho, m);

    // Rounding leaves the two sides a few edges apart, which the rows make up.
    int64_t lacking = std::reduce(columns.begin(), columns.end(), int64_t{0}) -
                      std::reduce(rows.begin(), rows.end(), int64_t{0});
    for (size_t i = 0; lacking > 0; ++i, --lacking) ++rows[m - 1 - i % m];
    for (size_t i = 0; lacking < 0; ++i) {
        if (rows[i % m] == 0) continue;
        --rows[i % m];
        ++lacking;
    }
    std::ranges::sort(rows, std::greater());
    if (columns.front() > m || rows.front() > recipe.n) {
        fail("a {} x {} matrix has no room for degrees {} and {}; try a larger n", m, recipe.n,
             columns.front(), rows.front());
    }
    const auto squares = [](const Support& degrees) {
        return std::inner_product(degrees.begin(), degrees.end(), degrees.begin(), 0.0, std::plus(),
                                  std::multiplies<double>());
    };
    if (const double paths = squares(columns) * squares(rows) / mean_edges; paths > kMaxConstructedPaths) {
        fail<LimitError>(
            "this code is too dense to construct: its edges times their two degrees come to "
            "{:.3g}, and the limit is {:.3g}",
            paths, kMaxConstructedPaths);
    }
    return EdgeGrower(recipe, columns, rows).finish();
}

std::shared_ptr<Code> codes::constructed_code(CodeName& name) {
    std::vector<std::string> degrees = name.take_plain();
    for (const char* key : {"lambda", "rho"}) {
        if (auto text = name.take(key)) degrees.push_back(*std::move(text));
    }
    LdpcRecipe recipe{.n = name.take_count("n").value_or(0), .peg = name.family() == "peg"};
    if (const auto seed = name.take("seed")) parse_option("seed", *seed, recipe.seed);
    name.finish();
    if (degrees.size() != 2 || recipe.n == 0) {
        fail("{0} codes need degrees and n, as in {0}:3,6,n=1008 or {0}:lambda=2:0.4+4:0.6,rho=6,n=1008",
             name.family());
    }
    recipe.lambda = parse_edge_shares("lambda", degrees[0]);
    recipe.rho = parse_edge_shares("rho", degrees[1]);
    return std::make_shared<LdpcCode>(LdpcDefinition{construct_checks(recipe)});
}

BinaryMatrix expand_circulants(size_t rows, size_t columns, size_t size,
                               std::span<const Circulant> circulants) {
    const double entries = static_cast<double>(circulants.size()) * size;
    const double side = static_cast<double>(std::max(rows, columns)) * size;
    if (side > kMaxVariables || entries > kMaxEdges) {
        fail<LimitError>("{} x {} blocks of size {} exceed the limits of {} columns or rows and {} entries",
                         rows, columns, size, kMaxVariables, kMaxEdges);
    }
    require_memory(16 * (entries + side), "the matrix");
    Support entry_rows, entry_columns;
    for (const Circulant& circulant : circulants) {
        for (size_t i = 0; i < size; ++i) {
            entry_rows.push_back(circulant.row * size + i);
            entry_columns.push_back(circulant.column * size + (i + circulant.shift) % size);
        }
    }
    return BinaryMatrix::from_entries(rows * size, columns * size, entry_rows, entry_columns);
}

}  // namespace cavity
