#include "cavity/exact/junction_tree.h"

#include <algorithm>
#include "answer.h"
#include "model.h"

namespace cavity::python {

namespace {

struct TreeKeywords {
    Task task = Task::marginals;
    ByteCount memory_limit;
    uint64_t seed = 0;
    size_t threads = 0;
    bool factor_beliefs = false;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("task", task, "");
        visit("memory_limit", memory_limit, "");
        visit("seed", seed, "");
        visit("threads", threads, "");
        visit("factor_beliefs", factor_beliefs, "");
    }
    void check() const {}
};

class CompiledTree {
  public:
    CompiledTree(const Model& model, const std::vector<VariableId>& columns,
                 const std::vector<VariableId>& query, nb::handle evidence, const nb::dict& keywords)
        : model_(model.snapshot()),
          keywords_(parse_options<TreeKeywords>(keywords)),
          tree_(compile(columns, query, evidence)) {}

    /// The same plan with the values of `model`.
    CompiledTree(const CompiledTree& earlier, const Model& model)
        : model_(model.snapshot()),
          keywords_(earlier.keywords_),
          tree_(without_gil([&] { return earlier.tree_.with_values(*model_, report_progress); })) {}

    nb::dict expected_counts(const ArrayIn<int32_t>& states, const std::optional<ArrayIn<double>>& weights,
                             std::optional<size_t> threads) const {
        ExpectedCounts sums = without_gil([&] {
            return tree_.expected_counts(as_span(states), states.shape(0),
                                         weights ? as_span(*weights) : std::span<const double>(),
                                         threads.value_or(keywords_.threads), report_progress);
        });
        nb::dict fields;
        fields["counts"] =
            nb::make_tuple(to_numpy(std::move(sums.counts.starts)), to_numpy(std::move(sums.counts.values)));
        fields["log_likelihoods"] = to_numpy(std::move(sums.log_likelihoods));
        fields["total_weight"] = sums.total_weight;
        fields["log_z"] = sums.log_z;
        return fields;
    }
    nb::dict query_batch(const ArrayIn<int32_t>& states, std::optional<size_t> threads) const {
        return to_fields(*model_, without_gil([&] {
            return tree_.query_batch(as_span(states), states.shape(0), threads.value_or(keywords_.threads),
                                     report_progress);
        }));
    }
    const ExactCost& cost() const { return tree_.cost(); }
    nb::list cliques() const {
        nb::list pairs;
        for (const auto& clique : tree_.cliques())
            pairs.append(nb::make_tuple(clique.variables, clique.parent));
        return pairs;
    }

  private:
    JunctionTree compile(const std::vector<VariableId>& columns, std::vector<VariableId> query,
                         nb::handle evidence) const {
        if (keywords_.task == Task::marginals) std::ranges::sort(query);
        const Evidence shared = to_evidence(*model_, evidence);
        const ExactOptions options{.memory_limit = keywords_.memory_limit.bytes,
                                   .seed = keywords_.seed,
                                   .threads = keywords_.threads,
                                   .progress = report_progress};
        const Query asked{
            .task = keywords_.task, .variables = query, .factor_beliefs = keywords_.factor_beliefs};
        return without_gil([&] { return JunctionTree(*model_, columns, asked, shared, options); });
    }

    std::shared_ptr<const KeyedGraph> model_;
    TreeKeywords keywords_;
    JunctionTree tree_;
};

}  // namespace

void bind_junction_tree(nb::module_& module) {
    using Variables = const std::vector<VariableId>&;
    nb::class_<CompiledTree>(module, "JunctionTree")
        .def(nb::init<const Model&, Variables, Variables, nb::handle, const nb::dict&>(), "model"_a,
             "columns"_a, "query"_a, "evidence"_a.none(), "options"_a)
        .def("query_batch", &CompiledTree::query_batch, "states"_a, "threads"_a.none())
        .def("expected_counts", &CompiledTree::expected_counts, "states"_a, "weights"_a.none(),
             "threads"_a.none())
        .def("with_values",
             [](const CompiledTree& tree, const Model& model) { return CompiledTree(tree, model); })
        .def("cliques", &CompiledTree::cliques)
        .def_prop_ro("width", [](const CompiledTree& tree) { return tree.cost().width; })
        .def_prop_ro("operations", [](const CompiledTree& tree) { return tree.cost().operations; })
        .def_prop_ro("bytes", [](const CompiledTree& tree) { return tree.cost().bytes; });
}

}  // namespace cavity::python
