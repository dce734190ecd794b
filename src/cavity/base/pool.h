#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "cavity/base/vector_target.h"

namespace cavity {

/// Workspaces that no thread is using, kept so that a short call does not pay for their memory. They are
/// dropped when the vector target changes.
template <typename Workspace>
class Pool {
  public:
    template <typename Make>
    Workspace take_or(const Make& make) {
        std::unique_lock lock(mutex_);
        if (const size_t now = vector_target_changes(); std::exchange(target_changes_, now) != now)
            idle_.clear();
        if (idle_.empty()) {
            lock.unlock();
            return make();
        }
        Workspace workspace = std::move(idle_.back());
        idle_.pop_back();
        return workspace;
    }
    void give_back(Workspace workspace) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(std::move(workspace));
    }

  private:
    std::mutex mutex_;
    std::vector<Workspace> idle_;
    size_t target_changes_ = vector_target_changes();
};

}  // namespace cavity
