import csv
import gzip
import json
import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import cavity
from cavity import ldpc
from cavity.codes import load, transmit


@pytest.fixture(scope="module")
def fec(shared_data):
    return shared_data / "fec"


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file))


def from_hex(text, count):
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8), count=count)


def messages_for(code, frames):
    return np.random.default_rng(1).integers(0, 2, (frames, code.k), dtype=np.uint8)


def same_matrix(a, b):
    return a.shape == b.shape and (a != b).nnz == 0


def test_nr_encodes_every_lifting_size(fec):
    rows = rows_of(fec / "vectors" / "nr_ldpc_encode.csv.gz")
    assert len(rows) == 204
    for pair in zip(rows[::2], rows[1::2], strict=True):
        bg, z, filler = (int(pair[0][key]) for key in ("bg", "Z", "filler"))
        blocks, length = (22, 66 * z) if bg == 1 else (10, 50 * z)
        k = blocks * z - filler
        code = ldpc.nr(k, length - filler, bg=bg, z=z)
        for row in pair:
            expected = np.delete(from_hex(row["codeword"], length), np.arange(k, k + filler) - 2 * z)
            assert np.array_equal(code.encode(from_hex(row["message"], k)), expected)


def test_nr_chooses_the_graph_and_matches_the_rate(fec):
    rows = rows_of(fec / "vectors" / "nr_ldpc_rate_matched.csv")
    assert len(rows) == 28
    for row in rows:
        code = load(f"nr:k={row['k']},n={row['n']}")
        assert code.check_matrix.shape[1] == {"1": 68, "2": 52}[row["bg"]] * int(row["Z"])
        assert np.array_equal(
            code.encode(from_hex(row["message"], code.k)), from_hex(row["codeword"], code.n)
        )


@pytest.mark.parametrize(("bg", "k", "starts"), [(1, 220, [0, 17, 33, 56]), (2, 100, [0, 13, 25, 43])])
def test_nr_reads_its_circular_buffer_and_interleaves(bg, k, starts):
    buffer = np.arange(20, 680 if bg == 1 else 520)
    for rv, start in enumerate(starts):
        selected = [column for column in np.tile(np.roll(buffer, -10 * start), 3) if not k - 5 <= column < k][
            :900
        ]
        assert list(ldpc.nr(k - 5, 900, bg=bg, z=10, rv=rv).sent) == selected
        interleaved = ldpc.nr(k - 5, 900, bg=bg, z=10, rv=rv, qm=6).sent
        assert np.array_equal(interleaved, np.reshape(selected, (6, 150)).T.ravel())
    limited = ldpc.nr(k, 900, bg=bg, z=10, rv=2, ncb=300).sent
    assert (limited[0], limited.min(), limited.max()) == (170, 20, 319)


def test_nr_repetition_is_combined():
    code = load("nr:k=100,n=1000")
    assert np.bincount(code.sent).max() == 2
    assert cavity.simulate(code, [3.0], frames=500, threads=1).fer[0] < 0.02


def test_soft_combining_decodes_what_no_transmission_can():
    parts = [ldpc.nr(1000, 1200, bg=1), ldpc.nr(1000, 900, bg=1, rv=2, qm=2)]
    bits = messages_for(parts[0], 20)
    llrs = [transmit(part.encode(bits), ebn0_db=0, rate=0.8, seed=i) for i, part in enumerate(parts)]
    assert not any(part.decode(heard).valid.any() for part, heard in zip(parts, llrs, strict=True))
    assert np.array_equal(ldpc.combine(parts).decode(np.hstack(llrs)).bits, bits)
    assert np.array_equal(ldpc.nr(1000, 1200, rv=[0, 2]).sent[1200:], ldpc.nr(1000, 1200, rv=2).sent)
    with pytest.raises(ValueError, match="share k and bg"):
        ldpc.combine([parts[0], ldpc.nr(1000, 3000)])


