#include "cavity/base/mutex.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/base/vector_target.h"
#include "cavity/cuda/gpu.h"
#include "cavity/io/plumbing/byte_stream.h"
#include "common.h"

namespace cavity::python {

// Each is defined in the file of its name.
void bind_model(nb::module_& module);
void bind_infer(nb::module_& module);
void bind_certificate(nb::module_& module);
void bind_junction_tree(nb::module_& module);
void bind_chain(nb::module_& module);
void bind_gaussian(nb::module_& module);
void bind_glm(nb::module_& module);
void bind_syndrome(nb::module_& module);
void bind_codes(nb::module_& module);
void bind_ldpc(nb::module_& module);
void bind_simulate(nb::module_& module);
void bind_predict(nb::module_& module);
void bind_survey(nb::module_& module);
void bind_belief_propagation(nb::module_& module);

}  // namespace cavity::python

NB_MODULE(_core, module) {
    using namespace cavity;
    using namespace cavity::python;
    io::ByteStream::after_signal = [] {
        const nb::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
    };
    module.attr("version") = CAVITY_VERSION;
    module.def("vector_target", &vector_target);
    module.def("limit_vector_target", &limit_vector_target);
    module.def("gpu_name", &cuda::gpu_name);
    nb::class_<ForkSafeMutex>(module, "Lock", "A lock that a forked child finds free.")
        .def(nb::init<>())
        .def("__enter__", [](ForkSafeMutex& mutex) { without_gil([&] { mutex.lock(); }); })
        .def("__exit__", [](ForkSafeMutex& mutex, const nb::args&) { mutex.unlock(); });
    const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
    const nb::exception<ImpossibleEvidence> impossible(module, "ImpossibleEvidence", input_error);
    const nb::exception<LimitError> limit_error(module, "LimitError", input_error);
    input_error.doc() = "Bad input. It is a `ValueError`, and its message names the cause.";
    impossible.doc() = "An `InputError` for evidence of probability zero.";
    limit_error.doc() =
        "An `InputError` for a job past the limits of docs/limits.md, or of the memory at hand.";
    nb::register_exception_translator([](const std::exception_ptr& error, void*) {
        try {
            std::rethrow_exception(error);
        } catch (const std::bad_alloc&) {
            PyErr_SetString(PyExc_MemoryError, lacks_memory("the job").c_str());
        }
    });

    bind_model(module);
    bind_infer(module);
    bind_certificate(module);
    bind_junction_tree(module);
    bind_chain(module);
    bind_gaussian(module);
    bind_glm(module);
    bind_syndrome(module);
    bind_codes(module);
    bind_ldpc(module);
    bind_simulate(module);
    bind_predict(module);
    bind_survey(module);
    bind_belief_propagation(module);
}
