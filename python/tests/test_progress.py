"""The progress bars of endless work, on a pseudo-terminal and in a notebook's kernel."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pytest
from locations import EXAMPLES, PROGRAM

from cavity import _progress

MODEL = f"import cavity; model = cavity.load({str(EXAMPLES / 'greenhouse.bif')!r})\n"
ENDLESS = MODEL + "cavity.infer(model, method='bp', tol=0, max_iter=10**9, threads=1)\n"
TQDM_BAR = r"\d+/1000000000 \[\d\d:\d\d<[\d:]+, *[\d.]+ sweeps/s"


def watch(command, pattern, columns=100):
    """All that the command writes to a terminal, where Ctrl-C is pressed once `pattern` has appeared."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal)
    shown, was_pressed, deadline = b"", False, time.monotonic() + 60
    try:
        while (is_ready := select.select([screen], [], [], 0.05)[0]) or process.poll() is None:
            assert time.monotonic() < deadline, shown
            shown += os.read(screen, 4096) if is_ready else b""
            if not was_pressed and re.search(pattern, shown.decode(errors="replace")):
                process.send_signal(signal.SIGINT)
                was_pressed = True
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert was_pressed, shown
    return shown.decode()


@pytest.mark.parametrize(
    ("columns", "pattern"), [(100, r"sweeps, [\d.]+/s, [\d:]+ left"), (30, r"/1000000000 sweeps")]
)
def test_the_program_fits_its_line_and_wipes_it(examples, columns, pattern):
    flags = "--method", "bp", "--tol", "0", "--max-iter", "1e9", "--threads", "1"
    lines = watch([PROGRAM, "infer", examples / "greenhouse.bif", *flags], pattern, columns).split("\r\033[K")
    assert max(map(len, lines)) < columns and lines[-1] == ""


def test_a_simulation_under_a_time_limit_shows_the_time_left():
    flags = "--code", "wifi:n=648,rate=1/2", "--ebn0", "9", "--time-limit", "600", "--threads", "1"
    assert re.search(r"\d+/\d+ frames, .* left, 9 dB", watch([PROGRAM, "simulate", *flags], " left"))


def test_python_on_a_terminal():
    pytest.importorskip("tqdm")
    bars, _, traceback = watch([sys.executable, "-c", ENDLESS], TQDM_BAR).partition("Traceback")
    assert re.search(r"\r +\r$", bars) and "KeyboardInterrupt" in traceback


def test_a_bar_survives_reports_of_fractions(monkeypatch):
    pytest.importorskip("tqdm")
    monkeypatch.setattr(_progress, "_SECONDS_BEFORE_SHOWING", 0)
    monkeypatch.setattr(_progress, "_is_watched", lambda: True)
    _progress.show("rows", 2.6, 10, "")
    first = _progress._bar
    _progress.show("rows", 2.6, 10, "")
    second = _progress._bar
    _progress.close()
    assert first is not None and second is first


def test_python_is_silent_off_a_terminal():
    script = (
        f"import signal; signal.signal(signal.SIGALRM, lambda *_: exit())\n{MODEL}signal.alarm(1)\n{ENDLESS}"
    )
    assert subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT) == b""


def load_from_a_silent_pipe(handler):
    """Loads a model from standard input, on which nothing comes until an alarm's `handler` has run."""
    script = f"""
import os, signal, cavity
reading, writing = os.pipe()
os.dup2(reading, 0)
def send(*_):
    os.write(writing, b"MARKOV 1 3 0")
    os.close(writing)
signal.signal(signal.SIGALRM, {handler})
signal.setitimer(signal.ITIMER_REAL, 0.3)
print(cavity.load("-").cardinalities)
"""
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def test_a_read_goes_on_after_a_signal():
    assert load_from_a_silent_pipe("send").stdout == "[3]\n"


def test_ctrl_c_ends_the_wait_for_a_pipe():
    shown = load_from_a_silent_pipe("signal.default_int_handler").stderr
    assert "KeyboardInterrupt" in shown and "InputError" not in shown


def test_python_in_a_notebook(tmp_path, monkeypatch):
    pytest.importorskip("tqdm")
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import KernelManager

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernel = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    kernel.start_kernel()
    client = kernel.client()
    texts, errors = [], []

    def read(message):
        content = message["content"]
        errors.extend([content["ename"]] if "ename" in content else [])
        was_seen = re.search(TQDM_BAR, "".join(texts))
        texts.extend([content.get("text", ""), content.get("data", {}).get("text/plain", "")])
        if not was_seen and re.search(TQDM_BAR, "".join(texts)):
            kernel.interrupt_kernel()

    try:
        client.start_channels()
        client.wait_for_ready(60)
        client.execute_interactive(ENDLESS, output_hook=read, timeout=60)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert errors == ["KeyboardInterrupt"] and "Warning" not in "".join(texts)
