#include "cavity/survey/randomness.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace cavity::survey {

namespace {

/// Every so many variables are looked at, which makes a few hundred.
size_t sampling_stride(size_t count) {
    return std::max<size_t>(std::bit_floor(count / 256), 1);
}

/// So many exceptions among so many variables or clauses do not make a problem structured.
size_t exceptions_among(size_t count) {
    return 1 + count / 1000;
}

/// The degrees of the variables, of which a few may be *hubs*, far above the rest.
class Degrees {
  public:
    explicit Degrees(std::vector<uint32_t> degrees)
        : degrees_(std::move(degrees)),
          most_(30 + 10 * std::reduce(degrees_.begin(), degrees_.end(), 0.0) /
                         std::max<size_t>(degrees_.size(), 1)) {}

    bool is_hub(uint32_t variable) const { return degrees_[variable] > most_; }

    /// Poisson degrees have a variance equal to their mean.
    bool are_even() const {
        double count = 0, sum = 0, squares = 0;
        for (const double degree : degrees_) {
            if (degree > most_) continue;
            ++count;
            sum += degree;
            squares += degree * degree;
        }
        return degrees_.size() - count <= exceptions_among(degrees_.size()) &&
               squares - sum * sum / std::max(count, 1.0) <= 3 * sum;
    }

  private:
    std::vector<uint32_t> degrees_;
    double most_;
};

Degrees degrees_of(const Formula& formula) {
    std::vector<uint32_t> counts(formula.variable_count, 0);
    for (const Literal literal : formula.clauses.items) ++counts[variable_of(literal)];
    return Degrees(std::move(counts));
}

/// Each list has the variables near one variable, once for each path. A repeat closes a short loop.
bool has_few_loops(std::vector<std::vector<uint32_t>>& surroundings, size_t variable_count) {
    double repeats = 0, expected = 0;
    for (std::vector<uint32_t>& near : surroundings) {
        std::ranges::sort(near);
        repeats += std::ranges::unique(near).size();
        expected += 0.5 * near.size() * near.size() / variable_count;
    }
    return repeats <= 2 * expected + 0.1 * surroundings.size() && expected <= 30.0 * surroundings.size();
}

}  // namespace

std::vector<uint32_t> find_hubs(const Formula& formula) {
    const Degrees degrees = degrees_of(formula);
    std::vector<uint32_t> hubs;
    for (uint32_t v = 0; v < formula.variable_count; ++v) {
        if (degrees.is_hub(v)) hubs.push_back(v);
    }
    return hubs;
}

bool looks_random(const Formula& formula) {
    constexpr size_t kLongestClause = 32;
    const Degrees degrees = degrees_of(formula);
    if (!degrees.are_even()) return false;

    const size_t stride = sampling_stride(formula.variable_count);
    std::vector<std::vector<uint32_t>> surroundings(formula.variable_count / stride + 1);
    std::vector<uint32_t> members;
    size_t short_clauses = 0, long_clauses = 0;
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        members.clear();
        for (const Literal literal : formula.clauses[c]) {
            if (!degrees.is_hub(variable_of(literal))) members.push_back(variable_of(literal));
        }
        short_clauses += members.size() <= 2;
        long_clauses += members.size() > kLongestClause;
        if (members.size() > kLongestClause) continue;
        for (const uint32_t v : members) {
            if ((v & (stride - 1)) == 0)
                std::ranges::remove_copy(members, std::back_inserter(surroundings[v / stride]), v);
        }
    }
    return 2 * short_clauses < formula.clauses.size() &&
           long_clauses <= exceptions_among(formula.clauses.size()) &&
           has_few_loops(surroundings, formula.variable_count);
}

// No hub is overlooked here: it takes a colour from all its neighbours, which makes another problem.
bool looks_random(const Graph& graph) {
    constexpr size_t kHighestDegree = 100;
    std::vector<uint32_t> degrees(graph.vertex_count());
    for (size_t v = 0; v < degrees.size(); ++v) degrees[v] = graph.degree(v);
    if (degrees.empty() || std::ranges::max(degrees) > kHighestDegree || !Degrees(degrees).are_even())
        return false;
    std::vector<std::vector<uint32_t>> surroundings;
    for (uint32_t v = 0; v < graph.vertex_count(); v += sampling_stride(graph.vertex_count())) {
        std::vector<uint32_t>& near = surroundings.emplace_back();
        for (const uint32_t u : graph.neighbours(v)) {
            for (const uint32_t w : graph.neighbours(u)) near.push_back(w == v ? u : w);
        }
    }
    return has_few_loops(surroundings, graph.vertex_count());
}

}  // namespace cavity::survey
