#include "cavity/graph/potential_pool.h"

#include <algorithm>

namespace cavity {

uint32_t PotentialPool::form_of(const PotentialView& potential) {
    // A form is a potential without its values. Mixed cardinalities make some tens of forms. Where there are
    // many more, few repeat, so only the most recent are searched.
    constexpr size_t kFewForms = 128, kRecentForms = 4;
    const size_t searched = forms_.size() <= kFewForms ? forms_.size() : kRecentForms;
    for (size_t back = 1; back <= searched; ++back) {
        const Form& form = forms_[forms_.size() - back];
        const State* shape = integers_.data() + form.first_integer;
        if (form.values == potential.values.size() && form.kind == potential.kind &&
            form.scale == potential.scale &&
            std::ranges::equal(potential.shape, std::span(shape, form.arity)) &&
            std::ranges::equal(potential.states, std::span(shape + form.arity, form.states))) {
            return forms_.size() - back;
        }
    }
    forms_.push_back({potential.kind, potential.scale, integers_.size(), potential.arity(),
                      potential.states.size(), potential.values.size()});
    integers_.insert(integers_.end(), potential.shape.begin(), potential.shape.end());
    integers_.insert(integers_.end(), potential.states.begin(), potential.states.end());
    return forms_.size() - 1;
}

PotentialId PotentialPool::add(const PotentialView& potential) {
    const Record record{values_.size(), form_of(potential)};
    values_.insert(values_.end(), potential.values.begin(), potential.values.end());
    records_.push_back(record);
    return records_.size() - 1;
}

void PotentialPool::reserve(size_t potentials, size_t values) {
    reserve_more(records_, potentials);
    reserve_more(values_, values);
}

}  // namespace cavity
