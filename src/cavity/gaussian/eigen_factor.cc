// The one source of this folder that includes Eigen.

#include <Eigen/Cholesky>
#include <Eigen/OrderingMethods>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <future>
#include <numeric>

#include "cavity/gaussian/elimination.h"

namespace cavity::gaussian {

/// A double that reports progress when it is compared.
///
/// Eigen's sparse factorisation has no callback, but it takes any scalar type, and the one comparison that it
/// makes is of each pivot with zero. The report can throw, which is how Ctrl-C stops it.
struct WatchedReal {
    struct Watch {
        ProgressReporter* reporter;
        size_t rows, done;
    };
    static inline thread_local Watch watch;

    WatchedReal() = default;
    WatchedReal(double number) : value(number) {}

    friend WatchedReal operator+(WatchedReal a, WatchedReal b) { return a.value + b.value; }
    friend WatchedReal operator*(WatchedReal a, WatchedReal b) { return a.value * b.value; }
    friend WatchedReal operator/(WatchedReal a, WatchedReal b) { return a.value / b.value; }
    friend WatchedReal sqrt(WatchedReal a) { return std::sqrt(a.value); }
    void operator+=(WatchedReal other) { value += other.value; }
    void operator-=(WatchedReal other) { value -= other.value; }
    bool operator<=(WatchedReal other) const { return value <= other.value; }
    bool operator==(WatchedReal other) const {
        if (++watch.done % 8 == 0) {
            const Watch own = watch;  // The callback may factorise something else.
            own.reporter->report({"pivots", static_cast<double>(own.done), static_cast<double>(own.rows)});
            watch = own;
        }
        return value == other.value;
    }

    double value;
};

}  // namespace cavity::gaussian

template <>
struct Eigen::NumTraits<cavity::gaussian::WatchedReal> : Eigen::NumTraits<double> {
    using Real = cavity::gaussian::WatchedReal;
    using NonInteger = Real;
    using Literal = Real;
    using Nested = Real;
};

namespace cavity::gaussian {

namespace {

using WatchedMatrix = Eigen::SparseMatrix<WatchedReal>;

class OrderedLdlt : public Eigen::SimplicialLDLT<WatchedMatrix, Eigen::Upper, Eigen::NaturalOrdering<int>> {
  public:
    /// `compute` would copy the matrix twice to apply the natural order.
    explicit OrderedLdlt(const WatchedMatrix& upper) {
        analyzePattern_preordered(upper, true);
        factorize(upper);
    }

