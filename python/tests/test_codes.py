import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cavity
from cavity import codes

NAMES = ["wifi:n=648,rate=1/2", "nr:k=100,n=1000", "lte:k=40", "conv:171,133,k=50"]


def send(code, frames, ebn0_db=7.0):
    bits = np.random.default_rng(1).integers(0, 2, (frames, code.k))
    return bits, codes.transmit(code.encode(bits), ebn0_db=ebn0_db, rate=code.rate)


@pytest.mark.parametrize("name", NAMES)
def test_round_trip_in_any_shape_and_type(name):
    code = codes.load(name)
    bits, llrs = send(code, 12)
    decoded = code.decode(llrs)
    assert (decoded.bits == bits).all()
    assert decoded.valid.all()
    assert ((decoded.llrs < 0) == bits).all()
    assert (code.decode(llrs.reshape(3, 4, -1), soft=False).bits == bits.reshape(3, 4, -1)).all()
    assert (code.decode(np.asfortranarray(llrs, np.float64), threads=2).llrs == decoded.llrs).all()
    one = pickle.loads(pickle.dumps(code)).decode(llrs[5].tolist())
    assert one.valid is True
    assert (one.llrs == decoded.llrs[5]).all()
    assert code.decode(llrs[:0]).bits.shape == (0, code.k)
    assert (code.encode(bits.astype(bool)) == code.encode(bits.astype(float))).all()


def test_an_executor_gives_the_local_result():
    code = codes.load(NAMES[0])
    _, llrs = send(code, 300, 1.0)
    local = code.decode(llrs)
    with ThreadPoolExecutor(2) as pool:
        shared = code.decode(llrs, executor=pool)
    for field in ("bits", "llrs", "valid", "iterations"):
        assert (getattr(shared, field) == getattr(local, field)).all()


def test_bad_input_names_its_cause():
    code = codes.load("lte:k=40")
    llrs = np.ones((3, code.n))
    llrs[2, 7] = np.nan
    for call, cause in [
        (lambda: code.decode(llrs), "LLR 7 of frame 2 is NaN"),
        (lambda: code.decode(llrs.T), "transpose"),
        (lambda: code.decode(code.encode([0] * 40)), "LLRs have signs"),
        (lambda: code.encode([2] * 40), "only 0 and 1"),
        (lambda: code.encode([0] * 41), "expected 40 bits"),
        (lambda: codes.load("polar:n=8"), "nr:k="),
        (lambda: codes.transmit([0], ebn0_db=1), "needs the rate"),
        (lambda: codes.transmit([0], p=0.1), "p is for"),
    ]:
        with pytest.raises(cavity.InputError, match=cause):
            call()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("suffix", ["txt", "csv", "npy"])
def test_the_program_agrees_with_python(cli, tmp_path, name, suffix):
    def save(stem, array):
        path = tmp_path / f"{stem}.{suffix}"
        if suffix == "npy":
            np.save(path, array)
        else:
            np.savetxt(path, array, delimiter="," if suffix == "csv" else " ")
        return path

    code = codes.load(name)
    bits, llrs = send(code, 5, 0.0)
    cli("encode", "--code", name, "--in", save("bits", bits), "-o", tmp_path / "words.npy")
    assert (np.load(tmp_path / "words.npy") == code.encode(bits)).all()

    expected = code.decode(llrs)
    decode = "decode", "--code", name, "--in", save("llrs", np.asfortranarray(llrs))
    assert cli(*decode).stdout.split() == ["".join(map(str, row)) for row in expected.bits]
    report = json.loads(cli(*decode, "--format", "json", "--soft-out", tmp_path / "soft.npy").stdout)
    assert report["invalid_frames"] == np.flatnonzero(~expected.valid).tolist()
    assert (np.load(tmp_path / "soft.npy") == expected.llrs).all()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.float32])
def test_arrays_stream_through_the_encoder(cli, tmp_path, dtype):
    code = codes.load("nr:k=100,n=10000")
    bits = np.random.default_rng(1).integers(0, 2, (300, code.k)).astype(dtype)  # Three blocks.
    messages, words = tmp_path / "bits.npy", tmp_path / "words.npy"
    encode = "encode", "--code", "nr:k=100,n=10000", "--in", messages, "-o", words, "--threads", 1
    np.save(messages, bits)
    cli(*encode)
    messages.write_bytes(messages.read_bytes()[:-1])
    assert "the file ends after" in cli(*encode, status=2).stderr
    if dtype is not bool:
        np.save(messages, np.where(np.arange(bits.size).reshape(bits.shape) == 20_003, dtype(2), bits))
        assert "value 3 of frame 200 is 2" in cli(*encode, status=2).stderr
    assert (np.load(words) == code.encode(bits)).all()


