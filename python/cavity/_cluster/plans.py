"""A worker's side of `workers`: the plans that it holds, and the task that finds its own among them."""

import pickle
from collections.abc import Callable
from typing import Any

from cavity import _core

_MOST_PLANS_KEPT = 4

plans: dict[str, Any] = {}
"""The plans that stay until their owners remove them, by key."""
_recent_plans: dict[str, Any] = {}
"""The latest plans from a plain executor, which cannot tell each worker that a job has ended."""
_lock = _core.Lock()


class PlanMissingError(Exception):
    """This worker has not been sent the plan yet."""


def run_task(key: str, pickled: bytes | None, work: Callable[..., Any], *arguments: Any) -> Any:
    with _lock:
        if (plan := plans.get(key, _recent_plans.get(key))) is None:
            if pickled is None:
                raise PlanMissingError
            if len(_recent_plans) == _MOST_PLANS_KEPT:
                del _recent_plans[next(iter(_recent_plans))]
            plan = _recent_plans[key] = pickle.loads(pickled)
    return work(plan, *arguments)
