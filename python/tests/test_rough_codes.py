"""The default decoders of channel codes, on frames that are unlike those of Gaussian noise."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rough import codes as rough
from rough import each_seed

ITERATIVE = pytest.mark.parametrize(
    "draw_code", [rough.draw_ldpc_code, rough.draw_turbo_code], ids=["ldpc", "turbo"]
)
REFERENCES = {rough.draw_ldpc_code: rough.sum_product, rough.draw_turbo_code: rough.log_map}


def assert_about_as_good(frames, wrong, other):
    """A frame on the edge may go either way, so the counts may differ by three standard deviations."""
    lost, won = (wrong & ~other).sum(), (other & ~wrong).sum()
    assert lost - won <= 3 * np.sqrt(max(lost + won, 1)), frames


@ITERATIVE
@each_seed(16)
def test_the_default_is_within_a_tenth_of_a_decibel_of_float_decoding(seed, draw_code):
    frames = rough.draw_frames(seed, draw_code)
    lost = np.flatnonzero(frames.wrong(frames.code.decode(frames.llrs()).bits))[:24]
    if len(lost) > 0:
        bits, valid = REFERENCES[draw_code](frames.code, frames.llrs(-0.1, lost))
        # Frames on the edge go either way: float decoding too wins some of its lost ones on a weaker signal.
        assert (valid & ~frames.wrong(bits, lost)).sum() <= 2 + len(lost) // 8, frames


@ITERATIVE
def test_the_references_decode(draw_code):
    for seed in range(3):
        frames = rough.draw_frames(seed, draw_code)
        bits, valid = REFERENCES[draw_code](frames.code, frames.llrs(20, slice(4)))
        assert valid.all() and not frames.wrong(bits, slice(4)).any(), frames


@each_seed(32)
def test_viterbi_finds_the_likeliest_word_at_any_scale(seed):
    frames = rough.draw_frames(seed, rough.draw_convolutional_code)
    code, llrs = frames.code, frames.llrs()
    least = rough.discrepancies(llrs, code.encode(list(itertools.product([0, 1], repeat=code.k)))).min(axis=1)
    for scale in 1, 2.0**-70, 2.0**70:
        found = rough.discrepancies(llrs, code.encode(code.decode(scale * llrs).bits)).diagonal()
        assert_allclose(found, least, rtol=1e-5, atol=1e-5, err_msg=f"{frames} times {scale}")


@ITERATIVE
@each_seed(32)
def test_the_order_of_frames_changes_nothing(seed, draw_code):
    frames = rough.draw_frames(seed, draw_code)
    rng = np.random.default_rng(seed)
    llrs = frames.llrs() * rng.choice([1, 1, 1 / 16, 16], (rough.FRAMES, 1))
    chosen = rng.permutation(rough.FRAMES)[: rng.choice([1, 7, rough.FRAMES])]
    whole, part = frames.code.decode(llrs), frames.code.decode(llrs[chosen])
    for field in "bits", "llrs", "valid", "iterations":
        assert_array_equal(getattr(part, field), getattr(whole, field)[chosen], f"{field} of {frames}")


@ITERATIVE
@each_seed(32)
def test_adding_a_codeword_adds_its_message(seed, draw_code):
    frames = rough.draw_frames(seed, draw_code)
    code, llrs = frames.code, frames.llrs()
    shift = np.random.default_rng(seed).integers(0, 2, frames.bits.shape)
    plain, shifted = code.decode(llrs), code.decode(llrs * (1 - 2.0 * code.encode(shift)))
    wrong = frames.wrong(plain.bits) | ~plain.valid, frames.wrong(shifted.bits ^ shift) | ~shifted.valid
    assert_about_as_good(frames, *wrong)
    assert_about_as_good(frames, *wrong[::-1])


@ITERATIVE
@each_seed(32)
def test_a_wrong_scale_costs_less_than_a_decibel(seed, draw_code):
    frames = rough.draw_frames(seed, draw_code)
    weaker = frames.wrong(frames.code.decode(frames.llrs(-1)).bits)
    # A frame that is strong in parts and 16 times too faint could be true, and is believed.
    for scale in [1e-20, 16, 1e20] + [1 / 16] * (frames.kind not in ("block fading", "a strong part")):
        wrong = frames.wrong(frames.code.decode(scale * frames.llrs()).bits)
        assert_about_as_good((frames, scale), wrong, weaker)
