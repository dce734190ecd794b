"""Whatever goes wrong, in whichever subcommand, the message names it and the old result stays."""

import gzip
import io
import os
import signal

import numpy as np
import pytest
from cli_jobs import JOBS, Job


@pytest.fixture(params=JOBS)
def job(request, tmp_path):
    return Job(request.param, tmp_path)


def test_a_sound_job_replaces_the_old_result(job):
    process = job.give(job.input.name + ".gz", gzip.compress(job.input.read_bytes())).start()
    message = process.communicate()[1]
    assert process.returncode in (0, 10), message
    assert job.output.read_bytes() not in (job.OLD, b"")


def test_a_full_disk(job):
    assert "cannot write result: File too large" in job.refusal(file_size=1)
    assert "cannot write /dev/full: No space left" in job.refusal(output="/dev/full")


def test_an_unwritable_path(job):
    assert "cannot write absent/result: No such file" in job.refusal(output="absent/result")
    assert "cannot write result/inside: Not a directory" in job.refusal(output="result/inside")
    assert "cannot write .: Is a directory" in job.refusal(output=".")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_protected_file(job):
    job.output.chmod(0o444)
    assert "cannot write result: Permission denied" in job.refusal()


@pytest.mark.parametrize("cut", [1, 8, 12], ids=["length", "checksum", "data"])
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
    with job.input.open("wb", buffering=0) as pipe:
        pipe.write(content)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == -signal.SIGINT
    assert job.output.read_bytes() == job.OLD
    assert set(job.folder.iterdir()) == files


def test_a_file_of_another_kind_is_named(job):
    text = job.input.read_bytes()
    archive, array = io.BytesIO(), io.BytesIO()
    np.savez(archive, np.eye(3))
    np.save(array, np.eye(3))
    others = {"UTF-16": text.decode().encode("utf-16"), "zip archive": archive.getvalue()}
    others["still compressed by gzip"] = gzip.compress(gzip.compress(text))
    if job.words[0] not in ("estimate", "encode", "solve") and job.input.name not in (
        "llrs.txt",
        "springs.mtx",
    ):
        others["a .npy array"] = array.getvalue()
    for cause, content in others.items():
        assert cause in job.give(job.input.name, content).refusal()
