#include "cavity/glm/normal_factor.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

class NormalFactor::Parts {
  public:
    explicit Parts(const Matrix& matrix) : matrix_(matrix), m_(matrix.rows()), n_(matrix.columns()) {}

    void factorise(const VectorXd& weights, FunctionRef<void()> poll) {
        const auto has_changed = [&](Index first, Index count) {
            if (weights_.size() == 0) return true;
            const auto then = weights_.segment(first, count).array();
            return !((weights.segment(first, count).array() - then).abs() <= 1e-6 * then).all();
        };
        if (has_changed(0, m_)) {
            weights_ = weights;
            gram_.setZero(n_, n_);
            triangle_.resize(0, 0);
            for_each_block(
                poll, [&](const MatrixXd& rows) { gram_.selfadjointView<Eigen::Lower>().rankUpdate(rows); });
        } else if (!has_changed(m_, n_)) {
            return;
        }
        weights_.tail(n_) = weights.tail(n_);
        scales_ = (gram_.diagonal() + weights.tail(n_)).unaryExpr([](double square) {
            return square > 0 ? 1 / std::sqrt(square) : 0;
        });
        MatrixXd scaled = scales_.asDiagonal() * gram_ * scales_.asDiagonal();
        scaled.diagonal().setOnes();
        cholesky_.compute(scaled);
        uses_qr_ = cholesky_.info() != Eigen::Success || !(cholesky_.rcond() > 1e-11);
        if (uses_qr_) factorise_by_qr(poll);
    }

    VectorXd solve(const VectorXd& vector) const {
        const VectorXd scaled = scales_.cwiseProduct(vector);
        if (!uses_qr_) return scales_.cwiseProduct(cholesky_.solve(scaled));
        const VectorXd half = pivoted_.transpose().solve(scaled);
        return scales_.cwiseProduct(pivoted_.solve(half));
    }

  private:
    /// Visits blocks that hold, as their columns, the rows of sqrt(W) A that have any weight.
    void for_each_block(FunctionRef<void()> poll, FunctionRef<void(const MatrixXd&)> visit) const {
        MatrixXd block(n_, std::min(m_, std::max<Index>(256, n_)));
        for (Index row = 0; row < m_;) {
            poll();
            Index count = 0;
            for (; row < m_ && count < block.cols(); ++row) {
                if (weights_[row] == 0) continue;
                matrix_.copy_row(row, block.col(count).data());
                block.col(count++) *= std::sqrt(weights_[row]);
            }
            block.conservativeResize(n_, count);
            if (count > 0) visit(block);
        }
    }

    /// Returns the R of a QR factorisation of `triangle` stacked on the transpose of `block`.
    MatrixXd absorb(const MatrixXd& triangle, const MatrixXd& block) const {
        MatrixXd stack(n_ + block.cols(), n_);
        stack << triangle, block.transpose();
        return Eigen::HouseholderQR<MatrixXd>(stack).matrixQR().topRows(n_).triangularView<Eigen::Upper>();
    }

    void factorise_by_qr(FunctionRef<void()> poll) {
        if (triangle_.size() == 0) {
            triangle_.setZero(n_, n_);
            for_each_block(poll, [&](const MatrixXd& rows) { triangle_ = absorb(triangle_, rows); });
        }
        poll();
        const MatrixXd whole = absorb(triangle_, weights_.tail(n_).cwiseSqrt().asDiagonal());
        poll();
        pivoted_.setThreshold(16 * kEpsilon * std::sqrt(m_ + n_));
        pivoted_.compute(whole * scales_.asDiagonal());
    }

    const Matrix& matrix_;
    const Index m_, n_;
    VectorXd weights_, scales_;
    MatrixXd gram_, triangle_;  ///< A^T W A, and its R if that was needed.
    bool uses_qr_ = false;
    Eigen::LLT<MatrixXd> cholesky_;
    Eigen::CompleteOrthogonalDecomposition<MatrixXd> pivoted_;
};

NormalFactor::NormalFactor(const Matrix& matrix) : parts_(std::make_unique<Parts>(matrix)) {
    require_memory(11.0 * sizeof(double) * squared(matrix.columns()), "the factorisation");
}

NormalFactor::~NormalFactor() = default;

void NormalFactor::solve(std::span<const double> weights, std::span<double> vector,
                         FunctionRef<void()> poll) {
    parts_->factorise(VectorXd::Map(weights.data(), weights.size()), poll);
    auto values = VectorXd::Map(vector.data(), vector.size());
    values = parts_->solve(values);
}

}  // namespace cavity::glm