def test_wifi_tables(fec):
    table = rows_of(fec / "tables" / "wifi_base.csv")
    for n, rate in {(row["n"], row["rate"]) for row in table}:
        shifts = [
            [int(row[f"c{j}"]) for j in range(24)] for row in table if (row["n"], row["rate"]) == (n, rate)
        ]
        assert same_matrix(
            ldpc.wifi(n, rate).check_matrix, ldpc.quasi_cyclic(shifts, int(n) // 24).check_matrix
        )
    for name, file in [("n=648,rate=5/6", "WIFI_540_648.alist"), ("n=1944,rate=1/2", "WIFI_972_1944.qc")]:
        assert same_matrix(load(f"wifi:{name}").check_matrix, load(fec / "matrices" / file).check_matrix)


DVB_RATES = ["1/4", "1/3", "2/5", "1/2", "3/5", "2/3", "3/4", "4/5", "5/6", "8/9", "9/10"]


def test_dvbs2_tables(fec):
    table = rows_of(fec / "tables" / "dvbs2_addresses.csv")
    for name, n, k in {(row["table"], int(row["n"]), int(row["k"])) for row in table}:
        code = ldpc.dvbs2(n, DVB_RATES[int(name[1:]) - 1])
        assert (code.k, code.circulant_size) == (k, 360)
        checks = code.check_matrix
        for row in (row for row in table if row["table"] == name):
            column = 360 * int(row["group"])
            addresses = checks.indices[checks.indptr[column] : checks.indptr[column + 1]]
            assert sorted(addresses) == sorted(map(int, row["addresses"].split()))
        bits = messages_for(code, 1)[0]
        word = code.encode(bits)
        assert not (checks @ word % 2).any()
        result = code.decode(transmit(word, ebn0_db=4.5, rate=code.rate))
        assert result.valid
        assert np.array_equal(result.bits, bits)
    from_file = load(fec / "matrices" / "DVB-S2_64800x32400.alist.gz")
    assert from_file.circulant_size == 360
    assert same_matrix(from_file.check_matrix, ldpc.dvbs2(64800, "1/2").check_matrix)


@pytest.mark.parametrize(
    ("file", "k", "n"),
    [
        ("DEBUG_6_3.alist", 3, 6),
        ("CCSDS_64_128.alist", 64, 128),
        ("MACKAY_504_1008.alist", 504, 1008),
        ("10GBPS-ETHERNET_1723_2048.alist", 1723, 2048),
        ("AR4JA_4096_8192.qc", 4096, 8192),
    ],
)
def test_any_matrix_has_an_encoder(fec, file, k, n):
    code = load(fec / "matrices" / file)
    assert (code.k, code.n) == (k, n)
    bits = messages_for(code, 5)
    words = ldpc.LdpcCode(code.check_matrix, information_positions=code.information_positions).encode(bits)
    assert not (code.check_matrix @ words.T % 2).any()
    assert np.array_equal(words[:, code.information_positions], bits)
    assert np.array_equal(words[:, code.sent], code.encode(bits))


# The code, the published curve's name, decoder and schedule, our options, and a point of the curve.
PUBLISHED = [
    ("WIMAX_288_576.alist", "WIMAX_288_576", "SPA", "flooding", {"method": "sum-product"}, 1.5),
    ("WIMAX_288_576.alist", "WIMAX_288_576", "SPA", "horizontal_layered", {}, 1.75),
    (
        "WIMAX_288_576.alist",
        "WIMAX_288_576",
        "NMS",
        "horizontal_layered",
        {"method": "min-sum", "scaling": 0.825},
        1.5,
    ),
    ("CCSDS_64_128.alist", "CCSDS_64_128", "SPA", "horizontal_layered", {}, 3.0),
    ("10GBPS-ETHERNET_1723_2048.alist", "10GBPS-ETHERNET_1723_2048", "SPA", "horizontal_layered", {}, 3.2),
    ("wifi:n=648,rate=5/6", "WIFI_540_648", "SPA", "horizontal_layered", {"method": "sum-product"}, 3.5),
    ("dvbs2:n=16200,rate=3/4", "DVB-S2_16200_11880", "SPA", "flooding", {"method": "sum-product"}, 2.8),
    ("nr:k=500,n=1000", "NR_LDPC_1000_500", "SPA", "flooding", {"method": "sum-product"}, 1.25),
]


@pytest.mark.parametrize(("name", "curve", "decoder", "schedule", "options", "ebn0_db"), PUBLISHED)
def test_published_error_rates(fec, name, curve, decoder, schedule, options, ebn0_db):
    point = next(
        row
        for row in rows_of(fec / "references.csv")
        if (row["code"], row["decoder"], row["schedule"], row["channel"])
        == (curve, decoder, schedule, "AWGN")
        and float(row["ebn0_db"]) == ebn0_db
    )
    rates = cavity.simulate(
        name if ":" in name else fec / "matrices" / name,
        [ebn0_db],
        errors=100,
        threads=1,
        schedule=schedule.removeprefix("horizontal_"),
        max_iter=int(point["iterations"]),
        **options,
    )
    counts = [
        (rates.frame_errors[0], rates.frames[0]),
        (int(point["frame_errors"]), int(float(point["frames"]))),
    ]
    assert scipy.stats.fisher_exact([[errors, frames - errors] for errors, frames in counts]).pvalue > 0.003


@pytest.mark.parametrize(
    ("name", "channel", "level", "worse_level", "frames"),
    [
        ("nr:k=400,n=2000", "awgn", 0.0, -0.1, 1000),
        ("nr:k=400,n=2000", "rayleigh", 0.8, 0.7, 1000),
        ("wifi:n=648,rate=5/6", "bsc", 0.0135, 0.0143, 2000),
        ("wifi:n=648,rate=1/2", "bec", 0.43, 0.438, 1000),
    ],
)
def test_the_default_is_within_a_tenth_of_a_db_of_sum_product(name, channel, level, worse_level, frames):
    code = load(name)
    bits = messages_for(code, frames)

    def errors(method, level):
        noise = {"p": level} if channel in ("bsc", "bec") else {"ebn0_db": level, "rate": code.rate}
        decoded = code.decode(transmit(code.encode(bits), channel=channel, **noise), method, max_iter=20)
        return (decoded.bits != bits).any(axis=1).sum()

    assert 50 < errors("auto", level) < errors("sum-product", worse_level)


@pytest.mark.parametrize("method", ["auto", "sum-product", "min-sum"])
@pytest.mark.parametrize(("channel", "p"), [("bsc", 0.5), ("bec", 0.8)])
def test_hopeless_channels_fail_even_for_the_all_zero_word(method, channel, p):
    rates = cavity.simulate(
        "wifi:n=648,rate=1/2", channel=channel, p=[p], all_zero=True, frames=20, method=method
    )
    assert rates.fer[0] == 1


@pytest.mark.parametrize("method", ["auto", "sum-product", "min-sum"])
def test_llrs_scaled_by_16_decode(method):
    code = ldpc.nr(8448, 25344)
    bits = messages_for(code, 4)
    llrs = transmit(code.encode(bits), ebn0_db=4, rate=code.rate)
    assert np.array_equal(code.decode(16 * llrs, method).bits, bits)


@pytest.mark.parametrize("method", ["auto", "sum-product", "min-sum"])
def test_erasures_fail_exactly_where_peeling_does(method):
    code = load("wifi:n=648,rate=1/2")
    llrs = transmit(code.encode(messages_for(code, 100)), channel="bec", p=0.44)
    checks, erased = code.check_matrix.astype(int), llrs.T == 0
    while (found := erased & (checks.T @ (checks @ erased == 1) > 0)).any():
        erased &= ~found
    left = erased[code.information_positions].T
    assert 10 < left.any(axis=1).sum() < 90
    assert np.array_equal(code.decode(llrs, method, max_iter=100).llrs == 0, left)


def test_edge_growth_leaves_few_cycles_of_length_six():
    def six_cycles(code):
        checks = code.check_matrix.astype(int)
        overlaps = (checks @ checks.T).toarray()
        np.fill_diagonal(overlaps, 0)
        assert overlaps.max() == 1
        return np.trace(np.linalg.matrix_power(overlaps, 3)) // 6 - code.n

    assert six_cycles(load("regular:3,6,n=504")) > 120
    assert six_cycles(load("peg:3,6,n=504")) < 12


def test_matrices_of_any_type_give_one_code():
    dense = ldpc.construct(60, {2: 0.4, 4: 0.6}, 6, seed=2).check_matrix.toarray()
    expected = ldpc.LdpcCode(dense).encode(np.eye(ldpc.LdpcCode(dense).k))
    for matrix in (
        dense.tolist(),
        dense.astype(bool),
        np.asfortranarray(dense, float),
        scipy.sparse.lil_matrix(dense),
    ):
        assert np.array_equal(ldpc.LdpcCode(matrix).encode(np.eye(len(expected))), expected)
    code = ldpc.LdpcCode(dense, punctured=[3, 4], known=[0])
    assert (code.n, code.k, list(code.punctured)) == (57, len(expected) - 1, [3, 4])


def test_a_pickle_outlives_its_file(tmp_path):
    ldpc.construct(96, 3, 6).save(tmp_path / "h.alist")
    for code in (load(tmp_path / "h.alist"), ldpc.combine([ldpc.nr(50, 80), ldpc.nr(50, 60, rv=2)])):
        stored = pickle.dumps(code)
        (tmp_path / "h.alist").unlink(missing_ok=True)
        bits = messages_for(code, 3)
        assert np.array_equal(pickle.loads(stored).encode(bits), code.encode(bits))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wifi:n=1000,rate=1/2", "648, 1296, 1944"),
        ("wifi:n=648,rate=1/3", "1/2, 2/3, 3/4, 5/6"),
        ("dvbs2:n=16200,rate=9/10", "5/6, 8/9, not 9/10"),
        ("dvbs2", "64800, 16200"),
        ("nr:k=9000,n=20000", "1 to 8448"),
        ("nr:k=8000,n=9000,z=100", "are 384, not 100"),
        ("nr:k=100,n=301,qm=2", "whole number of symbols"),
        ("nr:k=100,n=300,rv=4", "0, 1, 2 or 3"),
        ("nr:k=100", "need k and n"),
        ("peg:n=100", "need degrees and n"),
    ],
)
def test_a_bad_name_says_what_is_valid(name, message):
    with pytest.raises(ValueError, match=message):
        load(name)


def test_convert_saves_a_constructed_code(cli, tmp_path):
    summary = cli("convert", "peg:3,6,n=96,seed=4", tmp_path / "h.alist", "--format", "json").stdout
    assert json.loads(summary)["n"] == 96
    assert same_matrix(
        load(tmp_path / "h.alist").check_matrix, ldpc.construct(96, 3, 6, peg=True, seed=4).check_matrix
    )


@pytest.mark.parametrize("file", ["h.alist", "h.qc", "h.mtx", None])
def test_syndromes_take_any_code(cli, tmp_path, file):
    name = "wifi:n=648,rate=1/2"
    code = load(name)
    if file:
        code.save(name := tmp_path / file)
    error = np.isin(np.arange(code.n), [5, 300, 647]).astype(int)
    (tmp_path / "s.01").write_text("".join(map(str, code.check_matrix @ error % 2)))
    found = cli("decode", "--code", name, "--syndromes", tmp_path / "s.01", "--priors", 0.01)
    assert found.stdout.strip() == "".join(map(str, error))
