#pragma once

#include "cavity/base/normals.h"
#include "cavity/glm/design.h"
#include "cavity/glm/estimate.h"

namespace cavity::glm {

/// Weights of the old fields that enter the losses, and of those that enter the regularisers.
struct Damping {
    double output = 0;
    double input = 0;
};

/// The updates at the nodes, which GASP applies to each node and rSP to each edge.
///
/// Each damps the new fields in `messages` into `held`, and evaluates the channel on the result.
struct Nodes {
    const Design& design;
    std::span<const double> y;
    Loss loss;
    Regularizer regularizer;
    Temperature temperature;
    size_t threads;
    ProgressReporter& progress;

    /// A floor for Lambda1 - s Lambda0 + curvature. Without one, a value that collapses is replaced by its
    /// last.
    double least_precision = 0;
    Damping damping;
    double output_box = 0, input_box = 0;  ///< See `ChannelCall::box`.
    size_t iterations = 0;

    /// Throws if the user has cancelled.
    void poll() const { progress.report({"iterations", static_cast<double>(iterations), 0}); }
    bool is_convex() const { return loss.is_convex() && regularizer.is_convex(); }
    bool minimises_convex() const { return is_convex() && temperature.is_zero(); }
    /// The channel's result replaces `messages`. `observed` is null for the row that centring adds.
    void update_outputs(const double* observed, size_t count, Fields messages, Fields held) const;
    /// The channel's result replaces `variables`. `is_free` marks the variable that centring adds.
    void update_inputs(bool is_free, size_t count, Fields messages, Fields held, Fields variables) const;
};

/// Prepares `held` for the first call of `update_inputs`.
void hold_start(ConstFields variables, size_t count, double s, Fields held);

class Iteration {
  public:
    explicit Iteration(Nodes& nodes) : nodes(nodes) {}
    virtual ~Iteration() = default;

    virtual void restart(const FieldArrays& start) = 0;
    virtual void step() = 0;
    /// The distance from A x to the losses' estimates of it, relative to the larger of |A x| and |y|. x can
    /// stand still while this is large, as when a row's constraint cannot be met.
    virtual double output_gap() const { return 0; }

    Nodes& nodes;
    FieldArrays variables;  ///< (x, v0, v1).
    FieldArrays inputs;     ///< (B, Lambda0, Lambda1), from which `variables` came.
    FieldArrays answers;    ///< (g, Gamma0, Gamma1) of each row. Empty in rSP.
    FieldArrays outputs;    ///< (omega, V0, V1), from which `answers` came.
};

std::unique_ptr<Iteration> make_gasp(Nodes& nodes, Design& design);
std::unique_ptr<Iteration> make_rsp(Nodes& nodes);

/// Steps an iteration, measures it and keeps its best iterate.
class Monitor {
  public:
    explicit Monitor(Iteration& iteration);

    void restart(const FieldArrays& start);
    /// Returns the relative change of x, corrected for damping. It is infinite if the iteration has blown up.
    double step(Damping damping);
    /// Whether the last change is below `tol`. That can be chance, so the change before it must be no
    /// smaller, and below 100 `tol`.
    bool has_converged(double tol) const;
    /// Whether the last two moves of x were in nearly opposite directions, and hardly shrank.
    bool oscillates() const { return oscillates_; }
    const History& history() const { return history_; }
    size_t iterations() const { return history_.change.size(); }
    /// The present iterate, without a status or a history.
    Estimate present() const;
    /// Makes the present iterate the one to return.
    void keep() { result_ = present(); }
    Estimate finish(Status status);

  private:
    Iteration& iteration_;
    Estimate result_;
    History history_;
    Buffer<double> last_x_, last_field_, last_move_;
    double least_change_ = kInfinity;
    double norm_at_least_change_ = 0, least_change_since_restart_ = kInfinity;
    double natural_norm_ = 0;  ///< The norm of an x that makes A x as large as y.
    double last_distance_ = 0;
    double early_norm_ = 0;  ///< The greatest |x| in the first steps since the restart.
    size_t steps_ = 0;
    bool oscillates_ = false;
};

/// Checks the observations against the matrix and the loss.
void check_problem(const Matrix& matrix, std::span<const double> y, const Loss& loss);
bool wants_per_element(const Matrix& matrix, Variances variances);

}  // namespace cavity::glm
