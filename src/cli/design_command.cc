#include "cli/design_command.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/code_file.h"

namespace cavity::cli {

DesignCommand::DesignCommand(CLI::App& program, const std::string& name, const std::string& summary,
                             const std::string& example, const std::vector<const char*>& formats)
    : Command(program, name, summary, example, formats) {
    add_option("regular", regular_, "The degrees of an LDPC ensemble's variables and checks, such as 3,6");
    add_option("lambda", lambda_,
               "The variables' degrees with their shares of the edges, such as 2:0.4,4:0.6");
    add_option("rho", rho_, "The same for the checks");
    add_option("code", code_,
               "An LDPC or turbo code: a file (.alist, .qc, .mtx) or a name, such as lte:k=6144");
    add_option("alist_order", alist_order_, kAlistOrderHelp);
    reads(code_);
}

CodeDesign DesignCommand::design() const {
    if (regular_.has_value() + lambda_.has_value() + code_.has_value() != 1 ||
        lambda_.has_value() != rho_.has_value()) {
        fail("give one of --regular 3,6, --code CODE, or --lambda together with --rho");
    }
    if (code_) return load_code(*code_, {}, alist_order_);
    if (lambda_) return DegreeDistributions::parse(*lambda_, *rho_);
    if (std::ranges::count(*regular_, ',') != 1)
        fail("--regular takes two degrees, such as 3,6, not '{}'", *regular_);
    const size_t comma = regular_->find(',');
    const auto only = [](const std::string& degree) {
        return EdgeShares{{parse_count("a degree of --regular", trim(degree), kMaxEnsembleDegree), 1}};
    };
    return DegreeDistributions{only(regular_->substr(0, comma)), only(regular_->substr(comma + 1))};
}

}  // namespace cavity::cli
