"""Keeps one plan on every worker of a Dask cluster, those that join later too."""

import pickle
import time
from typing import Any

from distributed import WorkerPlugin

from cavity._cluster.plans import plans

_SECONDS_BETWEEN_COUNTS = 2


class PlanPlugin(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, key: str, pickled: bytes) -> None:
        self.name = key
        self._pickled = pickled

    def setup(self, worker: Any) -> None:
        plans[self.name] = pickle.loads(self._pickled)

    def teardown(self, worker: Any) -> None:
        plans.pop(self.name, None)


class Cluster:
    def __init__(self, client: Any, key: str, pickled: bytes) -> None:
        self._client = client
        self._key = key
        self._counted_at = -float("inf")
        self._threads = 1
        self.executor = client.get_executor(pure=False)
        client.register_plugin(PlanPlugin(key, pickled))

    def thread_count(self) -> int:
        """The cluster's threads. They are counted again now and then, since a cluster may grow."""
        if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_COUNTS:
            self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._threads

    def close(self) -> None:
        if self._client.status == "running":
            self._client.unregister_worker_plugin(self._key)
