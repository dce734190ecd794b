"""Fresh shots of a detector error model, and the decoders that take them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ldpc
import numpy as np
import pymatching
import relay_bp
import scipy.io
import scipy.sparse
import scipy.stats
import stim
import tesseract_decoder

from bench._common import DATA, read_unzipped
from cavity import SyndromeDecoder

COLUMNS = ["Work", "Shots", "Shots/s", "Errors a shot (95%)", "Peer", "Its shots", "Its shots/s", "Ratio"]
COLUMNS += ["Errors on its shots: ours / its"]
Rows = Iterator[list[object]]


@dataclass
class Settings:
    scale: float = 1
    seed: int = 20270101


settings = Settings()


@dataclass
class Run:
    wrong: np.ndarray
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.wrong) / self.seconds


class Workload:
    """A model and fresh shots of it."""

    def __init__(self, text: str, shots: int) -> None:
        self.text = text
        self.dem = stim.DetectorErrorModel(text)
        sampler = self.dem.compile_sampler(seed=settings.seed)
        self.events, self.flips, _ = sampler.sample(max(100, int(shots * settings.scale)), bit_packed=True)
        decoder = SyndromeDecoder.from_dem(text)
        self.checks = scipy.sparse.csr_matrix(decoder.check_matrix)
        self.observables = decoder.observable_matrix
        self.priors = decoder.priors

    def in_batches(
        self,
        predict: Callable[[np.ndarray], Any],
        size: int = 10**5,
        shots: int | None = None,
        seconds: float = np.inf,
    ) -> Run:
        """Stops after the batch in which the time runs out."""
        events, batches = self.events[:shots], []
        start = time.process_time()
        for first in range(0, len(events), size):
            batches.append(predict(events[first : first + size]))
            if (spent := time.process_time() - start) > seconds * settings.scale:
                break
        predicted = np.vstack(batches)[:, : self.flips.shape[1]]
        return Run((predicted != self.flips[: len(predicted)]).any(axis=1), spent)

    def ours(self, method: str = "auto", shots: int | None = None, **options: object) -> Run:
        decoder = SyndromeDecoder.from_dem(self.text, method, **options)
        decoder.decode(self.events[:1], packed=True)
        return self.in_batches(
            lambda events: decoder.decode(events, packed=True).packed_observables, shots=shots
        )

    def one_at_a_time(
        self, correct: Callable[[np.ndarray], Any], seconds: float, shots: int | None = None
    ) -> Run:
        """Takes the prefix of the shots that fits in the time. Only `correct` is timed."""
        spent, wrong = 0.0, []
        for events, flips in zip(self.events[:shots], self.flips, strict=False):
            syndrome = np.unpackbits(events, count=self.checks.shape[0], bitorder="little")
            start = time.process_time()
            correction = correct(syndrome)
            spent += time.process_time() - start
            wrong.append((np.packbits(self.observables @ correction % 2, bitorder="little") != flips).any())
            if spent > seconds * settings.scale:
                break
        return Run(np.array(wrong), spent)

    def relay_bp(self, solutions: int, seconds: float) -> Run:
        """With its authors' settings for bicycle codes."""
        legs = {"pre_iter": 80, "num_sets": 300, "set_max_iter": 60, "stop_nconv": solutions}
        peer = relay_bp.RelayDecoderF32(
            self.checks, self.priors, gamma0=0.1, gamma_dist_interval=(-0.24, 0.66), **legs
        )
        return self.one_at_a_time(peer.decode, seconds)

    def correlated_matching(self) -> Run:
        """The model's errors must be decomposed."""
        peer = pymatching.Matching.from_detector_error_model(self.dem, enable_correlations=True)
        keywords = {"bit_packed_shots": True, "bit_packed_predictions": True, "enable_correlations": True}
        peer.decode_batch(self.events[:1], **keywords)
        return self.in_batches(partial(peer.decode_batch, **keywords))

    def tesseract(self, preset: str, seconds: float) -> Run:
        """With one of the settings that its authors publish for sinter."""
        presets = tesseract_decoder.make_tesseract_sinter_decoders_dict()
        decode = presets[f"tesseract-{preset}"].compile_decoder_for_dem(dem=self.dem).decode_shots_bit_packed
        return self.in_batches(lambda rows: decode(bit_packed_detection_event_data=rows), 1, seconds=seconds)

    def ldpc(self, seconds: float, decoder: Any = ldpc.BpOsdDecoder, **search: object) -> Run:
        bp = {"bp_method": "minimum_sum", "ms_scaling_factor": 0.625, "schedule": "parallel", "max_iter": 30}
        return self.one_at_a_time(
            decoder(self.checks, error_channel=list(self.priors), **bp, **search).decode, seconds
        )


def model_text(name: str) -> str:
    return read_unzipped(DATA / f"qec/{name}.dem.gz")


def circuit_text(path: Path) -> str:
    """The detector error model of a stored circuit."""
    return str(stim.Circuit(read_unzipped(path)).detector_error_model())


def code_capacity_text(code: str, prior: float) -> str:
    checks, logicals = (
        scipy.io.mmread(DATA / f"qec/{code}_{part}.mtx.gz").T.tolil() for part in ("hx", "lx")
    )
    return "".join(
        " ".join([f"error({prior})", *(f"D{i}" for i in detectors), *(f"L{i}" for i in observables), "\n"])
        for detectors, observables in zip(checks.rows, logicals.rows, strict=True)
    )


def compare(work: str, ours: Run, peer_name: str, peer: Run) -> list[object]:
    errors, shots, common = int(ours.wrong.sum()), len(ours.wrong), min(len(ours.wrong), len(peer.wrong))
    low, high = scipy.stats.binomtest(errors, shots).proportion_ci()
    return [
        *(work, f"{shots:,}", f"{ours.rate:,.0f}", f"{errors / shots:.1e} ({low:.1e} to {high:.1e})"),
        *(
            peer_name,
            f"{len(peer.wrong):,}",
            f"{peer.rate:,.{0 if peer.rate > 100 else 1}f}",
            ours.rate / peer.rate,
        ),
        f"{ours.wrong[:common].sum()} / {peer.wrong[:common].sum()}",
    ]
