"""Whatever goes wrong, in whichever subcommand, the message names it and the old result stays."""

import gzip
import io
import json
import os
import select
import signal
import subprocess
import time

import numpy as np
import pytest
from cli_jobs import FILES, JOBS, WITHOUT_INPUT, Job
from locations import PROGRAM


@pytest.fixture(params=JOBS)
def job(request, tmp_path):
    return Job(request.param, tmp_path)


@pytest.fixture(params=JOBS | WITHOUT_INPUT)
def writer(request, tmp_path):
    return Job(request.param, tmp_path)


def test_a_sound_job_replaces_the_old_result(job):
    process = job.give(job.input.name + ".gz", gzip.compress(job.input.read_bytes())).start()
    message = process.communicate()[1]
    assert process.returncode in (0, 10), message
    assert job.output.read_bytes() not in (job.OLD, b"")


def test_a_full_disk(writer):
    name = writer.output.name
    assert f"cannot write {name}: File too large" in writer.refusal(file_size=1)
    (writer.folder / f"full-{name}").symlink_to("/dev/full")
    assert f"cannot write full-{name}: No space left" in writer.refusal(output=f"full-{name}")


def test_an_unwritable_path(writer):
    name = writer.output.name
    (writer.folder / f"folder-{name}").mkdir()
    causes = {"absent/": "No such file", f"{name}/": "Not a directory", "folder-": "Is a directory"}
    for start, cause in causes.items():
        assert f"cannot write {start}{name}: {cause}" in writer.refusal(output=start + name)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_protected_file(tmp_path):
    job = Job("convert", tmp_path)
    job.output.chmod(0o444)
    assert "cannot write result: Permission denied" in job.refusal()


@pytest.mark.parametrize("cut", [1, 12], ids=["trailer", "data"])
def test_a_truncated_gzip_file(job, cut):
    name = job.input.name + ".gz"
    job.give(name, gzip.compress(job.input.read_bytes())[:-cut])
    assert f"cannot read {name}: the gzip data is truncated" in job.refusal()


def test_a_corrupt_gzip_file(job):
    packed = gzip.compress(job.input.read_bytes())
    job.give(job.input.name + ".gz", packed[:-8] + bytes(4) + packed[-4:])
    assert "the gzip data is corrupt" in job.refusal()


def test_ctrl_c(job):
    """The input is a pipe that stays open, so the job cannot finish first."""
    content = job.input.read_bytes()
    job.input.unlink()
    os.mkfifo(job.input)
    files = set(job.folder.iterdir())
    process = job.start()
    with job.input.open("r+b", buffering=0) as pipe:
        pipe.write(content)
        while select.select([pipe], [], [], 0)[0]:  # Until the job has read it.
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == -signal.SIGINT
    assert job.output.read_bytes() == job.OLD
    assert set(job.folder.iterdir()) == files


def test_ctrl_c_while_the_result_is_being_written(tmp_path):
    job = Job("generate formula --variables 1e6 --alpha 4 -o", tmp_path)
    job.output = job.output.rename(tmp_path / "result.gz")  # Slow to write.
    process = job.start()
    while not any(draft.stat().st_size for draft in tmp_path.glob(".*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == -signal.SIGINT
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"result.gz": job.OLD}


def test_a_file_of_another_kind_is_named(job):
    text = job.input.read_bytes()
    archive, array = io.BytesIO(), io.BytesIO()
    np.savez(archive, np.eye(3))
    np.save(array, np.eye(3))
    others = {"UTF-16": text.decode().encode("utf-16"), "zip archive": archive.getvalue()}
    others["still compressed by gzip"] = gzip.compress(gzip.compress(text))
    takes_arrays = job.words[0] in ("estimate", "solve") or job.words[:2] == ["inspect", "@springs.mtx"]
    if not takes_arrays and job.input.name not in ("llrs.txt", "messages.txt", "priors.txt"):
        others["a .npy array"] = array.getvalue()
    for cause, content in others.items():
        assert cause in job.give(job.input.name, content).refusal()


def test_an_output_is_never_an_input(job):
    if "--resume" in job.words:
        pytest.skip("a simulation may go on in its own file")
    content, suffix = job.input.read_bytes(), job.output.suffix
    (job.folder / f"soft{suffix}").symlink_to(job.input.name)
    (job.folder / f"hard{suffix}").hardlink_to(job.input)
    for name in job.input.name, f"../{job.folder.name}/{job.input.name}", f"soft{suffix}", f"hard{suffix}":
        assert "it is also the input" in job.refusal(output=name)
    assert job.input.read_bytes() == content


def test_an_output_is_never_standard_input(tmp_path):
    (model := tmp_path / "model").write_bytes(FILES["greenhouse.bif"])
    with model.open() as stream:
        done = subprocess.run(
            [PROGRAM, "infer", "-", "-o", model], stdin=stream, capture_output=True, check=False
        )
    assert done.returncode == 2 and model.read_bytes() == FILES["greenhouse.bif"]


def test_the_name_of_another_format_is_refused(writer):
    if "--format" not in writer.words:
        name = "result.bif" if "learn-priors" in writer.words else "result.dem"
        assert name in writer.refusal(output=name)


def test_the_name_gives_the_format(writer):
    if writer.words[-1] == "-o" and "--format" not in writer.words:
        assert writer.start(output="result.JSON").wait() in (0, 10)
        assert isinstance(json.loads((writer.folder / "result.JSON").read_text()), dict)


SEVERAL_OUTPUTS = [
    "decode --code hamming.mtx --in llrs.txt --out result --soft-out",
    "decode --code hamming.mtx --in llrs.txt --out bits --soft-out result -o",
    "decode --dem repetition.dem --in repetition.dets --out result -o",
    "decode --dem repetition.dem --in repetition.dets -o result --out",
    "convert code.qc result.alist -o",
]


@pytest.mark.parametrize("words", SEVERAL_OUTPUTS)
def test_several_outputs_are_replaced_together(tmp_path, words):
    job = Job(words, tmp_path)
    assert "No space left" in job.refusal(output="/dev/full")
    assert "they are one file" in job.refusal(output=f"./{job.output.name}")
