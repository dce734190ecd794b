#include "cavity/infer/belief_propagation.h"

#include "answer.h"
#include "cavity/exact/exact_query.h"
#include "model.h"

namespace cavity::python {

namespace {

class CompiledBp {
  public:
    CompiledBp(const Model& model, std::string_view task, const nb::dict& keywords)
        : model_(model.snapshot()), task_(parse_enum<Task>("task", task)), engine_(compile(keywords)) {}

    /// The same plan with the values of `model`.
    CompiledBp(const CompiledBp& earlier, const Model& model)
        : model_(model.snapshot()),
          task_(earlier.task_),
          engine_(without_gil([&] { return earlier.engine_.with_values(*model_); })) {}

    nb::dict run(nb::handle evidence, bool warm) {
        const Evidence given = to_evidence(*model_, evidence);
        return to_fields(*model_,
                         without_gil([&] { return warm ? engine_.update(given) : engine_.run(given); }));
    }

    nb::dict run_batch(const ArrayIn<int32_t>& states, std::optional<size_t> threads) const {
        CaseAnswers answers(*model_, task_, Query().variables_or_all(*model_), states.shape(0));
        without_gil([&] {
            engine_.run_batch(
                as_span(states), answers.rows(),
                [&](size_t row, const std::optional<Answer>& answer) {
                    answer ? answers.set(row, *answer) : answers.set_impossible(row);
                },
                threads);
        });
        return to_fields(*model_, std::move(answers));
    }

  private:
    BeliefPropagation compile(const nb::dict& keywords) const {
        auto options = parse_options<BpOptions>(keywords);
        options.progress = report_progress;
        return without_gil([&] { return BeliefPropagation(*model_, task_, options); });
    }

    std::shared_ptr<const KeyedGraph> model_;
    Task task_;
    BeliefPropagation engine_;
};

}  // namespace

void bind_belief_propagation(nb::module_& module) {
    nb::class_<CompiledBp>(module, "BeliefPropagation")
        .def(nb::init<const Model&, std::string_view, const nb::dict&>())
        .def("with_values",
             [](const CompiledBp& engine, const Model& model) { return CompiledBp(engine, model); })
        .def("run", &CompiledBp::run, "evidence"_a.none(), "warm"_a)
        .def("run_batch", &CompiledBp::run_batch, "states"_a, "threads"_a.none());
}

}  // namespace cavity::python