    const WatchedMatrix& columns() const { return m_matrix; }
    double pivot(size_t k) const { return m_diag[k].value; }
};

WatchedMatrix ordered_upper_triangle(const SymmetricMatrix& a, std::span<const uint32_t> order) {
    const Buffer<uint32_t> places = invert_order(order);
    WatchedMatrix upper(a.size(), a.size());
    upper.resizeNonZeros(a.size() + a.edge_count());
    int* ends = upper.outerIndexPtr();
    std::fill_n(ends, a.size(), 1);
    a.for_each_edge([&](size_t, size_t i, size_t j) { ++ends[std::max(places[i], places[j])]; });
    std::partial_sum(ends, ends + a.size() + 1, ends);
    const auto put = [&](uint32_t i, uint32_t j, double value) {
        const int place = --ends[std::max(i, j)];
        upper.innerIndexPtr()[place] = std::min(i, j);
        upper.valuePtr()[place] = value;
    };
    for (uint32_t k = 0; k < a.size(); ++k) put(k, k, a.diagonal()[order[k]]);
    a.for_each_edge([&](size_t e, size_t i, size_t j) { put(places[i], places[j], a.lower().values[e]); });
    return upper;
}

Factor factorise_sparse(const SymmetricMatrix& a, const Buffer<uint32_t>& order, ProgressReporter& reporter) {
    WatchedReal::watch = {&reporter, a.size(), 0};
    const auto ldlt = std::make_shared<const OrderedLdlt>(ordered_upper_triangle(a, order));
    Buffer<double> pivots(a.size(), 0.0);
    // Eigen stops at a pivot of zero.
    for (size_t k = 0; k < a.size() && (k == 0 || pivots[k - 1] != 0); ++k) pivots[k] = ldlt->pivot(k);
    const WatchedMatrix& l = ldlt->columns();
    return {a,
            order,
            {l.outerIndexPtr(), l.innerIndexPtr(), reinterpret_cast<const double*>(l.valuePtr()), ldlt},
            std::move(pivots)};
}

/// Hands Eigen's dense routines a panel at a time, so that progress is reported. Returns false on a pivot
/// that is not positive.
bool factorise_in_place(Eigen::MatrixXd& matrix, ProgressReporter& reporter) {
    constexpr Eigen::Index kPanel = 96;
    for (Eigen::Index size = matrix.rows(), k = 0; k < size; k += kPanel) {
        reporter.report({"pivots", static_cast<double>(k), static_cast<double>(size)});
        const Eigen::Index width = std::min(kPanel, size - k), rest = size - k - width;
        Eigen::Ref<Eigen::MatrixXd> corner = matrix.block(k, k, width, width);
        const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> llt(corner);
        if (llt.info() != Eigen::Success) return false;
        if (rest == 0) break;
        auto panel = matrix.block(k + width, k, rest, width);
        llt.matrixU().solveInPlace<Eigen::OnTheRight>(panel);
        matrix.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>().rankUpdate(panel, -1);
    }
    return true;
}

Factor factorise_dense(const SymmetricMatrix& a, ProgressReporter& reporter) {
    const size_t size = a.size();
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(size, size);
    for (size_t i = 0; i < size; ++i) matrix(i, i) = a.diagonal()[i];
    a.for_each_edge([&](size_t e, size_t i, size_t j) { matrix(i, j) = a.lower().values[e]; });
    if (!factorise_in_place(matrix, reporter)) {
        throw NotPositiveDefinite(
            "the matrix is not positive definite: elimination finds a pivot that is zero or negative", {});
    }
    Buffer<uint32_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    Buffer<double> pivots(size);
    OwnedColumns columns{{0}, Buffer<int32_t>(size * (size - 1) / 2), Buffer<double>(size * (size - 1) / 2)};
    for (size_t j = 0, place = 0; j < size; ++j) {
        const double root = matrix(j, j);
        pivots[j] = root * root;
        for (size_t i = j + 1; i < size; ++i, ++place) {
            columns.rows[place] = i;
            columns.values[place] = matrix(i, j) / root;
        }
        columns.starts.push_back(place);
    }
    return {a, std::move(order), std::move(columns).share(), std::move(pivots)};
}

}  // namespace

Buffer<uint32_t> order_by_degree(const SymmetricMatrix& a, const RowsByColumn& by_column,
                                 ProgressReporter& reporter) {
    if (a.size() == 0) return {};
    // The ordering works in place, and needs this much more room.
    const size_t entries = a.size() + 2 * a.edge_count();
    const auto shared = std::make_shared<Eigen::SparseMatrix<int8_t>>(a.size(), a.size());
    Eigen::SparseMatrix<int8_t>& pattern = *shared;
    pattern.reserve(entries + entries / 5 + 2 * a.size());
    pattern.resizeNonZeros(entries);
    int* next = pattern.innerIndexPtr();
    for (uint32_t i = 0; i < a.size(); ++i) {
        const uint32_t* before = a.lower().columns.data();
        next = std::copy(before + a.lower().starts[i], before + a.lower().starts[i + 1], next);
        *next++ = i;
        next = std::ranges::copy(by_column[i], next).out;
        pattern.outerIndexPtr()[i + 1] = next - pattern.innerIndexPtr();
    }
    const auto find_order = [shared, size = a.size()] {
        // This is what AMDOrdering calls, after it has made a symmetric copy.
        Eigen::PermutationMatrix<Eigen::Dynamic> permutation;
        Eigen::internal::minimum_degree_ordering(*shared, permutation);
        return Buffer<uint32_t>(permutation.indices().data(), permutation.indices().data() + size);
    };
    if (entries < 200'000) return find_order();
    // It cannot be interrupted, so a long one gets a thread, which a cancelled call leaves to finish by
    // itself.
    std::packaged_task<Buffer<uint32_t>()> task(find_order);
    std::future<Buffer<uint32_t>> order = task.get_future();
    std::thread(std::move(task)).detach();
    while (order.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        reporter.report({"orderings", 0, 1});
    return order.get();
}

Factor factorise(const SymmetricMatrix& a, const Elimination& elimination, ProgressReporter& reporter) {
    return elimination.is_dense ? factorise_dense(a, reporter)
                                : factorise_sparse(a, elimination.order, reporter);
}

}  // namespace cavity::gaussian
