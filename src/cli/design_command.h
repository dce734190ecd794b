#pragma once

#include "cavity/codes/analysis/predict.h"
#include "cavity/io/check_matrix_file.h"
#include "cli/command.h"

namespace cavity::cli {

/// A subcommand about an ensemble or a code.
class DesignCommand : public Command {
  public:
    DesignCommand(CLI::App& program, const std::string& name, const std::string& summary,
                  const std::string& example, const std::vector<const char*>& formats);

  protected:
    CodeDesign design() const;

  private:
    std::optional<std::string> regular_, lambda_, rho_, code_;
    AlistOrder alist_order_ = AlistOrder::automatic;
};

}  // namespace cavity::cli
