"""Input past the limits of docs/limits.md is refused, with its cause, in 5 s and 1 GB of address space."""

import gzip
import re
import subprocess
from functools import cache

import pytest
from cli_jobs import JOBS, Job
from locations import PROGRAM

BANNER = "%%MatrixMarket matrix coordinate real general\n"
TERA = 10**12
MEMORY = r"needs [\d.e+]+ [KMGTPE]iB of memory"


def npy(shape, order=False):
    header = repr({"descr": "<f8", "fortran_order": order, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header


def network(parents):
    names = [f"p{i}" for i in range(parents)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}\n" for name in ["c", *names])
    return text + f"probability (c | {', '.join(names)}) {{ default 0.5 0.5; }}"


MODELS = [
    ("a.uai", f"MARKOV {TERA}", "number of variables .at most 1073741824"),
    ("a.uai", "MARKOV 1000000000 2 2", "the file ends"),
    ("a.uai", f"MARKOV 1 {TERA}", "number of states .at most 16777216"),
    ("a.uai", f"MARKOV 1 2 {TERA}", "number of factors .at most 2147483648"),
    ("a.uai", f"MARKOV 1 2 1 {TERA}", "at most 64"),
    ("a.uai", f"MARKOV 2 1000000 1000000 1 2 0 1 {TERA}", "entries .at most 1073741824"),
    ("a.uai", "MARKOV 2 30000 30000 1 2 0 1 900000000 1", "the file ends"),
    ("a.fg", f"{TERA}", "number of factors .at most"),
    ("a.fg", "1 3 0 1 2 16000000 16000000 16000000 0", "64 bits"),
    ("a.bif", network(40), "2.2e.12 entries; the limit is"),
    ("a.bif", network(28), MEMORY),
    ("a.bif", f"variable a {{ type discrete [{TERA}] {{ b }}; }}", f"claims {TERA} states"),
    ("a.bif", "network a " + "{" * 10**6, "the file ends"),
    ("a.net", "node a { states = (b); } potential (a) { data = " + "(" * 10**6, "needs 1 numbers"),
    ("a.xmlbif", "<a>" * 10**6 + "</a>" * 10**6, "expected one <BIF>"),
]
MATRICES = [
    ("a.mtx", f"{BANNER}{TERA} 3 0", "rows .at most 1073741824"),
    ("a.mtx", f"{BANNER}3 {TERA} 0", "columns .at most 1073741824"),
    ("a.mtx", f"{BANNER}3 3 {TERA}", "entries .at most 2147483648"),
    ("a.mtx", f"{BANNER}3 3 2000000000\n1 1 1", "the file ends after 1"),
    ("a.mtx", BANNER.replace("coordinate", "array") + "1000000 1000000\n1", "the file ends after 1"),
]
EMPTY_MATRICES = [("a.mtx", f"{BANNER}{size} 0", MEMORY) for size in ("1000000000 1", "1 1000000000")]
ARRAYS = [
    ("a.npy", npy((TERA, 1)), MEMORY),
    ("a.npy", npy((TERA, TERA)), "claims 1e.24 numbers"),
    ("a.npy", npy((TERA, TERA, 0), order=True), "claims 1e.24 numbers"),
    ("a.npy", npy((1,) * 1000), "1000 axes; the limit is 64"),
    ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff", "header claims 4294967295 bytes"),
]
ERROR_MODELS = [
    ("a.dem", f"repeat {TERA} {{\nerror(0.1) D0\n}}", "unrolls to 3e.12 errors and targets"),
    ("a.dem", "repeat 80000000 {\nerror(0.1) D0\n}", MEMORY),
    ("a.dem", "repeat 2 {\n" * 10**5, "nest only 256 deep"),
    ("a.dem", f"shift_detectors {TERA}\ndetector D0", "1e.12 detectors"),
    ("a.dem", "error(0.1) D1000000000", MEMORY),
    ("a.dem", f"error(0.1) L{TERA}", "16777216"),
]
CODES = [
    *MATRICES[::2],
    *EMPTY_MATRICES,
    ("a.mtx", f"{BANNER}30000000 1 0", MEMORY),
    ("a.alist", f"{TERA} 3", "columns .at most 1073741824"),
    ("a.alist", "1000000000 1000000000 3 6 3 3", "the file ends"),
    ("a.qc", f"2 1 {TERA}\n0 0", "block .at most 1073741824"),
    ("a.qc", "2 1 1000000000\n0 0", "exceed the limits"),
    ("a.qc", "2 1 100000000\n0 0", MEMORY),
]
PAST_LIMITS = {
    **dict.fromkeys(["simulate --code", "convert a code", "encode", "threshold", "exit-chart"], CODES),
    "encode --in": [("a.npy", npy((TERA, 4)), "the file ends after 0"), *ARRAYS[1:]],
    "decode LLRs": [("a.npy", npy((TERA, 7), order=True), MEMORY), ("a.npy", npy((1, TERA)), "a row holds")],
    "simulate --resume": [
        ("a.json", '{"points": ' + "[" * 10**6 + "]" * 10**6 + "}", "expected the output of a simulation"),
    ],
    "solve": [*MATRICES, ("a.mtx", f"{BANNER}1000000000 1000000000 0", "may have 134217728 rows")],
    "solve --rhs": ARRAYS,
    "sat": [
        ("a.cnf", f"p cnf {TERA} 1", "variables .at most 1073741824"),
        ("a.cnf", f"p cnf 1 {TERA}", "clauses .at most 2147483648"),
        ("a.cnf", "p cnf 1 2000000000\n1 0", "but the file has 1"),
        ("a.cnf", f"{TERA} 0", "the limit is 1073741824"),
        ("a.cnf", "1000000000 0", MEMORY),
    ],
    "color": [
        ("a.col", f"p edge {TERA} 1", "vertices .at most 1073741824"),
        ("a.col", f"e 1 {TERA}", "the limit is 1073741824"),
        ("a.col", "p edge 1000000000 0", MEMORY),
    ],
    "infer": [*MODELS, ("a.uai", "MARKOV 1000" + " 16000000" * 1000 + " 0", MEMORY)],
    "inspect": MODELS[::3],
    "convert": [*MODELS[1::3], ("a.fg", "1 2 0 1 1000000 1000000 1 0 1", "1e.12 entries; the limits")],
    "infer --evidence": [
        ("a.evid", f"{TERA} 0 0", f"expected {TERA} pairs"),
        ("a.json", '{"soil": ' + "[" * 10**6, "expected a likelihood's weight"),
    ],
    "infer --regions": [("a.json", "[" * 10**6, "expected a variable's name")],
    "infer --cases": [("a.csv", 'soil\n"' + "a\n" * 10**6, "is never closed")],
    "inspect a matrix": MATRICES,
    "decode --dem": ERROR_MODELS,
    "decode --in": [("a.dets", f"shot D{TERA}", f"D{TERA}")],
    "decode --code": MATRICES + EMPTY_MATRICES,
    "decode --priors": [("a.txt", "1e999", "too large for float64")],
    "simulate": ERROR_MODELS,
    "estimate": MATRICES + EMPTY_MATRICES + ARRAYS,
    "estimate --observations": EMPTY_MATRICES + ARRAYS,
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_claims_and_nesting(name, tmp_path):
    job = Job(name, tmp_path)
    for file, content, cause in PAST_LIMITS[name]:
        message = job.give(file, content if isinstance(content, bytes) else content.encode()).refusal()
        assert re.search(cause, message), content[:80]


CODE_NAMES = {
    "regular:3,6,n=4e9": "may have 4194304 edges",
    "peg:3,6,n=1e12": "n must be at most 4294967295",
    "irregular:lambda=1e9,rho=6,n=1000": "at most 4194304",
    "regular:1000,2000,n=4000": "too dense to construct",
    "nr:k=4e9,n=4e9": "a k from 1 to 8448",
    "nr:k=8448,n=4e9": "from 1 to 16777216 bits",
    "wifi:n=4e9,rate=1/2": "an n of 648",
    "lte:k=4e9": "6144",
    "conv:171,133,k=4e9": "at most .* message bits",
    "conv:7777777777,1": "constraint length|at most .* bits",
    "conv:" + "7," * 10**4 + "5": "generators",
}


@pytest.mark.parametrize(
    "command",
    [
        "simulate --code {} --ebn0 1 -o",
        "encode --code {} --in messages.txt -o",
        "decode --code {} --in llrs.txt -o",
        "convert {}",
        "threshold --code {} -o",
        "exit-chart --code {} --ebn0 1 -o",
    ],
)
def test_huge_codes(command, tmp_path):
    for name, cause in CODE_NAMES.items():
        assert re.search(cause, Job(command.format(name), tmp_path).refusal()), name


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("generate formula --variables 1e12 --alpha 4 -o", "the limits are"),
        ("generate formula --variables 1e8 --alpha 4 -o", MEMORY),
        ("generate graph --vertices 1e6 --degree 1e5 -o", "the limits are"),
        ("threshold --regular 1e9,2e9 -o", "degree of --regular must be at most 10000"),
        ("exit-chart --regular 3,6 --ebn0 1 --points 1e12 -o", "--points must be at most"),
        ("simulate --code code.qc --ebn0 0:1e-9:1 -o", "1000 levels"),
        ("infer greenhouse.bif --samples 1e12 -o", MEMORY),
        ("color graph.col --colors 1e12 -o", "--colors must be at most"),
    ],
)
def test_huge_flags(command, cause, tmp_path):
    assert re.search(cause, Job(command, tmp_path).refusal())


@cache
def gigabytes_of(piece):
    """4 GiB in 4 MB. Gzip streams may follow each other."""
    return gzip.compress(piece * (2**22 // len(piece))) * 2**10


@pytest.mark.parametrize("name", [name for name in JOBS if name != "decode --stream"])
def test_a_gzip_file_that_expands_hugely(name, tmp_path):
    """A lower cap, which is reached sooner. A stream holds no whole line, so it never reaches one."""
    job = Job(name, tmp_path)
    message = job.give(job.input.name + ".gz", gigabytes_of(b"1")).refusal(cap=10**8)
    assert re.search(f"reading {job.input.name}, which unpacks to at least .* {MEMORY}", message)


@pytest.mark.parametrize(
    ("name", "piece", "cause"),
    [
        ("decode --syndromes", b"1", ":1: a line must be shorter than 128 MiB"),
        ("decode --syndromes", b"\n", ":1: more than 16777216 blank lines"),
        ("decode --stream", b"\n", "more than 16777216 bytes hold no event"),
    ],
)
def test_endless_text(name, piece, cause, tmp_path):
    assert cause in Job(name, tmp_path).give("a.gz", gigabytes_of(piece)).refusal()


def test_a_file_too_large_to_read_whole(tmp_path):
    job = Job("infer", tmp_path)
    for size, cause in ((2**31, MEMORY), (2**35, "more than 16 GiB, the limit")):
        with job.input.open("wb") as sparse:
            sparse.truncate(size)
        assert re.search(cause, job.refusal())


@pytest.mark.parametrize(
    ("name", "piece"),
    [
        ("decode --dem", b"repeat 1 {\nerror(0)\n}\n"),
        ("infer --cases", b","),
        ("decode --priors", b"0 "),
        ("estimate", b"1,"),
    ],
)
def test_text_that_fits_but_not_what_it_says(name, piece, tmp_path):
    job = Job(name, tmp_path).give("a", piece * (12_000_000 // len(piece)))
    assert "reading a needs more memory than the 95.4 MiB" in job.refusal(cap=10**8)


def test_a_prior_out_of_range_is_no_file_name(cli, examples):
    job = "decode", "--code", examples / "hamming.mtx", "--syndromes", "-", "--priors"
    for prior in ("1e999", "nan", "-0.1"):
        assert f"between 0 and 1, but got {prior}" in cli(*job, prior, stdin="101", status=2).stderr


def test_more_address_space_never_hurts(shared_data):
    def answers(kibibytes):
        model = shared_data / "pgm/bif/munin1.bif.gz"
        command = f"ulimit -v {kibibytes}; exec '{PROGRAM}' infer '{model}' --threads 2"
        return subprocess.run(command, shell=True, capture_output=True, check=False).returncode == 0

    assert all(map(answers, range(120_000, 200_001, 20_000)))


@pytest.mark.parametrize("method", ["bp-osd", "bp-osd --osd-order 5", "bp-lsd"])
def test_independent_checks_are_eliminated_one_by_one(method, tmp_path):
    """BP cannot choose between the two equal columns of a check. One dense system would take 1.2 GB."""
    checks = 100_000
    entries = "".join(f"{j // 2 + 1} {j + 1} 1\n" for j in range(2 * checks))
    (tmp_path / "h.mtx").write_text(f"{BANNER}{checks} {2 * checks} {2 * checks}\n{entries}")
    (tmp_path / "shots").write_text("1" * checks + "\n")
    words = f"decode --code h.mtx --syndromes shots --priors 0.1 --method {method} --out found"
    subprocess.run(f"ulimit -v 600000; exec '{PROGRAM}' {words}", shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "found").read_text() == "10" * checks + "\n"
