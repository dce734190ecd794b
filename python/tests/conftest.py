import contextlib
import signal
import subprocess

import pytest
from locations import EXAMPLES, PROGRAM, ROOT

import cavity

VECTOR_TARGETS = ["AVX3", "AVX2", "SSE4"]
NUMERICAL = ("anytime", "belief", "chain", "codes", "exact", "gaussian", "glm", "ldpc", "regions", "rough")
NUMERICAL += ("simulate", "survey", "syndrome", "thresholds", "trellis")


def pytest_addoption(parser):
    help = "run the numerical tests alone, on the vector target below this processor's best"
    parser.addoption("--narrower", action="store_true", help=help)


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    best = cavity._core.vector_target()
    if config.getoption("narrower") and best in VECTOR_TARGETS[:-1]:
        assert cavity._core.limit_vector_target(VECTOR_TARGETS[VECTOR_TARGETS.index(best) + 1])


def pytest_report_header():
    return f"vector target: {cavity._core.vector_target()}"


def pytest_collection_modifyitems(config, items):
    if config.getoption("narrower"):
        items[:] = [item for item in items if item.path.name.removeprefix("test_").startswith(NUMERICAL)]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real inputs; a test that needs it is skipped where it is absent."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data beside the project")
    return folder


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture
def greenhouse():
    return cavity.load(EXAMPLES / "greenhouse.bif")


@pytest.fixture(scope="session")
def cli():
    """Runs the program and checks its exit status. The output is text unless `stdin` is bytes."""

    def run(*arguments, status=0, stdin=""):
        command = [PROGRAM, *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=isinstance(stdin, str), check=False
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def interrupted():
    """For a block that would run for long: it gets a Ctrl-C after so many seconds, and must pass it on."""

    @contextlib.contextmanager
    def after(seconds):
        previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            with pytest.raises(KeyboardInterrupt):
                yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)

    return after


@pytest.fixture(scope="module")
def client():
    """Of a Dask cluster of two processes."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        yield client
