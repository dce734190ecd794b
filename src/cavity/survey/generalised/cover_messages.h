#pragma once

#include "cavity/regions/region_choice.h"
#include "cavity/survey/generalised/cover_model.h"
#include "cavity/survey/generalised/plain_messages.h"

namespace cavity::survey {

/// The regions on some edges of a problem. Each node that has plain edges too meets them at a port.
struct CoverRegions {
    /// `options` has the kind of regions, their clusters of edges and the limits.
    CoverRegions(const CoverProblem& problem, std::vector<bool> plain, std::span<const uint32_t> groups,
                 regions::GbpOptions options, Budget& budget);

    std::vector<bool> is_plain;  ///< By edge.
    Evidence evidence;
    CoverModel covers;
    tables::TableModel tables;
    regions::RegionGraph graph;
    std::vector<uint32_t> ports;  ///< By free variable that is a node's entry.
    std::optional<regions::RegionCost> cost;
};

/// A sweep goes over the plain edges and then over the regions.
class CoverMessages final : public regions::RegionMessages {
  public:
    struct Reading {
        double log_z;
        RaggedArray symbols;   ///< By edge.
        RaggedArray outcomes;  ///< By node.
    };

    /// All references must outlive this.
    CoverMessages(const CoverProblem& problem, const CoverRegions& regions, SurveyForm form, Budget& budget);

    bool is_tree() const override { return !has_plain_edges_ && regions::RegionMessages::is_tree(); }
    void restart() override;
    Sweep sweep(const Rule& rule) override;
    Reading read_covers();

  private:
    /// Hands the regions what a node has heard, and returns the logarithm of the factor that is left out.
    double tell_regions(uint32_t node, std::span<const double> heard);
    /// What the rest of a node makes of each state in which its plain edges can leave it.
    std::span<const double> finals(uint32_t node);

    const CoverProblem& problem_;
    const CoverRegions& regions_;
    Budget& budget_;
    PlainMessages plain_;
    bool has_plain_edges_;
    std::vector<double> finals_, port_row_;
};

}  // namespace cavity::survey
