import gzip
import io
import pickle
import random

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import stim

from cavity import SyndromeDecoder

HAMMING = np.array([[1, 0, 1, 0, 1, 0, 1], [0, 1, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 1]])
METHODS = ["auto", "relay", "bp", "bp-osd", "bp-lsd"]


def surface_code(distance, noise):
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=noise,
        before_measure_flip_probability=noise,
    )


def random_dem_text(rng, depth=0):
    def targets():
        return " ".join(rng.choice("DDDL") + str(rng.randrange(4)) for _ in range(rng.randint(1, 3)))

    def line():
        tag = rng.choice(["", "", "[a#b]"])
        kind = rng.randrange(8 if depth < 3 else 7)
        if kind < 4:
            parts = " ^ ".join(targets() for _ in range(rng.randrange(3)))
            return f"{rng.choice(['error', 'ERROR'])}{tag}({rng.choice([0, 1, 0.125, 1e-3])}) {parts} # note"
        if kind == 4:
            return f"detector{tag}(1, 2.5) D{rng.randrange(9)}"
        if kind == 5:
            return f"logical_observable{tag} L{rng.randrange(6)}"
        if kind == 6:
            return f"shift_detectors{tag}(0, 1) {rng.randrange(3)}"
        return f"repeat{tag} {rng.randrange(4)} {{\n{random_dem_text(rng, depth + 1)}\n}}"

    return "\n".join(line() for _ in range(rng.randrange(7)))


def mechanisms_by_stim(dem):
    merged = {}
    for error in (instruction for instruction in dem.flattened() if instruction.type == "error"):
        flipped = frozenset()
        for target in error.targets_copy():
            flipped ^= {str(target)} - {"^"}
        p, q = error.args_copy()[0], merged.get(flipped, 0)
        merged[flipped] = p + q - 2 * p * q
    return merged


def test_the_model_reader_agrees_with_stim():
    rng = random.Random(1)
    texts = [random_dem_text(rng) for _ in range(300)]
    texts.append(str(surface_code(3, 0.01).detector_error_model(decompose_errors=True)))
    for text in texts:
        dem, decoder = stim.DetectorErrorModel(text), SyndromeDecoder.from_dem(text + "\n")
        assert (decoder.check_count, decoder.observable_count) == (dem.num_detectors, dem.num_observables), (
            text
        )
        columns = zip(decoder.check_matrix.toarray().T, decoder.observable_matrix.toarray().T, strict=True)
        ours = [{f"D{i}" for i in d.nonzero()[0]} | {f"L{i}" for i in o.nonzero()[0]} for d, o in columns]
        expected = mechanisms_by_stim(dem)
        assert ours == list(expected), text
        assert decoder.priors == pytest.approx(list(expected.values()))


def test_a_model_comes_as_an_object_text_or_a_file(tmp_path):
    text = "error(0.125) D0 L0"
    path = tmp_path / "my model (1).dem.gz"
    path.write_bytes(gzip.compress(text.encode()))
    for source in stim.DetectorErrorModel(text), text, text.encode(), path, str(path), io.StringIO(text):
        assert SyndromeDecoder.from_dem(source).decode([1]).observables.tolist() == [1]
    with pytest.raises(ValueError, match=r"absent\.dem"):
        SyndromeDecoder.from_dem("absent.dem")
    with pytest.raises(ValueError, match=r"cannot read no such folder/a\.dem"):
        SyndromeDecoder.from_dem("no such folder/a.dem")
    with pytest.raises(ValueError, match=r"compressed by gzip; give its path, or open it with gzip\.open"):
        SyndromeDecoder.from_dem(path.read_bytes())
    with pytest.raises(ValueError, match="Stim finds no error model"):
        SyndromeDecoder.from_dem(stim.Circuit("H 0\nM 0\nDETECTOR rec[-1]"))


@pytest.mark.parametrize(
    "convert",
    [
        scipy.sparse.lil_matrix,
        scipy.sparse.csr_array,
        scipy.sparse.csc_matrix,
        scipy.sparse.dok_array,
        lambda h: scipy.sparse.coo_array(h.astype(bool)),
        lambda h: h.astype(bool),
        lambda h: h.astype(np.int32),
        lambda h: np.asfortranarray(h, float),
        np.ndarray.tolist,
    ],
)
def test_any_kind_of_matrix(convert):
    result = SyndromeDecoder(convert(HAMMING), 0.01).decode(convert(HAMMING.T))
    assert np.array_equal(result.corrections, np.eye(7))
    assert result.valid.all()


