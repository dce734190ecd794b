"""Every example in the manual runs, prints what its page shows and draws its page's pictures."""

import inspect
import os
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import pytest
from locations import EXAMPLES, PROGRAM, ROOT
from manual_examples import PAGES, examples_in, matches, run_page

import cavity

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def pictures_in(page):
    return [
        (page.parent / link).resolve() for link in re.findall(r"!\[.*?\]\(([\w./-]+)\)", page.read_text())
    ]


def store(picture, destination):
    """With a palette, which takes a third of the space."""
    from PIL import Image

    with Image.open(picture) as image:
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(destination, optimize=True)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Enters a scratch folder that has examples/ and build/cavity, with `cavity` and `python` on the path."""
    pytest.importorskip("matplotlib").use("Agg")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "cavity").symlink_to(PROGRAM)
    monkeypatch.setenv("PATH", f"{tmp_path / 'build'}:{Path(sys.executable).parent}", prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    pytest.importorskip("matplotlib.pyplot").close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_in(page))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_page(page, checkout):
    run_page(page)
    for picture in pictures_in(page) if page.is_relative_to(ROOT / "docs") else ():
        assert (checkout / picture.name).is_file(), f"no example of {page} draws {picture.name}"
        if "REDRAW" in os.environ:
            store(checkout / picture.name, picture)


def test_every_picture_is_shown():
    assert set(ROOT.glob("docs/images/*")) == {picture for page in PAGES for picture in pictures_in(page)}


@pytest.mark.parametrize("program", sorted(EXAMPLES.glob("*.cc")), ids=lambda path: path.name)
def test_a_cpp_example_is_shown_and_includes_only_headers_that_the_manual_names(program):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md") if page.name != "architecture.md")
    assert f"examples/{program.name}" in manual
    for header in re.findall(r'#include "(.*)"', program.read_text()):
        assert f"`{header}`" in manual


def test_every_header_that_the_manual_names_is_public():
    pages = [page for page in ROOT.glob("docs/**/*.md") if page.name != "architecture.md"]
    named = {header for page in pages for header in re.findall(r"`([\w/-]+\.h)`", page.read_text())}
    assert named <= set((ROOT / "cmake" / "public_headers.txt").read_text().splitlines())


def test_every_public_function_class_and_method_has_a_docstring():
    modules = [
        cavity,
        *(pkgutil.resolve_name(f"cavity.{m.name}") for m in pkgutil.iter_modules(cavity.__path__)),
    ]
    public = [getattr(module, name) for module in modules for name in getattr(module, "__all__", ())]
    kinds = filter(inspect.isclass, public)
    methods = [member for kind in kinds for member in inspect.getmembers(kind, inspect.isfunction)]
    named = [*filter(callable, public), *(each for name, each in methods if not name.startswith("_"))]
    # A dataclass or a named tuple without one gets its signature instead.
    assert [each for each in named if not each.__doc__ or each.__doc__.startswith(f"{each.__name__}(")] == []


def test_only_timings_rounding_and_dots_are_forgiven():
    assert matches("p = 0.2500001 in 1.5 s\nv ...", "p =  0.25 in 12 ms\nv 1 -2\nv 0\n")
    for printed in "p = 0.26 in 16 sweeps", "p = 0.25 in 17 sweeps", "p = 0.25 in 16 sweeps, not converged":
        assert not matches("p = 0.25 in 16 sweeps", printed)


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert False\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```sh\ncavity infer absent.bif | cat\necho done\n```",
        "- A list:\n\n  ```sh\n  false\n  ```",
        "```console\n$ echo 1\n2\n```",
        "```cpp\nint never_compiled;\n```",
        "```\ncavity --version\n```",
        "```text\ncavity infer MODEL --task map\n```",
    ],
)
def test_a_wrong_or_unlabelled_example_fails(text, checkout):
    (checkout / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(checkout / "page.md")
