#pragma once

#include "cavity/base/buffer.h"
#include "cavity/factors/potential.h"

namespace cavity {

using PotentialId = uint32_t;

/// Many potentials in a few flat arrays.
class PotentialPool {
  public:
    /// Copies a potential that has been checked, and that lies outside the pool.
    PotentialId add(const PotentialView& potential);
    /// Makes room for `potentials` more, with `values` values among them.
    void reserve(size_t potentials, size_t values);

    size_t size() const { return records_.size(); }
    /// The view is valid until the next `add`.
    PotentialView operator[](PotentialId id) const {
        const Record& record = records_[id];
        const Form& form = forms_[record.form];
        const State* shape = integers_.data() + form.first_integer;
        return {form.kind,
                form.scale,
                {shape, form.arity},
                {values_.data() + record.first_value, form.values},
                {shape + form.arity, form.states}};
    }
    /// Potentials of one form differ in their values alone. Those added one after another share it where they
    /// can.
    uint32_t form(PotentialId id) const { return records_[id].form; }

  private:
    struct Form {
        PotentialKind kind;
        Scale scale;
        size_t first_integer, arity, states, values;
    };
    struct Record {
        uint64_t first_value;
        uint32_t form;
    } __attribute__((packed));

    uint32_t form_of(const PotentialView& potential);

    Buffer<Record> records_;
    std::vector<Form> forms_;
    Buffer<State> integers_;  ///< Each form's shape, then its states.
    Buffer<double> values_;
};

/// Like `reserve`, but keeps the growth geometric when it is called again and again.
template <typename Vector>
void reserve_more(Vector& vector, size_t extra) {
    if (vector.size() + extra > vector.capacity())
        vector.reserve(vector.size() + std::max(extra, vector.size()));
}

}  // namespace cavity
