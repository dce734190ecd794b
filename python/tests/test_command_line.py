"""What holds for every subcommand. They are discovered from the help, so a new one is covered at once."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from cli_jobs import JOBS, WITHOUT_INPUT
from locations import EXAMPLES, PROGRAM

import cavity


def help_of(*subcommand):
    return subprocess.check_output([PROGRAM, *subcommand, "--help"], text=True)


SUBCOMMANDS = re.findall(r"^  ([a-z]\S*)", help_of().partition("Subcommands:")[2], re.MULTILINE)


def examples_of(subcommand):
    text = re.split(r"Examples?:\n", help_of(subcommand))[1]
    return [line.strip() for line in text.replace("\\\n", " ").splitlines() if line.strip()]


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a folder that is like the checkout. Flags given replace its `-o`."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")

    def run(line, flags="", **options):
        line = re.sub(r" -o \S+", "", line) if flags else line
        script = f'cavity() {{ "$0" "$@"; }}; {line} {flags}'
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "stdin": subprocess.DEVNULL,
            **options,
        }
        return subprocess.run(["sh", "-c", script, PROGRAM], cwd=tmp_path, text=True, check=False, **options)

    return run


def test_every_subcommand_is_found_and_has_a_job():
    assert {command.split()[0] for command in (JOBS | WITHOUT_INPUT).values()} == set(SUBCOMMANDS)


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_the_examples_in_the_help_run(subcommand, shell, tmp_path):
    examples = examples_of(subcommand)
    assert f"cavity {subcommand} " in examples[0]
    for example in examples:
        done = shell(example)
        assert done.returncode in ((10, 20) if subcommand == "sat" else (0,)), done.stderr
        assert done.stdout or len(os.listdir(tmp_path)) > 1


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
@pytest.mark.parametrize("inherits_ignored_signal", [False, True])
def test_a_closed_pipe_ends_quietly(subcommand, inherits_ignored_signal, shell):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(
        examples_of(subcommand)[0],
        "--format json",
        stdout=writer,
        restore_signals=not inherits_ignored_signal,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, "")


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_a_file_is_replaced_only_by_a_whole_result(subcommand, shell, tmp_path):
    example, result = examples_of(subcommand)[0], tmp_path / "result"
    result.write_text("old")
    # With this limit every write to a file fails, as on a full disk.
    done = shell(f"ulimit -f 0; {example}", "--format json -o result")
    assert done.returncode == 2 and "cannot write" in done.stderr
    assert result.read_text() == "old" and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_slips_get_suggestions(subcommand, cli):
    assert f"Did you mean '{subcommand}'?" in cli(subcommand + subcommand[-1], "x", status=2).stderr
    assert "Did you mean '--format'?" in cli(subcommand, "--fromat", "json", status=2).stderr
    assert "Did you mean '--threads'?" in cli(subcommand, "-thread=2", status=2).stderr
    assert "Did you mean 'json'?" in cli(subcommand, "--format", "jsno", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "keywords", "meant"),
    [
        ("--observe leafs=wilted", {"evidence": {"leafs": "wilted"}}, "leaves"),
        ("--observe leaves=wilt", {"evidence": {"leaves": "wilt"}}, "wilted"),
        ("--query fungi", {"query": "fungi"}, "fungus"),
        ("--schedule flodding", {"schedule": "flodding"}, "flooding"),
        ("--maxiter 3", {"maxiter": 3}, "(--max-|max_)iter"),
        ("--evidance x", {"evidance": {}}, "(--)?evidence"),
        ("--query zebra", {"query": "zebra"}, None),
        ("--verbose", {"verbose": True}, None),
    ],
)
def test_both_interfaces_suggest_what_is_near(flags, keywords, meant, cli, examples):
    with pytest.raises(ValueError) as refusal:
        cavity.infer(cavity.load(examples / "greenhouse.bif"), **keywords)
    printed = cli("infer", examples / "greenhouse.bif", *flags.split(), status=2).stderr
    for message in str(refusal.value), printed:
        assert re.search(f"Did you mean '{meant}'", message) if meant else "Did you" not in message


@pytest.mark.parametrize("words", ["", "a b", "a --method", "a --seed 1 --seed 2"])
def test_every_refusal_has_one_form(words, cli):
    message = cli("infer", *words.split(), status=2).stderr
    assert re.fullmatch(r"cavity: error: .*'cavity infer --help'.*\n", message)


def test_the_name_of_a_code_gets_suggestions():
    for name, meant in ("wfii:n=648,rate=1/2", "wifi"), ("wifi:n=648,rate=1/2,rtae=1", "rate"):
        with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
            cavity.codes.load(name)


def start_writing(folder, *arguments, awaited=".cavity-*"):
    """A process that has begun its output files, so that a file matches `awaited`."""
    process = subprocess.Popen(
        [PROGRAM, *arguments], cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    while not list(folder.glob(awaited)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_file_and_nothing_else(number, tmp_path, examples):
    (tmp_path / "result").write_text("old")
    inherited = signal.signal(number, signal.SIG_DFL)
    try:
        process = start_writing(
            tmp_path, "infer", examples / "greenhouse.bif", "--cases", "-", "-o", "result"
        )
    finally:
        signal.signal(number, inherited)
    with process:
        process.send_signal(number)
        assert process.wait(20) == -number
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "old"}


def test_simulate_keeps_its_counts_when_signalled_as_timeout_does(tmp_path, examples):
    endless = "--errors", "1e15", "--frames", "1e15", "--threads", "1"
    with start_writing(
        tmp_path, "simulate", "--dem", examples / "repetition.dem", *endless, "-o", "r.json", awaited="r.json"
    ) as process:
        for _ in range(2):
            process.terminate()
            time.sleep(0.001)
        assert process.wait(20) == 3
    assert os.listdir(tmp_path) == ["r.json"] and cavity.ErrorRates.load(tmp_path / "r.json").interrupted
