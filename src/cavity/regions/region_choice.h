#pragma once

#include "cavity/regions/gbp.h"
#include "cavity/regions/outer_regions.h"
#include "cavity/tables/table_model.h"

namespace cavity::regions {

struct RegionChoice {
    RegionGraph regions;
    RegionCost cost;
    std::string description;  ///< "a join graph".
};

/// The regions that the options ask for, as large as `bytes` and the budget allow. It may return some that
/// do not fit, if nothing does.
RegionChoice choose_regions(const tables::TableModel& model, const GbpOptions& options, double bytes,
                            Budget& budget);

}  // namespace cavity::regions
