#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/progress.h"

namespace cavity::python {

namespace nb = nanobind;
using namespace nb::literals;

/// An argument that the Python side has already given this type and C order.
template <typename T>
using ArrayIn = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <typename T>
using ArrayOut = nb::ndarray<nb::numpy, T>;

template <typename T>
std::span<const T> as_span(const ArrayIn<T>& array) {
    return {array.data(), array.size()};
}

/// Takes the first items off an array from a pickle.
template <typename T>
std::span<const T> take(std::span<const T>& rest, size_t count) {
    if (count > rest.size()) fail("the pickle is damaged: one of its arrays is cut short");
    return std::exchange(rest, rest.subspan(count)).first(count);
}

/// Hands a vector's memory to NumPy without a copy.
template <typename Vector>
ArrayOut<typename Vector::value_type> to_numpy(Vector vector, const std::vector<size_t>& shape) {
    auto owned = std::make_unique<Vector>(std::move(vector));
    const nb::capsule owner(owned.get(), [](void* held) noexcept { delete static_cast<Vector*>(held); });
    return {owned.release()->data(), shape.size(), shape.data(), owner};
}

template <typename Vector>
ArrayOut<typename Vector::value_type> to_numpy(Vector vector) {
    const size_t size = vector.size();
    return to_numpy(std::move(vector), {size});
}

auto copy_to_numpy(const auto& values) {
    return to_numpy(std::vector(values.begin(), values.end()));
}

/// A progress callback that lets Ctrl-C through and shows a bar, for work inside `without_gil`.
void report_progress(const Progress& progress);

/// Closes the progress bar, if one was shown, when it is destroyed. The GIL must be held then.
struct ProgressScope {
    ProgressScope() = default;
    ProgressScope(const ProgressScope&) = delete;
    ProgressScope& operator=(const ProgressScope&) = delete;
    ~ProgressScope();
};

/// Runs `work` without the GIL and returns its result.
template <typename Work>
auto without_gil(const Work& work) {
    const ProgressScope progress;
    const nb::gil_scoped_release released;
    return work();
}

/// Python's `str(value)` as UTF-8, in which a lone surrogate is written as its escape.
std::string to_text(nb::handle value);

[[noreturn]] void refuse_keyword(std::string_view keyword, std::span<const std::string> known);

/// Sets the fields of an options struct that `keywords` names, and checks it. None keeps a default.
template <typename Options>
Options parse_options(const nb::dict& keywords, Options options = {}) {
    for (const auto& item : keywords) {
        const std::string keyword = to_text(item.first);
        const nb::handle value = item.second;
        bool known = false;
        options.describe([&](const char* name, auto& field, const char*) {
            if (keyword != name) return;
            known = true;
            if (!value.is_none()) parse_option(name, to_text(value), field);
        });
        if (known) continue;
        std::vector<std::string> names;
        options.describe([&](const char* name, auto&, const char*) { names.emplace_back(name); });
        refuse_keyword(keyword, names);
    }
    options.check();
    return options;
}

}  // namespace cavity::python
