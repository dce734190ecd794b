#include <cmath>

#include "cavity/glm/state_evolution.h"
#include "common.h"

namespace cavity::python {

namespace {

using Reals = std::span<const double>;

/// Calls a function whose result the Python side has made a float64 array of the right size. The handle is
/// borrowed from an argument of the running call.
template <typename... Arguments>
void call_into(nb::handle function, std::span<double> out, Arguments... arguments) {
    const nb::gil_scoped_acquire gil;
    const auto result = nb::cast<ArrayIn<double>>(function(copy_to_numpy(arguments)...));
    if (result.size() != out.size())
        fail("expected {} values from a function, but got {}", out.size(), result.size());
    std::copy_n(result.data(), out.size(), out.data());
}

glm::Loss as_loss(nb::handle loss) {
    if (nb::isinstance<nb::str>(loss)) return glm::Loss(to_text(loss));
    return glm::Loss([loss](Reals y, Reals z, std::span<double> values) { call_into(loss, values, y, z); });
}

glm::Regularizer as_regularizer(nb::handle regularizer) {
    if (nb::isinstance<nb::str>(regularizer)) return glm::Regularizer(to_text(regularizer));
    return glm::Regularizer(
        [regularizer](Reals x, std::span<double> values) { call_into(regularizer, values, x); });
}

/// `parts` is ("dense", entries, transposed), ("sparse", starts, columns, values, width) or
/// ("operator", rows, columns, forward, transposed).
std::unique_ptr<glm::Matrix> as_glm_matrix(const nb::tuple& parts) {
    const auto kind = nb::cast<std::string_view>(parts[0]);
    if (kind == "operator") {
        const auto apply = [](nb::handle function) {
            return [function](Reals in, std::span<double> out) { call_into(function, out, in); };
        };
        return std::make_unique<glm::OperatorMatrix>(nb::cast<size_t>(parts[1]), nb::cast<size_t>(parts[2]),
                                                     apply(parts[3]), apply(parts[4]));
    }
    if (kind == "sparse") {
        const auto fill = [&]<typename T>(std::vector<T>& vector, size_t part) {
            const auto array = nb::cast<ArrayIn<T>>(parts[part]);
            vector.assign(array.data(), array.data() + array.size());
        };
        glm::SparseRows rows;
        fill(rows.starts, 1);
        fill(rows.columns, 2);
        fill(rows.values, 3);
        return std::make_unique<glm::SparseMatrix>(std::move(rows), nb::cast<size_t>(parts[4]));
    }
    const auto entries = nb::cast<nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig>>(parts[1], false);
    const bool transposed = nb::cast<bool>(parts[2]);
    const auto view = [&](const auto* data) {
        using Order = glm::DenseMatrix::Order;
        return std::make_unique<glm::DenseMatrix>(data, entries.shape(transposed), entries.shape(!transposed),
                                                  transposed ? Order::column_major : Order::row_major);
    };
    return entries.dtype() == nb::dtype<float>() ? view(static_cast<const float*>(entries.data()))
                                                 : view(static_cast<const double*>(entries.data()));
}

nb::tuple estimate_parts(const glm::Estimate& e) {
    const glm::History& history = e.history;
    return nb::make_tuple(name_of(e.status), to_numpy(e.x), to_numpy(e.v0), to_numpy(e.v1),
                          e.temperature.beta, e.temperature.s,
                          nb::make_tuple(to_numpy(history.change), to_numpy(history.damping),
                                         to_numpy(history.v0), to_numpy(history.v1)),
                          e.misfit, e.noise);
}

/// `fields` has the rows mean, between, within and, for a loss, y. The result has the rows phi, mean,
/// between, within.
ArrayOut<double> evaluate_glm_channel(nb::handle penalty, const ArrayIn<double>& fields, double beta,
                                      double s) {
    const size_t count = fields.shape(1);
    const double* in = fields.data();
    std::vector<double> result(4 * count);
    double* out = result.data();
    glm::ChannelCall call{{beta, s},
                          count,
                          nullptr,
                          {in, in + count, in + 2 * count},
                          {out + count, out + 2 * count, out + 3 * count},
                          out};
    call.temperature.check();
    if (fields.shape(0) == 4) {
        const glm::Loss loss = as_loss(penalty);
        call.y = in + 3 * count;
        loss.check_observations({call.y, count});
        for (size_t k = 0; k < count; ++k) {
            if (!(call.in.within[k] > 0)) fail("V1 must be positive, but got {}", call.in.within[k]);
        }
        without_gil([&] { loss.evaluate(call); });
    } else {
        const glm::Regularizer regularizer = as_regularizer(penalty);
        const double least = -regularizer.curvature(call.temperature);
        for (size_t k = 0; k < count; ++k) {
            const double precision = call.in.within[k] - s * call.in.between[k];
            if (!(precision > least))
                fail("the free entropy exists only where Lambda1 - s Lambda0 > {}, but it is {}", least + 0.0,
                     precision);
        }
        without_gil([&] { regularizer.evaluate(call); });
    }
    return to_numpy(std::move(result), {4, count});
}

}  // namespace

void bind_glm(nb::module_& module) {
    module.def("glm_estimate", [](const nb::tuple& a, const ArrayIn<double>& y, nb::handle loss,
                                  nb::handle regularizer, const ArrayIn<double>& start,
                                  const nb::dict& keywords) {
        const auto options =
            parse_options<glm::EstimateOptions>(keywords, {.run = {.progress = report_progress}});
        const auto matrix = as_glm_matrix(a);
        const glm::Loss l = as_loss(loss);
        const glm::Regularizer j = as_regularizer(regularizer);
        return estimate_parts(
            without_gil([&] { return glm::estimate(*matrix, as_span(y), l, j, options, as_span(start)); }));
    });
    module.def(
        "glm_phase_retrieval", [](const nb::tuple& a, const ArrayIn<double>& y, const nb::dict& keywords) {
            const auto options = parse_options<glm::RunOptions>(keywords, {.progress = report_progress});
            const auto matrix = as_glm_matrix(a);
            return estimate_parts(
                without_gil([&] { return glm::phase_retrieval(*matrix, as_span(y), options); }));
        });
    module.def("glm_state_evolution", [](double alpha, nb::handle loss, nb::handle regularizer,
                                         const nb::dict& keywords) {
        const auto options = parse_options<glm::EvolutionOptions>(keywords, {.progress = report_progress});
        const glm::Loss l = as_loss(loss);
        const glm::Regularizer j = as_regularizer(regularizer);
        const glm::Evolution e = without_gil([&] { return glm::state_evolution(alpha, l, j, options); });
        return nb::make_tuple(name_of(e.status), to_numpy(e.overlap), to_numpy(e.q), to_numpy(e.v0),
                              to_numpy(e.v1), to_numpy(e.error));
    });
    module.def("glm_threshold", [](nb::handle loss, nb::handle regularizer, double low, double high,
                                   double resolution, const nb::dict& keywords) {
        const auto options = parse_options<glm::EvolutionOptions>(keywords, {.progress = report_progress});
        const glm::Loss l = as_loss(loss);
        const glm::Regularizer j = as_regularizer(regularizer);
        return without_gil([&] { return glm::recovery_threshold(l, j, options, low, high, resolution); });
    });
    module.def("glm_channel", &evaluate_glm_channel);
}

}  // namespace cavity::python
