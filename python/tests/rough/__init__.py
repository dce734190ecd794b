"""Seeded generators of rough problems, a module for each family, with independent references.

Rough problems are what users bring and benchmarks lack: uneven noise, mixed units, large offsets,
near-dependence, hubs, many small components and several modes. `test_rough_*.py` holds each default to them.
"""

import os

import pytest


def each_seed(count):
    """Runs a test on `count` seeds, or on CAVITY_ROUGH_TIMES times as many, from CAVITY_ROUGH_FIRST on."""
    first = int(os.environ.get("CAVITY_ROUGH_FIRST", 0))
    times = float(os.environ.get("CAVITY_ROUGH_TIMES", 1))
    return pytest.mark.parametrize("seed", range(first, first + round(count * times)))
