"""Frames whose true LLRs differ widely in size, and textbook decoders in float64 to hold the defaults to."""

from dataclasses import dataclass

import numpy as np

from cavity import codes, ldpc

FRAMES = 256


def draw_ldpc_code(rng):
    k = int(rng.choice([24, 64, 120, 300]))
    match rng.integers(6):
        case 0:
            return ldpc.wifi(648, rng.choice(["1/2", "2/3", "5/6"]))
        case 1:
            return ldpc.construct(2 * k, 3, 6, seed=int(rng.integers(100)))
        case 2:  # Two transmissions, combined.
            return ldpc.combine([ldpc.nr(k, 2 * k), ldpc.nr(k, int(rng.integers(k, 2 * k)), bg=2, rv=2)])
        case 3:  # Faint throughout, with repetition.
            return ldpc.nr(min(k, 64), int(rng.integers(1000, 3000)))
        case _:
            return ldpc.nr(k, int(k * rng.uniform(1.3, 4)))


def draw_turbo_code(rng):
    return codes.load(f"lte:k={rng.choice([40, 128, 256])}")


def draw_convolutional_code(rng):
    name = rng.choice(["7,5", "171,133", "13,15,feedback=13", "171,133,puncture=111001"])
    return codes.load(f"conv:{name},k={rng.integers(4, 11)}")


