"""Runs many small tasks over one large object, on a `concurrent.futures` executor or a Dask client."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Self

import numpy as np

from cavity import _progress
from cavity._cluster.plans import PlanMissingError, plans, run_task
from cavity._core import InputError

_BYTES_PER_TASK = 8 << 20


class Workers:
    """A context in which `submit` runs `work(plan, *arguments)`. Each worker unpickles the plan once.

    Dask sends it to each worker as that joins. Any other executor cannot address its workers, so there the
    first tasks carry the plan, and so does the retry of a task whose worker lacked it.
    """

    def __init__(self, executor: Any, plan: Any, work: Callable[..., Any]) -> None:
        self._key = f"cavity-{os.urandom(16).hex()}"
        self._work = work
        self._pending: dict[Future[Any], tuple[Any, tuple[Any, ...]]] = {}
        self._pickled: bytes | None = None
        self._cluster: Any = None
        if hasattr(executor, "register_plugin"):
            from cavity._cluster.dask import Cluster

            self._cluster = Cluster(executor, self._key, pickle.dumps(plan))
            executor = self._cluster.executor
        elif isinstance(executor, ThreadPoolExecutor):
            plans[self._key] = plan
        elif hasattr(executor, "submit"):
            self._pickled = pickle.dumps(plan)
        else:
            raise InputError(
                f"executor must be a concurrent.futures executor or a Dask client, but got {executor!r}"
            )
        self._executor = executor
        self._first_tasks_left = self.count

    @property
    def count(self) -> int:
        """How many tasks can run at once."""
        if self._cluster is not None:
            return int(self._cluster.thread_count())
        return getattr(self._executor, "_max_workers", None) or os.cpu_count() or 1

    @property
    def wants_more(self) -> bool:
        """Whether to submit another task. Two for each worker keep it from waiting."""
        return len(self._pending) < 2 * self.count

    def submit(self, label: Any, *arguments: Any) -> None:
        self._first_tasks_left -= 1
        self._send(label, arguments, with_plan=self._first_tasks_left >= 0)

    def _send(self, label: Any, arguments: tuple[Any, ...], with_plan: bool) -> None:
        pickled = self._pickled if with_plan else None
        future = self._executor.submit(run_task, self._key, pickled, self._work, *arguments)
        self._pending[future] = label, arguments

    def finished(self) -> Iterator[tuple[Any, Any]]:
        """Waits a moment, and yields the label and the result of each task that has ended."""
        for future in wait(self._pending, timeout=0.1, return_when=FIRST_COMPLETED).done:
            label, arguments = self._pending.pop(future)
            if isinstance(future.exception(), PlanMissingError):
                self._send(label, arguments, with_plan=True)
            else:
                yield label, future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _progress.close()
        for future in self._pending:
            future.cancel()
        plans.pop(self._key, None)
        if self._cluster is not None:
            self._cluster.close()


def map_rows(
    executor: Any, plan: Any, work: Callable[..., Any], arrays: Sequence[Any], unit: str
) -> list[Any]:
    """The results of `work(plan, *pieces)` over consecutive pieces of the arrays' rows, in order."""
    rows = len(arrays[0])
    results: dict[int, Any] = {}
    with Workers(executor, plan, work) as workers:
        pieces = max(4 * workers.count, sum(array.nbytes for array in arrays) // _BYTES_PER_TASK)
        pieces = max(1, min(pieces, rows // 64))
        starts = np.linspace(0, rows, pieces + 1).astype(int).tolist()
        sent = 0
        while len(results) < pieces:
            while sent < pieces and workers.wants_more:
                workers.submit(sent, *(array[starts[sent] : starts[sent + 1]] for array in arrays))
                sent += 1
            try:
                results.update(workers.finished())
            except InputError as error:
                error.add_note("Rows are counted from the start of one worker's piece of the batch.")
                raise
            _progress.show(unit, rows * len(results) / pieces, rows, "")
    return [results[piece] for piece in range(pieces)]
