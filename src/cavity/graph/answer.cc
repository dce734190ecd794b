#include "cavity/graph/answer.h"

#include "cavity/base/limits.h"

namespace cavity {

RaggedArray::RaggedArray(std::span<const State> lengths, double fill) : starts(lengths.size() + 1) {
    starts[0] = 0;
    for (size_t i = 0; i < lengths.size(); ++i) starts[i + 1] = starts[i] + lengths[i];
    require_memory(static_cast<double>(starts.back()) * sizeof(double),
                   "a number for every state of the model");
    values.assign(starts.back(), fill);
}

void RaggedArray::push_back(std::span<const double> row) {
    values.insert(values.end(), row.begin(), row.end());
    starts.push_back(values.size());
}

}  // namespace cavity
