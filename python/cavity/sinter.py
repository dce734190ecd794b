"""Decoders for sinter, which this module needs.

Pass `custom_decoders=cavity.sinter.decoders()` to `sinter.collect`, or
`--custom_decoders_module_function cavity.sinter:decoders` to `sinter collect`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cavity import _core
from cavity._extras import require
from cavity.syndrome import SyndromeDecoder

__all__ = ["Decoder", "cuda_decoders", "decoders"]

sinter = require("sinter", "sinter")


class Decoder(sinter.Decoder):  # type: ignore[misc, name-defined]
    """Takes the method and options of `SyndromeDecoder`, `device` among them."""

    def __init__(self, method: str = "auto", **options: Any) -> None:
        self.options = {"method": method, **options}
        _core.check_syndrome_options(self.options)  # Here, rather than later inside a worker.

    def compile_decoder_for_dem(self, *, dem: Any) -> "CompiledDecoder":
        """sinter calls this in each worker."""
        return CompiledDecoder(SyndromeDecoder.from_dem(dem, **self.options))


class CompiledDecoder(sinter.CompiledDecoder):  # type: ignore[misc, name-defined]
    def __init__(self, decoder: SyndromeDecoder) -> None:
        self.decoder = decoder

    def decode_shots_bit_packed(
        self, *, bit_packed_detection_event_data: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        return self.decoder.decode(bit_packed_detection_event_data, packed=True).packed_observables


def _named_decoders(**options: Any) -> dict[str, Decoder]:
    others = {f"cavity-{method}": Decoder(method, **options) for method in ("relay", "bp-osd", "bp-lsd")}
    return {"cavity": Decoder(**options), **others}


def decoders() -> dict[str, Decoder]:
    """The decoders "cavity", "cavity-relay", "cavity-bp-osd" and "cavity-bp-lsd"."""
    return _named_decoders()


def cuda_decoders() -> dict[str, Decoder]:
    """The decoders of `decoders`, under the same names, with `device="cuda"`."""
    return _named_decoders(device="cuda")
