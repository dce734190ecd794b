import json
import pickle

import numpy as np
import pytest

import cavity
from cavity import codes


def test_frames_set_a_convolutional_codes_length(cli):
    word = cli("encode", "--code", "conv:7,5", "--in", "-", stdin="1 0 1 1\n").stdout
    bits = [int(digit) for digit in word if digit in "01"]
    assert bits == [1, 1, 1, 0, 0, 0, 0, 1, 0, 1, 1, 1]
    bits[3] ^= 1
    llrs = " ".join(str(1 - 2 * bit) for bit in bits)
    decoded = cli("decode", "--code", "conv:7,5", "--in", "-", "--format", "json", stdin=llrs).stdout
    assert json.loads(decoded)["bits"] == ["1011"]


@pytest.mark.parametrize("name", ["lte:k=104", "conv:171,133,k=104,puncture=1110"])
def test_round_trip(name):
    code = pickle.loads(pickle.dumps(codes.load(name)))
    bits = np.random.default_rng(0).integers(2, size=(300, code.k))
    llrs = codes.transmit(code.encode(bits), ebn0_db=7, rate=code.rate)
    decoded = code.decode(llrs)
    np.testing.assert_array_equal(decoded.bits, bits)
    np.testing.assert_array_equal(decoded.llrs < 0, bits)
    np.testing.assert_array_equal(code.decode(llrs, threads=0).llrs, decoded.llrs)
    assert decoded.valid.all()


def test_the_all_zero_word_gives_the_rates_of_random_messages():
    # Three iterations leave many frames right but not yet valid.
    runs = [
        cavity.simulate("lte:k=512", 1.5, frames=4000, max_iter=3, all_zero=zero) for zero in (False, True)
    ]
    random, zero = (run.frame_errors[0] for run in runs)
    assert runs[1].points[0]["invalid"] > 2 * zero > 40
    assert abs(random - zero) < 3 * (random + zero) ** 0.5