@pytest.mark.parametrize("method", METHODS)
def test_single_packed_pickled_and_rebuilt_decoders_all_agree(method):
    dem = surface_code(3, 0.02).detector_error_model()
    shots = dem.compile_sampler(seed=1).sample(200)[0]
    decoder = SyndromeDecoder.from_dem(dem, method)
    result = decoder.decode(shots)
    meets = (result.corrections @ decoder.check_matrix.T % 2 == shots).all(axis=1)
    assert np.array_equal(result.valid, meets)
    assert np.array_equal(result.observables, result.corrections @ decoder.observable_matrix.T % 2)

    padded = np.zeros((200, 9), np.uint8)  # sinter promises only that a row is contiguous.
    padded[:, :3] = np.packbits(shots, axis=1, bitorder="little")
    for other in (
        decoder.decode(padded[:, :3], packed=True, threads=2),
        pickle.loads(pickle.dumps(decoder)).decode(shots),
        pickle.loads(pickle.dumps(result)),
        SyndromeDecoder(
            decoder.check_matrix, decoder.priors, method, observables=decoder.observable_matrix
        ).decode(shots),
    ):
        assert np.array_equal(other.corrections, result.corrections)
    single = decoder.decode(shots[7])
    assert single.valid is bool(result.valid[7])
    assert single.corrections.tolist() == result.corrections[7].tolist()
    assert (
        single.columns().tolist() == result.columns(7).tolist() == np.flatnonzero(single.corrections).tolist()
    )
    assert decoder.decode(shots[:0]).corrections.shape == (0, decoder.column_count)


def test_priors_for_each_shot_and_soft_output():
    decoder = SyndromeDecoder([[1, 1]], 0.1, "bp")
    result = decoder.decode([[1], [1]], priors=[[0.5, 0.1], [0.2, 0.9]], soft=True)
    assert result.corrections.tolist() == [[1, 0], [0, 1]]
    assert result.llrs == pytest.approx(np.log([[1 / 9, 9], [36, 1 / 36]]), abs=1e-5)


def test_bad_input_is_named():
    decoder = SyndromeDecoder(HAMMING, 0.1)
    for call, message in [
        (lambda: decoder.decode([0, 1]), "expected 3 checks in each syndrome, but got 2"),
        (lambda: decoder.decode([0, 1, 0], packed=True), "expected 1 bytes for 3 checks.*packed=False"),
        (lambda: decoder.decode([0, 2, 0]), "only 0 and 1, but got 2"),
        (lambda: decoder.decode([0, -1, 0]), "only 0 and 1, but got -1"),
        (lambda: decoder.decode([128], packed=True), "little-endian"),
        (lambda: decoder.decode([[0, 1, 0]], priors=[0.1] * 7), r"priors of shape \(1, 7\)"),
        (lambda: SyndromeDecoder(HAMMING / 2, 0.1), "only 0 and 1, but got 0.5"),
        (lambda: SyndromeDecoder(HAMMING, [0.1] * 6), "expected 7 priors"),
        (lambda: SyndromeDecoder(HAMMING, -0.1), "between 0 and 1"),
        (lambda: SyndromeDecoder(HAMMING, 0.1, "osd"), "the choices are auto, relay"),
        (lambda: SyndromeDecoder(HAMMING, 0.1, order=3), "unknown option 'order'"),
        (lambda: SyndromeDecoder(HAMMING, 0.1, effort=-1), "effort"),
        (lambda: SyndromeDecoder(HAMMING, 0.1, "bp", effort=2), "effort"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_ten_thousand_decoders_in_a_loop():
    for i in range(10_000):
        assert SyndromeDecoder(HAMMING, 0.01).decode(HAMMING[:, i % 7]).columns().tolist() == [i % 7]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_stops_a_long_batch_and_leaves_the_decoder_usable(threads, interrupted):
    dem = surface_code(7, 0.05).detector_error_model()
    shots = dem.compile_sampler(seed=1).sample(100_000, bit_packed=True)[0]
    decoder = SyndromeDecoder.from_dem(dem)
    before = decoder.decode(shots[0], packed=True)
    with interrupted(0.1):
        decoder.decode(shots, packed=True, threads=threads)
    assert np.array_equal(decoder.decode(shots[0], packed=True).corrections, before.corrections)


@pytest.mark.parametrize("schedule", ["flooding", "layered"])
def test_long_sum_product_gives_no_nan(shared_data, schedule):
    checks = scipy.io.mmread(shared_data / "qec/bb144_hz.mtx.gz")
    syndrome = checks @ np.isin(np.arange(144), [0, 3, 6, 12]) % 2
    decoder = SyndromeDecoder(checks, 0.001, "bp-osd", rule="sum-product", schedule=schedule, max_iter=100)
    result = decoder.decode(syndrome, soft=True)
    assert np.isfinite(result.llrs).all()
    assert np.array_equal(checks @ result.corrections % 2, syndrome)


@pytest.mark.parametrize(
    ("name", "shots", "most_errors"),
    [
        ("bb144_p0.003_z", 2000, 4),
        ("bb144_p0.003_xyz", 200, 1),
        ("bb72_p0.003_xyz", 2000, 18),
        ("colour_d5_p0.001", 10_000, 30),
        ("surface_d5_p0.003", 10_000, 36),
        ("surface_d11_p0.003_folded", 1000, 3),
    ],
)
def test_the_default_is_accurate_on_real_models(shared_data, name, shots, most_errors):
    dem = stim.DetectorErrorModel(gzip.decompress((shared_data / f"qec/{name}.dem.gz").read_bytes()).decode())
    events, flips, _ = dem.compile_sampler(seed=1).sample(shots)
    decoder = SyndromeDecoder.from_dem(dem)
    result = decoder.decode(events)
    assert result.valid.all()
    assert np.array_equal(result.corrections[:200] @ decoder.check_matrix.T % 2, events[:200])
    assert (result.observables != flips).any(axis=1).sum() <= most_errors
