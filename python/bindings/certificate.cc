#include "cavity/loopy/certificate.h"

#include "model.h"

namespace cavity::python {

void bind_certificate(nb::module_& module) {
    module.def(
        "certify_bp",
        [](const Model& model, nb::handle evidence) {
            const auto graph = model.snapshot();
            const Evidence given = to_evidence(*graph, evidence);
            const BpCertificate certificate =
                without_gil([&] { return certify_bp(*graph, given, report_progress); });
            return nb::make_tuple(certificate.holds(), certificate.radius.lower, certificate.radius.upper);
        },
        "model"_a, "evidence"_a.none());
}

}  // namespace cavity::python
