"""Decoding detection events as they come, in overlapping windows of rounds."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_integers, decoding_threads
from cavity._binary import as_bits
from cavity._core import InputError
from cavity._display.html import attributes_html

if TYPE_CHECKING:
    from cavity.syndrome import SyndromeDecoder


class SyndromeStream:
    """Experiments that are decoded while they run. `SyndromeDecoder.stream` makes one.

    Results have a row for each shot; or, if one shot's events came as flat arrays, just that row.
    A stream pickles, so a long run can be saved and taken up again.
    """

    def __init__(
        self,
        decoder: "SyndromeDecoder",
        shots: int = 1,
        *,
        rounds: ArrayLike | None = None,
        threads: int | None = None,
        **options: int | None,
    ) -> None:
        labels = as_integers([] if rounds is None else rounds, "rounds", np.uint32)
        if rounds is not None and labels.shape != (decoder.check_count,):
            raise InputError(
                f"expected a round for each of {decoder.check_count} detectors, but rounds has the shape "
                f"{labels.shape}; round_size takes the number of detectors in a round"
            )
        self.shots: int = as_count(shots, "shots")
        workers = decoding_threads(threads, decoder._decoder.device, None)
        self._stream = stream = _core.SyndromeStream(decoder._decoder, self.shots, labels, options, workers)
        self._decoder = decoder
        # A pickle keeps the window that was chosen, since a later release may have another default.
        self._arguments = {**options, "window": stream.window, "commit": stream.commit, "threads": threads}
        self._rounds = None if rounds is None else labels.copy()
        self._lock = _core.Lock()  # A push releases the GIL.
        self._is_flat = False
        self.round_count: int = stream.round_count
        self.window: int = stream.window
        """The rounds that are decoded at once."""
        self.commit: int = stream.commit
        """The rounds that each window commits."""

    def push(self, events: ArrayLike, packed: bool = False, *, detectors: int | None = None) -> None:
        """Takes the events of the next detectors, any number of them, and decodes the windows that they fill.

        `events` has a row for each shot, and may be flat if there is one. With `packed`, a row holds eight
        detectors to a byte, as Stim packs them. If its last byte is not full, `detectors` gives their number,
        unless they are the model's last. Bad input leaves the stream as it was.
        """
        rows = as_integers(events, "packed events", np.uint8) if packed else as_bits(events, "events")
        if rows.shape[:-1] != (self.shots,) and not (self.shots == 1 == rows.ndim):
            raise InputError(
                f"expected a row of events for each of {self.shots} shots, but got the shape {rows.shape}"
            )
        width = rows.shape[-1]
        count = width if detectors is None else as_count(detectors, "detectors")
        if not packed:
            if count != width:
                raise InputError(f"detectors is {count}, but a row has {width} events; is packed=True meant?")
            rows = np.ascontiguousarray(np.packbits(rows, axis=-1, bitorder="little"))
        with self._lock:
            if packed and detectors is None:
                left = self._decoder.check_count - self._stream.pushed_detectors
                count = left if width == (left + 7) // 8 else 8 * width
            self._stream.push(rows, count)
            self._is_flat = rows.ndim == 1

    def finish(self) -> NDArray[np.uint8]:
        """Ends the experiments, and returns their `observables`. Every detector must have been pushed."""
        with self._lock:
            self._stream.finish()
        return self.observables

    @property
    def observables(self) -> NDArray[np.uint8]:
        """0 or 1 for each observable: whether the corrections committed so far flip it."""
        return np.unpackbits(
            self.packed_observables, axis=-1, count=self._decoder.observable_count, bitorder="little"
        )

    @property
    def packed_observables(self) -> NDArray[np.uint8]:
        """`observables`, eight to a byte with the first in the lowest bit."""
        with self._lock:
            flips: NDArray[np.uint8] = self._stream.observables()
        return flips if self._is_flat else flips.reshape(self.shots, len(flips) // self.shots)

    @property
    def valid(self) -> Any:
        """Whether every window so far had a correction that meets its syndrome."""
        with self._lock:
            valid = self._stream.valid()
        return bool(valid[0]) if self._is_flat else valid.view(bool)

    @property
    def committed_rounds(self) -> int:
        """The rounds whose correction is final."""
        with self._lock:
            return self._stream.committed_rounds

    @property
    def pushed_detectors(self) -> int:
        """The detectors whose events have come."""
        with self._lock:
            return self._stream.pushed_detectors

    @property
    def wanted_detectors(self) -> int:
        """How many more detectors it takes to fill the next window."""
        with self._lock:
            return self._stream.wanted_detectors

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            checkpoint = self._stream.checkpoint()
        return self._decoder, self.shots, self._rounds, self._arguments, self._is_flat, checkpoint

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        decoder, shots, rounds, arguments, is_flat, checkpoint = state
        SyndromeStream.__init__(self, decoder, shots, rounds=rounds, **arguments)
        self._stream.restore(as_integers(checkpoint, "a stream's saved state", np.uint64))
        self._is_flat = is_flat

    def __repr__(self) -> str:
        done = f"{self.committed_rounds} of {self.round_count} rounds committed"
        return f"<SyndromeStream of {self.shots} shots: {done}>"

    _repr_html_ = attributes_html("shots", "window", "commit", "committed_rounds", "round_count")
