"""Decoders for sinter, which this module needs.

Pass `custom_decoders=cavity.sinter.decoders()` to `sinter.collect`, or
`--custom_decoders_module_function cavity.sinter:decoders` to `sinter collect`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cavity import _core
from cavity._arrays import as_real
from cavity._extras import require
from cavity.syndrome import SyndromeDecoder

__all__ = ["Decoder", "cuda_decoders", "decoders", "post_selecting_decoders"]

sinter = require("sinter", "sinter")


class Decoder(sinter.Decoder):  # type: ignore[misc, name-defined]
    """Takes the method and options of `SyndromeDecoder`, `device` among them.

    With `stream`, it decodes as `SyndromeDecoder.stream` does, and also takes `window`, `commit` and
    `round_size`. With `min_gap`, it discards the shots whose gap is below that many nats.
    """

    stream_options: dict[str, Any] | None = None
    min_gap: float | None = None

    def __init__(
        self, method: str = "auto", *, stream: bool = False, min_gap: float | None = None, **options: Any
    ) -> None:
        windows = {name: options.pop(name) for name in ("window", "commit", "round_size") if name in options}
        if windows and not stream:
            raise _core.InputError(f"{next(iter(windows))} is an option of streams; give stream=True")
        if min_gap is not None:
            self.min_gap = as_real(min_gap, "min_gap")
            if not self.min_gap >= 0:
                raise _core.InputError(f"min_gap must be at least 0, but got {min_gap}")
            if stream or method != "auto":
                raise _core.InputError("min_gap needs whole shots and the method auto")
        self.options = {"method": method, **options}
        self.stream_options = windows if stream else None
        # They are checked here, rather than later inside a worker.
        _core.check_syndrome_options(self.options)
        _core.check_stream_options(windows)

    def compile_decoder_for_dem(self, *, dem: Any) -> "CompiledDecoder":
        """sinter calls this in each worker."""
        return CompiledDecoder(
            SyndromeDecoder.from_dem(dem, **self.options), self.stream_options, self.min_gap
        )


class CompiledDecoder(sinter.CompiledDecoder):  # type: ignore[misc, name-defined]
    def __init__(
        self,
        decoder: SyndromeDecoder,
        stream_options: dict[str, Any] | None = None,
        min_gap: float | None = None,
    ) -> None:
        self.decoder = decoder
        self.min_gap = min_gap
        self.stream_options = stream_options

    def decode_shots_bit_packed(
        self, *, bit_packed_detection_event_data: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        events = bit_packed_detection_event_data
        if self.min_gap is not None:
            # sinter discards a shot whose prediction has one more byte that is not 0.
            result = self.decoder.decode(events, packed=True, confidence=True)
            return np.column_stack([result.packed_observables, result.gap < self.min_gap])
        if self.stream_options is None or len(events) == 0:
            return self.decoder.decode(events, packed=True).packed_observables
        stream = self.decoder.stream(len(events), **self.stream_options)
        stream.push(events, packed=True)
        stream.finish()
        return stream.packed_observables


def _named_decoders(**options: Any) -> dict[str, Decoder]:
    others = {f"cavity-{method}": Decoder(method, **options) for method in ("relay", "bp-osd", "bp-lsd")}
    return {"cavity": Decoder(**options), "cavity-stream": Decoder(stream=True, **options), **others}


def decoders() -> dict[str, Decoder]:
    """The decoders "cavity", "cavity-stream", "cavity-relay", "cavity-bp-osd" and "cavity-bp-lsd"."""
    return _named_decoders()


def cuda_decoders() -> dict[str, Decoder]:
    """The decoders of `decoders`, under the same names, with `device="cuda"`."""
    return _named_decoders(device="cuda")


def post_selecting_decoders() -> dict[str, Decoder]:
    """The decoders "cavity-gap-1" to "cavity-gap-30", which discard the shots whose gap is below that."""
    return {f"cavity-gap-{gap}": Decoder(min_gap=gap) for gap in range(1, 31)}
