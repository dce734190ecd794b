#pragma once

// Density evolution (Richardson and Urbanke, 2001): flooding sum-product on an ensemble's infinitely long
// codes. A node sends along an edge the combination of what its other edges bring, which are independent. The
// message on a type of edge is the mixture of those from the classes that have such sockets.

#include <optional>
#include <span>

#include "cavity/codes/analysis/density.h"
#include "cavity/codes/analysis/ensemble.h"

namespace cavity::codes {

/// Decoding has succeeded when the mean Bhattacharyya parameter of the message bits, which bounds their error
/// rate, is below this. Whether it goes on to zero from there is for the stability condition to say.
constexpr double kEvolutionGoal = 1e-7;

/// `Message` is `Density` or `Erasure`.
template <typename Message>
class Evolution {
  public:
    /// Starts with every message erased. `ensemble` must outlive it.
    Evolution(const Ensemble& ensemble, const NoisyChannel& channel);

    /// Changes the channel, and keeps the messages.
    void set_channel(const NoisyChannel& channel);
    void update_variables();
    void update_checks();

    /// The mean Bhattacharyya parameter of the message bits' posteriors.
    double error_bound() const;
    /// The mean information of these messages over all edges, in bits.
    double information(std::span<const Message> messages) const;

    /// Iterates until it meets the goal, or an iteration gains less than `tolerance` of the error bound. It
    /// calls `after_iteration` each time.
    bool converges(double tolerance, FunctionRef<void()> after_iteration);

    std::vector<Message> to_checks, to_variables;  ///< For each type of edge.

  private:
    using Product = std::optional<Message>;  ///< Unset for an empty product.

    template <bool kVariables>
    void update(std::span<const NodeClass> classes, std::span<const Message> in, std::span<Message> out);

    const Ensemble* ensemble_;
    Message erased_;
    std::vector<double> edges_;      ///< The number of edges of each type.
    std::vector<Product> received_;  ///< The channel's message to each class of variables.
    std::vector<Product> others_, wholes_;
};

}  // namespace cavity::codes
