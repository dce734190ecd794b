#pragma once

#include <map>

#include "cavity/codes/decoding_options.h"
#include "cavity/syndrome/options.h"
#include "cli/command.h"

namespace cavity::cli {

/// A subcommand that runs a decoder of syndromes or one of codewords. Flags such as --method serve both, so
/// they are kept as text until the other flags have shown which it is.
class DecoderCommand : public Command {
  protected:
    using Command::Command;

    /// With `own_seed`, --seed is not the decoder's.
    void add_decoder_flags(bool own_seed = false);
    /// Each refuses the flags that only the other has.
    SyndromeOptions syndrome_options() const;
    DecodingOptions decoding_options() const;

  private:
    template <typename Options>
    Options read_options(std::string_view input) const;

    std::map<std::string, std::string> given_;
    std::map<std::string, bool> switches_;
};

}  // namespace cavity::cli
