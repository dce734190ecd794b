#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "cavity/codes/ldpc/standards.h"

namespace cavity::codes {

/// A name such as "nr:k=8448,n=25344" or "conv:171,133,k=100", taken apart. Case and spaces do not matter.
class CodeName {
  public:
    explicit CodeName(std::string_view name);

    const std::string& family() const { return family_; }
    /// The items that have no key, in order.
    std::vector<std::string> take_plain();
    std::optional<std::string> take(std::string_view key);
    std::optional<uint32_t> take_count(std::string_view key);
    /// Refuses any item that was not taken, and lists the keys that were asked for.
    void finish() const;

  private:
    struct Item {
        std::string key, value;
    };
    std::string family_;
    std::vector<Item> items_;
    std::vector<std::string> known_keys_;
};

/// Whether these options get base graph 2 now, but got 1 up to release 0.3.0, which counted the CRC in 7.2.2.
bool has_left_first_graph(const NrOptions& options);
/// "nr:k=8448,n=25344", with the keys of `NrOptions`; several versions are written rv=0+2.
NrOptions take_nr_options(CodeName& name);
std::shared_ptr<Code> nr_code(CodeName& name);
/// "wifi:n=1944,rate=1/2"
std::shared_ptr<Code> wifi_code(CodeName& name);
/// "dvbs2:n=64800,rate=1/2"
std::shared_ptr<Code> dvbs2_code(CodeName& name);

/// The families regular, irregular and peg: "regular:3,6,n=1008,seed=1", "peg:3,6,n=1008", or in place of
/// the two degrees "lambda=2:0.4+4:0.6,rho=6".
std::shared_ptr<Code> constructed_code(CodeName& name);

/// "lte:k=6144".
std::unique_ptr<Code> make_lte_code(CodeName& name);

/// "conv:171,133", with the generators in octal, and the keys k, feedback, terminated and puncture.
/// If the name gives no k, the code takes messages of `frame_k` bits or words of `frame_n`, whichever is not
/// 0.
std::unique_ptr<Code> make_convolutional_code(CodeName& name, size_t frame_k = 0, size_t frame_n = 0);

}  // namespace cavity::codes