def test_flags_of_the_other_decoder_are_refused(cli, examples):
    code = "decode", "--code", examples / "hamming.mtx"
    assert "--osd-order does not apply" in cli(*code, "--in", "-", "--osd-order", 2, status=2).stderr
    assert "--priors is for syndromes" in cli(*code, "--in", "-", "--priors", 0.1, status=2).stderr
    syndromes = *code, "--syndromes", "-", "--priors", 0.1
    assert "--early-stop does not apply" in cli(*syndromes, "--no-early-stop", status=2).stderr


HUGE_SCALES = [2.0**4, 2.0**10, 2.0**50, 2.0**100, 2.0**122]
TINY_SCALES = [2.0**-8, 2.0**-60, 2.0**-125, 2.0**-138]


@pytest.mark.parametrize(
    ("name", "ebn0_db", "method"),
    [
        *(("conv:171,133,k=60", 2.5, method) for method in ["auto", "max-log-map", "log-map"]),
        ("conv:171,133,k=60,puncture=1110", 3.5, "auto"),
        *(("lte:k=40", 2.5, method) for method in ["auto", "max-log-map", "log-map"]),
        *(("wifi:n=648,rate=1/2", 2.5, method) for method in ["auto", "min-sum", "sum-product"]),
        ("nr:k=40,n=120", 3, "auto"),
    ],
)
def test_llrs_may_have_any_scale(name, ebn0_db, method):
    code = codes.load(name)
    bits, llrs = send(code, 200, ebn0_db)
    errors = (code.decode(llrs, method).bits != bits).any(axis=1).sum()
    for scale in HUGE_SCALES + TINY_SCALES:
        decoded = code.decode(llrs.astype(float) * scale, method)
        wrong = (decoded.bits != bits).any(axis=1)
        if scale < 1 and method in ("log-map", "sum-product"):  # These believe that so little is known.
            assert not (wrong & decoded.valid).any(), scale
            continue
        assert wrong.sum() <= errors + 4, scale
        assert 3 < np.median(np.abs(decoded.llrs).astype(float)) / scale < 100, scale


@pytest.mark.parametrize("name", NAMES)
def test_frames_beyond_the_range_of_float32(name, cli, tmp_path):
    code = codes.load(name)
    bits, llrs = send(code, 5, 5.0)
    scaled = llrs * np.c_[[1, 1e300, 1e-300, 1e40, 1e-318]]
    scaled[0, :8] = np.where(code.encode(bits[0])[:8], -1e300, 1e300)  # Known bits set no scale.
    decoded = code.decode(scaled)
    assert (decoded.bits == bits).all() and decoded.valid.all()
    assert (np.signbit(decoded.llrs) == bits).all() and np.isinf(decoded.llrs[1]).all()
    np.save(tmp_path / "in.npy", scaled)
    np.savetxt(tmp_path / "in.txt", scaled)
    for path in "in.npy", "in.txt":
        cli("decode", "--code", name, "--in", tmp_path / path, "--soft-out", tmp_path / "out.npy")
        assert np.load(tmp_path / "out.npy").tobytes() == decoded.llrs.tobytes()
    scaled[3, 2] = np.nan
    with pytest.raises(cavity.InputError, match="LLR 2 of frame 3 is NaN"):
        code.decode(scaled)


@pytest.mark.parametrize("method", ["viterbi", "max-log-map"])
def test_the_likeliest_path_ignores_each_frames_scale(method):
    code = codes.load("conv:23,35,k=50")
    _, llrs = send(code, 5, 1.0)
    scales = 2.0 ** np.c_[[0, 100, -100, 120, 45]]
    plain, scaled = code.decode(llrs, method), code.decode(llrs * scales, method)
    assert (scaled.bits == plain.bits).all()
    assert (scaled.llrs / scales == plain.llrs).all()


def test_a_decoder_outlives_a_change_of_vector_target():
    code = codes.load("wifi:n=648,rate=1/2")
    _, llrs = send(code, 200, 2.0)
    expected, before = code.decode(llrs).llrs, cavity._core.vector_target()
    try:
        for target in ["SSE4", "AVX2", "NEON", ""]:
            cavity._core.limit_vector_target(target)
            assert (code.decode(llrs).llrs == expected).all()
    finally:
        cavity._core.limit_vector_target(before)
