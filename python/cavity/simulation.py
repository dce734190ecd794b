"""Monte-Carlo error rates of channel codes and of detector error models."""

import os
import time
import warnings
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core, _progress, codes
from cavity._arrays import as_count, as_path, as_reals, as_seed
from cavity._cluster.workers import Workers
from cavity._code import noise_level, wrap_code
from cavity._core import InputError
from cavity.error_rates import ErrorRates
from cavity.syndrome import SyndromeDecoder

_SECONDS_PER_TASK = 0.5


def simulate(
    code: Any,
    ebn0_db: ArrayLike | None = None,
    *,
    p: ArrayLike | None = None,
    channel: str | None = None,
    blocks: int | None = None,
    modulation: str | None = None,
    all_zero: bool | None = None,
    confidence: bool = False,
    errors: int | None = None,
    frames: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    resume: ErrorRates | str | os.PathLike[str] | None = None,
    **options: Any,
) -> ErrorRates:
    """Error rates of a `Code` or its name, or of a `SyndromeDecoder` or a Stim error model or circuit.

    The channels "awgn" (the default), "rayleigh" and "block-fading" take `ebn0_db`, and "bsc" and "bec" take
    `p`. Block fading also needs `blocks`, the number of fades in a frame. A point ends at `errors` frame
    errors or at `frames` frames, and the run after `time_limit` seconds; with none of these, at 100 errors or
    10^6 frames. `resume` is an earlier result or its file. Other keywords go to the decoder.

    With `confidence`, an error model gets a point for each whole `min_gap`, which counts the shots whose
    gap is at least that. `plot` then draws the errors against the share `rejected`.

    It runs on `threads` threads (all by default), or on `executor`, a `concurrent.futures` executor or a Dask
    client; the counts are the same. Ctrl-C returns the counts so far, with a warning.

    >>> rates = simulate(SyndromeDecoder.from_dem("error(0.25) L0"), frames=10_000)
    >>> bool(rates.fer_low[0] < 0.25 < rates.fer_high[0])
    True
    """
    if resume is not None and not isinstance(resume, ErrorRates):
        resume = ErrorRates.load(resume)
    link = {"channel": channel, "blocks": blocks, "modulation": modulation, "all_zero": all_zero}
    recipe = _recipe(code, link, options, as_seed(seed), resume)
    recipe.confidence = bool(confidence)
    if isinstance(recipe.subject, SyndromeDecoder):
        if any(value is not None for value in (ebn0_db, p, *link.values())):
            raise InputError("an error model brings its own noise, and takes no channel, ebn0_db or p")
        levels = None
    elif confidence:
        raise InputError("confidence is for error models, and not for channel codes")
    else:
        levels = noise_level("awgn" if channel is None else channel, ebn0_db, p, required=resume is None)
    if executor is not None and threads is not None:
        raise InputError("give threads or an executor, whose tasks take one thread each, but not both")
    simulation = _core.Simulation(
        recipe.experiment,
        as_reals([] if levels is None else levels, "the levels of noise").ravel(),
        {"errors": errors, "frames": frames, "time_limit": time_limit},
        None if resume is None else resume.json,
    )
    try:
        if executor is None:
            simulation.run(0 if threads is None else as_count(threads, "threads"))
        else:
            _run_elsewhere(simulation, recipe, executor)
    except (KeyboardInterrupt, BrokenExecutor) as cause:
        warnings.warn(
            f"stopped by {type(cause).__name__}; these are the counts so far, and resume= goes on from them",
            RuntimeWarning,
            stacklevel=2,
        )
    return ErrorRates(simulation.rates())


@dataclass
class _Recipe:
    """What a worker needs to build the experiment."""

    name: str
    subject: codes.Code | SyndromeDecoder
    link: dict[str, Any]
    options: dict[str, Any]
    seed: int
    confidence: bool = False

    @cached_property
    def experiment(self) -> _core.Experiment:
        if isinstance(self.subject, SyndromeDecoder):
            return _core.dem_experiment(self.name, self.subject._decoder, self.seed, self.confidence)
        return _core.code_experiment(self.name, self.subject._decoder(self.options), self.link, self.seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Recipe, (self.name, self.subject, self.link, self.options, self.seed, self.confidence)


def _recipe(
    code: Any, link: dict[str, Any], options: dict[str, Any], seed: int, resume: ErrorRates | None
) -> _Recipe:
    name = as_path(code) if isinstance(code, str | os.PathLike) else None
    label = code.name if isinstance(code, codes.Code) else name
    if resume is not None and label and (former := _core.former_code(label, resume.json)):
        code = wrap_code(*former)
    elif hasattr(code, "num_detectors") or (name and name.lower().removesuffix(".gz").endswith(".dem")):
        code, options = SyndromeDecoder.from_dem(code, **options), {}
    elif name is not None:
        code = codes.load(name)
    if isinstance(code, codes.Code):
        return _Recipe(code.name, code, link, options, seed)
    if not isinstance(code, SyndromeDecoder):
        raise InputError(
            f"expected a code, a SyndromeDecoder or an error model, but got {type(code).__name__}"
        )
    if options:
        raise InputError(f"give {', '.join(options)} to the SyndromeDecoder when you make it")
    return _Recipe(name or "error model", code, link, options, seed)


def _run_range(recipe: _Recipe, level: float, first: int, count: int) -> tuple[NDArray[np.uint64], float]:
    experiment = recipe.experiment
    start = time.perf_counter()
    return experiment.run(level, first, count), time.perf_counter() - start


def _run_elsewhere(simulation: _core.Simulation, recipe: _Recipe, executor: Any) -> None:
    with Workers(executor, recipe, _run_range) as workers:
        while not simulation.is_finished:
            while workers.wants_more:
                frame_range = simulation.next_range(_SECONDS_PER_TASK, workers.count)
                if frame_range[2] == 0:
                    break
                workers.submit(frame_range, *frame_range)
            for (level, first, count), (trace, seconds) in workers.finished():
                simulation.add(level, first, count, trace, seconds)
            _progress.show(*simulation.progress())
