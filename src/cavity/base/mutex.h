#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace cavity {

/// A mutex that a forked child can lock although another thread held it at the fork. That thread does not
/// exist in the child, so a `std::mutex` would stay locked there for ever.
class ForkSafeMutex {
  public:
    ForkSafeMutex() = default;
    /// A copy is unlocked.
    ForkSafeMutex(const ForkSafeMutex&) noexcept {}
    ForkSafeMutex& operator=(const ForkSafeMutex&) noexcept { return *this; }  // NOLINT(*-self-assignment)

    /// Returns true if it took the lock from such a thread, which may have left its work half done.
    bool lock();
    void unlock();

  private:
    std::atomic<uint32_t> holder_ = 0;  ///< One more than `fork_depth()` in the process that holds it.
};

/// How many forks lie between this process and the one that loaded the library.
uint32_t fork_depth();

/// A value behind a mutex. A child forked while another thread held the lock gets a default value.
template <typename T>
class Guarded {
  public:
    template <typename Use>
    decltype(auto) with(const Use& use) {
        // The old value may be half changed, so not even its destructor is safe to run.
        if (mutex_.lock()) std::construct_at(&value_);
        const std::scoped_lock unlock_later(std::adopt_lock, mutex_);
        return use(value_);
    }

  private:
    ForkSafeMutex mutex_;
    T value_{};
};

/// A value that the first thread to ask for it makes, and that never changes after that.
template <typename T>
class Lazy {
  public:
    template <typename Make>
    const T& get(const Make& make) const {
        if (const T* made = if_made()) return *made;
        return owner_.with([&](std::unique_ptr<const T>& owner) -> const T& {
            if (!owner) owner.reset(new T(make()));
            made_.store(owner.get(), std::memory_order_release);
            return *owner;
        });
    }

    /// Null until it has been made.
    const T* if_made() const { return made_.load(std::memory_order_acquire); }

  private:
    mutable Guarded<std::unique_ptr<const T>> owner_;
    mutable std::atomic<const T*> made_ = nullptr;
};

}  // namespace cavity