def draw_amplitudes(rng, kind, code):
    """For each bit of each frame: 0 if it is not sent, and infinite if it is known."""
    shape, place, spare = (FRAMES, code.n), np.arange(code.n), 1 - code.rate
    match kind:
        case "block fading":
            blocks = rng.choice([1, 2, 3, 4, 8, 16])
            return np.sqrt(rng.exponential(size=(FRAMES, blocks)))[:, place * blocks // code.n]
        case "rayleigh":
            return np.sqrt(rng.exponential(size=shape))
        case "a strong part":
            strong = (place - rng.integers(code.n)) % code.n < rng.uniform(0.2, 0.8) * code.n
            return np.broadcast_to(np.where(strong, 10 ** rng.uniform(0.5, 3), 1), shape)
        case "puncturing":
            return np.broadcast_to(1.0 * (rng.random(code.n) > rng.uniform(0.3, 0.7) * spare), shape)
        case "erasures":
            return 1.0 * (rng.random(shape) > rng.uniform(0.3, 0.7) * spare)
        case "known bits":
            return np.where(rng.random(shape) < rng.uniform(0.2, 1) * code.rate, np.inf, 1)
        case "pulsed jamming":
            jammed = rng.random((FRAMES, code.n // 8 + 1)) < rng.uniform(0.2, 0.7) * spare
            return np.where(jammed[:, place // 8], 10 ** rng.uniform(-2, -0.5), 1)
        case "unequal bits":  # As in high-order QAM, each bit of a symbol is half as clear as the one before.
            return np.broadcast_to(0.5 ** (place % rng.integers(2, 6)), shape)


KINDS = (
    "block fading",
    "rayleigh",
    "a strong part",
    "puncturing",
    "erasures",
    "known bits",
    "pulsed jamming",
    "unequal bits",
)


def information(llrs):
    """The mean of 1 - h(1 / (1 + e^|LLR|)), in bits."""
    size = np.minimum(np.abs(llrs), 50)
    return 1 - np.mean(np.logaddexp(0, -size) + size / (1 + np.exp(size))) / np.log(2)


@dataclass
class Frames:
    code: codes.Code
    kind: str
    bits: np.ndarray
    amplitudes: np.ndarray
    noise: np.ndarray
    marker: float  # The size of a known bit's LLR.

    def llrs(self, db=0.0, rows=slice(None)):
        """The true LLRs, with the same noise under a signal that is `db` stronger."""
        signs, amplitudes = 1 - 2.0 * self.code.encode(self.bits[rows]), self.amplitudes[rows]
        gains = np.where(np.isinf(amplitudes), 0, amplitudes) * 10 ** (db / 20)
        return np.where(
            np.isinf(amplitudes), self.marker * signs, 2 * gains * (gains * signs + self.noise[rows])
        )

    def wrong(self, bits, rows=slice(None)):
        return (bits != self.bits[rows]).any(axis=1)

    def __repr__(self):
        return f"{self.code.name} with {self.kind}"


def draw_frames(seed, draw_code):
    """Frames from a code's waterfall to far above it."""
    rng = np.random.default_rng(seed)
    code, kind = draw_code(rng), KINDS[seed % len(KINDS)]
    bits, noise = rng.integers(0, 2, (FRAMES, code.k)), rng.normal(size=(FRAMES, code.n))
    frames = Frames(
        code, kind, bits, draw_amplitudes(rng, kind, code), noise, rng.choice([1e3, 1e30, np.inf])
    )
    wanted, db = code.rate + 0.25 * min(code.rate, 1 - code.rate), 0
    for step in 16, 8, 4, 2, 1, 0.5:
        db += step if information(frames.llrs(db, slice(8))) < wanted else -step
    db += rng.uniform(0, 30) if kind in ("block fading", "a strong part") else rng.uniform(0.5, 4)
    frames.amplitudes = frames.amplitudes * 10 ** (db / 20)
    return frames


def box_plus(a, b):
    sizes = np.abs(a), np.abs(b)
    size = (
        np.minimum(*sizes)
        + np.log1p(np.exp(-sizes[0] - sizes[1]))
        - np.log1p(np.exp(-np.abs(sizes[0] - sizes[1])))
    )
    return np.sign(a) * np.sign(b) * size


def layers_of(checks):
    """Runs of rows that have one degree and share no column, each as an array of their columns."""
    layers, used = [], set()
    for row in np.split(checks.indices, checks.indptr[1:-1]):
        if not layers or len(row) != len(layers[-1][0]) or not used.isdisjoint(row):
            layers.append([])
            used = set()
        layers[-1].append(row)
        used.update(row)
    return [np.array(layer).T for layer in layers]


def sum_product(code, llrs, iterations=50, sure=1e6):
    """Layered. Returns the message bits, and whether each frame ended on a codeword."""
    checks = code.check_matrix.tocsr().astype(int)
    beliefs = np.zeros((checks.shape[1], len(llrs)))
    np.add.at(beliefs, code.sent, np.clip(llrs, -sure, sure).T)
    beliefs[code.known] = sure
    layers = layers_of(checks)
    messages = [np.zeros(beliefs[layer].shape) for layer in layers]
    bits, valid = np.zeros((len(llrs), code.k), int), np.zeros(len(llrs), bool)
    for _ in range(iterations):
        for layer, message in zip(layers, messages, strict=True):
            incoming = beliefs[layer] - message
            # Row 0 joins the edges before each edge, and row 1 those after it.
            ends = np.stack([incoming, incoming[::-1]], axis=1)
            joined = np.full(ends.shape, sure)
            for i in range(1, len(layer)):
                joined[i] = box_plus(joined[i - 1], ends[i - 1])
            message[:] = box_plus(joined[:, 0], joined[::-1, 1])
            beliefs[layer] = incoming + message
        posteriors = beliefs[code.information_positions]
        done = ~valid & ~(checks @ (beliefs < 0) % 2).any(axis=0) & (np.abs(posteriors) > 1e-9).all(axis=0)
        bits[done], valid = posteriors.T[done] < 0, valid | done
        if valid.all():
            break
    return bits, valid


QPP = {40: (3, 10), 128: (15, 32), 256: (15, 32)}  # TS 36.212, table 5.1.3-3


def bcjr(systematic, parity):
    """The posteriors of LTE's constituent code, whose tail is part of both arguments. Time runs down."""
    state, bit = np.arange(8)[:, None], np.arange(2)
    fed = bit ^ (state >> 1 & 1) ^ (state & 1)
    following, output = fed << 2 | state >> 1, fed ^ (state >> 2) ^ (state & 1)
    arrivals = np.argsort(following.ravel(), kind="stable").reshape(8, 2)
    gammas = -(bit[:, None] * systematic[:, None, None] + output[..., None] * parity[:, None, None])
    at_zero = np.where(state == 0, 0, -1e12) + np.zeros(systematic.shape[1])
    alphas, betas = [at_zero], [at_zero]
    for forward, backward in zip(gammas[:-1], gammas[:0:-1], strict=True):
        paths = (alphas[-1][:, None] + forward).reshape(16, -1)
        alphas.append(np.logaddexp(paths[arrivals[:, 0]], paths[arrivals[:, 1]]))
        betas.append(np.logaddexp.reduce(backward + betas[-1][following], axis=1))
    paths = np.array(alphas)[:, :, None] + gammas + np.array(betas[::-1])[:, following]
    sums = np.logaddexp.reduce(paths, axis=1)
    return sums[:, 0] - sums[:, 1]


def log_map(code, llrs, iterations=8, sure=1e4):
    """Returns the message bits, and whether each frame's posteriors all ended above 5."""
    k, heard = code.k, np.clip(llrs, -sure, sure).T
    orders = np.arange(k), np.polyval([*QPP[k][::-1], 0], np.arange(k)) % k
    posteriors, extrinsics = heard[: 3 * k : 3].copy(), np.zeros((2, k, len(llrs)))
    for side in [0, 1] * iterations:
        prior, tail = posteriors[orders[side]] - extrinsics[side], heard[3 * k + 6 * side :][:6]
        found = bcjr(np.vstack([prior, tail[::2]]), np.vstack([heard[1 + side : 3 * k : 3], tail[1::2]]))[:k]
        extrinsics[side] = np.clip(found - prior, -sure, sure)
        posteriors[orders[side]] = prior + extrinsics[side]
    return posteriors.T < 0, (np.abs(posteriors) > 5).all(axis=0)


def discrepancies(llrs, words):
    """For each frame and word, the sum of the sizes of the LLRs that the word goes against."""
    llrs = np.clip(llrs, -1e30, 1e30)
    return np.maximum(llrs, 0) @ words.T + np.maximum(-llrs, 0) @ (1 - words.T)
