#include <algorithm>
#include <cmath>

#include "cavity/base/parallel.h"
#include "cavity/glm/iteration.h"

namespace cavity::glm {

namespace {

class Gasp final : public Iteration {
  public:
    Gasp(Nodes& nodes, Design& design) : Iteration(nodes), design_(design), sums_(design.columns()) {}

    void restart(const FieldArrays& start) override {
        variables = start;
        inputs = FieldArrays(start.size());
        hold_start(start.at(), start.size(), nodes.temperature.s, inputs.at());
        answers = outputs = FieldArrays(design_.rows());
        last_g_.assign(design_.rows(), 0.0);
        products_.resize(design_.rows());
        nodes.output_box = kBoxShare * root_mean_square(nodes.y.data(), nodes.y.size());
    }

    void step() override {
        const size_t m = design_.observations(), n = design_.unknowns();
        const double s = nodes.temperature.s;
        const auto update_rows = [&](size_t begin, size_t end) {
            std::copy_n(&answers.mean[begin], end - begin, &products_[begin]);
            for (size_t row = begin; row < end; ++row)
                answers.mean[row] -= last_g_[row] * (answers.within[row] + s * answers.between[row]);
            nodes.update_outputs(begin < m ? &nodes.y[begin] : nullptr, end - begin, answers.at(begin),
                                 outputs.at(begin));
            std::copy_n(&answers.mean[begin], end - begin, &last_g_[begin]);
        };
        design_.sweep(variables.at(), answers.at(), update_rows, sums_.at());

        const double pull = nodes.regularizer.is_convex() ? 0 : root_mean_square(sums_.mean.data(), n);
        for (size_t i = 0; i < sums_.size(); ++i)
            sums_.mean[i] += variables.mean[i] * (sums_.within[i] - s * sums_.between[i]);
        if (pull > 0) nodes.input_box = kBoxShare * std::min(pull, root_mean_square(sums_.mean.data(), n));
        const auto update_columns = [&](size_t begin, size_t end) {
            nodes.update_inputs(begin == n, end - begin, sums_.at(begin), inputs.at(begin),
                                variables.at(begin));
        };
        parallel_for(nodes.threads, n, 1024, update_columns);
        if (design_.centred()) update_columns(n, n + 1);

        if (nodes.loss.is_convex()) return;
        const double residual =
            sum_over(m, [&](size_t row) { return squared(last_g_[row] * outputs.within[row]); });
        nodes.output_box =
            kBoxShare * std::min(std::sqrt(residual / m), root_mean_square(outputs.mean.data(), m));
    }

    double output_gap() const override {
        const size_t m = design_.observations();
        const double gaps = sum_over(m, [&](size_t row) {
            const double variance = outputs.within[row] + nodes.temperature.s * outputs.between[row];
            const double gap = outputs.mean[row] + variance * last_g_[row] - products_[row];
            const double weight = design_.centred() ? 1 : design_.row_weights()[row];
            return squared(gap) / (weight > 0 ? std::min(weight, 1.0) : 1);
        });
        return gaps == 0 ? 0 : std::sqrt(gaps) / std::max(norm({products_.data(), m}), norm(nodes.y));
    }

  private:
    /// The half-width of `ChannelCall::box`, as a share of the smaller of the fields and the residual (root
    /// mean squares). The box must be narrower than the fields, and shrink as the fit improves.
    static constexpr double kBoxShare = 0.3;

    static double root_mean_square(const double* values, size_t count) {
        return std::sqrt(dot(values, values, count) / count);
    }

    Design& design_;
    FieldArrays sums_;
    Buffer<double> last_g_;
    Buffer<double> products_;  ///< A x.
};

}  // namespace

std::unique_ptr<Iteration> make_gasp(Nodes& nodes, Design& design) {
    return std::make_unique<Gasp>(nodes, design);
}

}  // namespace cavity::glm
