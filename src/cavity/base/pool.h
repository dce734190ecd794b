#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "cavity/base/mutex.h"
#include "cavity/base/vector_target.h"

namespace cavity {

/// Workspaces that no thread is using, kept so that a short call does not pay for their memory. They are
/// dropped when the vector target changes.
template <typename Workspace>
class Pool {
  public:
    Pool() = default;
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;

    template <typename Make>
    Workspace take_or(const Make& make) {
        std::optional<Workspace> taken;
        idle_.with([&](Idle& idle) {
            if (const size_t now = vector_target_changes(); std::exchange(idle.target_changes, now) != now)
                idle.workspaces.clear();
            if (idle.workspaces.empty()) return;
            taken.emplace(std::move(idle.workspaces.back()));
            idle.workspaces.pop_back();
        });
        return taken ? std::move(*taken) : make();
    }
    void give_back(Workspace workspace) {
        idle_.with([&](Idle& idle) { idle.workspaces.push_back(std::move(workspace)); });
    }

  private:
    struct Idle {
        std::vector<Workspace> workspaces;
        size_t target_changes = vector_target_changes();
    };

    Guarded<Idle> idle_;
};

}  // namespace cavity
