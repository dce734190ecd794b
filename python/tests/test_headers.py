"""The C++ headers as they are installed."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from locations import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    command = ["cmake", "--install", ROOT / "build", "--component", "headers", "--prefix", prefix]
    subprocess.run(command, check=True, capture_output=True)
    return prefix / "include"


def errors_in(source, installed):
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-xc++", "-"]
    done = subprocess.run(
        [*command, "-I", installed], input=source, capture_output=True, text=True, check=False
    )
    return done.stderr


def test_each_header_compiles_alone_and_all_do_together(installed):
    lines = [f"#include <{header.relative_to(installed)}>\n" for header in installed.rglob("*.h")]
    assert "#include <cavity/infer/infer.h>\n" in lines
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert not "".join(pool.map(lambda source: errors_in(source, installed), ["".join(lines), *lines]))


def test_no_header_includes_a_dependency(installed):
    included = {
        name
        for header in installed.rglob("*.h")
        for name in re.findall(r"#include <(.*)>", header.read_text())
    }
    assert all(name.isidentifier() for name in included), included


def test_the_examples_need_no_other_header(installed):
    for example in (ROOT / "examples").rglob("*.cc"):
        for name in re.findall(r'#include [<"](cavity/.*)[>"]', example.read_text()):
            assert (installed / name).exists(), example
