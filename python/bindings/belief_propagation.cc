#include "cavity/infer/belief_propagation.h"

#include <mutex>

#include "answer.h"
#include "model.h"

namespace cavity::python {

namespace {

class CompiledBp {
  public:
    CompiledBp(const Model& model, std::string_view task, const nb::dict& keywords)
        : model_(model.snapshot()), task_(parse_enum<Task>("task", task)), engine_(compile(keywords)) {}

    nb::dict run(nb::handle evidence, bool warm) {
        const Evidence given = to_evidence(*model_, evidence);
        return to_fields(without_gil([&] {
            if (!warm) return engine_.run(given);
            const std::scoped_lock lock(warm_mutex_);
            return engine_.update(given);
        }));
    }

    /// An impossible row has log Z = -infinity, NaN for its marginals and -1 for its states.
    nb::dict run_batch(const ArrayIn<int32_t>& states) const {
        const size_t rows = states.shape(0);
        const RaggedArray layout(model_->cardinalities(), 0);
        const size_t columns = task_ == Task::marginals ? layout.values.size() : 0;
        const size_t variables = task_ == Task::map ? model_->variable_count() : 0;
        require_memory(static_cast<double>(rows) * (8 * columns + 4 * variables),
                       "the answers of this batch");
        Buffer<double> marginals(rows * columns, std::nan(""));
        Buffer<int32_t> assignments(rows * variables, kUnobserved);
        std::vector<double> logs(rows, kLogZero);
        std::vector<uint8_t> possible(rows), converged(rows), exact(rows);
        std::vector<int64_t> iterations(rows);
        without_gil([&] {
            engine_.run_batch(as_span(states), rows, [&](size_t row, const std::optional<Answer>& answer) {
                converged[row] = exact[row] = 1;
                if (!answer) return;
                std::ranges::copy(answer->marginals.values, marginals.begin() + row * columns);
                std::ranges::copy(answer->assignment, assignments.begin() + row * variables);
                logs[row] = task_ == Task::map ? *answer->log_value : *answer->log_z;
                possible[row] = 1;
                converged[row] = answer->converged;
                exact[row] = answer->exact;
                iterations[row] = answer->iterations;
            });
        });
        nb::dict fields;
        fields["marginals"] = nb::make_tuple(to_numpy(columns > 0 ? layout.starts : Buffer<size_t>{0}),
                                             to_numpy(std::move(marginals), {rows, columns}));
        fields["assignment"] = to_numpy(std::move(assignments), {rows, variables});
        fields[task_ == Task::map ? "log_z" : "log_value"] = nb::none();
        fields[task_ == Task::map ? "log_value" : "log_z"] = to_numpy(std::move(logs));
        fields["possible"] = to_numpy(std::move(possible));
        fields["converged"] = to_numpy(std::move(converged));
        fields["exact"] = to_numpy(std::move(exact));
        fields["iterations"] = to_numpy(std::move(iterations));
        return fields;
    }

  private:
    BeliefPropagation compile(const nb::dict& keywords) const {
        auto options = parse_options<BpOptions>(keywords);
        options.progress = check_signals;
        return without_gil([&] { return BeliefPropagation(*model_, task_, options); });
    }

    std::shared_ptr<const FactorGraph> model_;
    Task task_;
    BeliefPropagation engine_;
    std::mutex warm_mutex_;
};

}  // namespace

void bind_belief_propagation(nb::module_& module) {
    nb::class_<CompiledBp>(module, "BeliefPropagation")
        .def(nb::init<const Model&, std::string_view, const nb::dict&>())
        .def("run", &CompiledBp::run, "evidence"_a.none(), "warm"_a)
        .def("run_batch", &CompiledBp::run_batch);
}

}  // namespace cavity::python
