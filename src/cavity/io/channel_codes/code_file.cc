#include "cavity/io/code_file.h"

#include <filesystem>
#include <functional>
#include <vector>

#include "cavity/base/fail.h"
#include "cavity/base/spelling.h"
#include "cavity/base/text.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/ldpc/constructions.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/codes/trellis/convolutional.h"
#include "cavity/codes/trellis/turbo.h"

namespace cavity {

namespace {

struct CodeFamily {
    const char* name;
    const char* example;
    std::function<std::shared_ptr<const Code>(codes::CodeName&)> make;
};

bool names_a_file(const std::string& name_or_path) {
    std::error_code unreadable;
    return name_or_path == "-" || std::filesystem::exists(name_or_path, unreadable);
}

}  // namespace

std::shared_ptr<const Code> load_code(const std::string& name_or_path, FrameSize size, AlistOrder order) {
    const std::vector<CodeFamily> families = {
        {"nr", "nr:k=8448,n=25344", codes::nr_code},
        {"wifi", "wifi:n=1944,rate=1/2", codes::wifi_code},
        {"dvbs2", "dvbs2:n=64800,rate=1/2", codes::dvbs2_code},
        {"regular", "regular:3,6,n=1008,seed=1", codes::constructed_code},
        {"irregular", "irregular:lambda=2:0.4+4:0.6,rho=6,n=1008,seed=1", codes::constructed_code},
        {"peg", "peg:3,6,n=1008,seed=1", codes::constructed_code},
        {"lte", "lte:k=6144", codes::make_lte_code},
        {"conv", "conv:171,133",
         [&](codes::CodeName& name) { return codes::make_convolutional_code(name, size.k, size.n); }},
    };
    if (names_a_file(name_or_path)) return std::make_shared<LdpcCode>(read_ldpc_file(name_or_path, order));
    codes::CodeName name(name_or_path);
    for (const CodeFamily& family : families) {
        if (name.family() != family.name) continue;
        std::shared_ptr<const Code> code = family.make(name);
        name.finish();
        return code;
    }
    const std::string suggestion =
        suggest_name(name.family(), families.size(), [&](size_t i) { return std::string(families[i].name); });
    std::string examples;
    for (const CodeFamily& family : families) examples += std::string("\n  ") + family.example;
    fail("'{}' is neither a file (.alist, .qc, .mtx) nor the name of a code, such as{}{}", name_or_path,
         examples, suggestion.empty() ? "" : "\n" + suggestion.substr(2));
}

BinaryMatrix load_check_matrix(const std::string& name_or_path, AlistOrder order) {
    if (names_a_file(name_or_path) || is_check_matrix_path(name_or_path))
        return read_ldpc_file(name_or_path, order).checks;
    const auto code = std::dynamic_pointer_cast<const LdpcCode>(load_code(name_or_path));
    if (!code) fail("{} is a trellis code, and has no parity-check matrix", name_or_path);
    return code->checks();
}

}  // namespace cavity
