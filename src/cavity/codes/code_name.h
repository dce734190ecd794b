#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cavity {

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

}  // namespace cavity
