#include "cavity/infer/infer.h"

#include "cavity/base/fail.h"
#include "cavity/exact/forest.h"
#include "cavity/infer/belief_propagation.h"

namespace cavity {

Answer infer(const FactorGraph& model, const Evidence& evidence, const InferOptions& options) {
    const Stopwatch stopwatch;
    if (options.method == Method::exact && !Forest::compile(model))
        fail("an exact answer needs a model without cycles");
    Answer answer = BeliefPropagation(model, options.task, options).run(evidence);
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity
