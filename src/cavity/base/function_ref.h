#pragma once

#include <type_traits>
#include <utility>

namespace cavity {

template <typename Signature>
class FunctionRef;

/// A callable parameter that neither owns nor allocates. The callable must outlive it.
template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
  public:
    template <typename F>
        requires std::is_invocable_r_v<Result, const F&, Args...>
    FunctionRef(const F& callable)
        : callable_(&callable), call_([](const void* f, Args... args) -> Result {
              return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
          }) {}

    Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

  private:
    const void* callable_;
    Result (*call_)(const void*, Args...);
};

}  // namespace cavity
