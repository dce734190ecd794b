"""Finds the examples in a page of the manual and runs them. CONTRIBUTING.md gives the conventions."""

import contextlib
import io
import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from locations import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

FENCE = re.compile(r"^( *)```(\w*).*\n((?s:.*?))^\1```$(?:\n\n```text\n((?s:.*?))^```$)?", re.MULTILINE)
DECIMAL = r"-?\d+\.\d+(?:e[-+]?\d+)?"
# `cavity sat` answers with 10 or 20, and a writer whose reader has gone with 141.
STRICT_SHELL = "set -o pipefail; trap 'case $? in 10|20|141) ;; *) exit 1; esac' ERR\n"


@dataclass
class Example:
    page: Path
    line: int
    language: str
    code: str
    output: str | None
    """From a `text` block straight after it."""

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples_in(page):
    text = page.read_text()
    for fence in FENCE.finditer(text):
        indent, language, code, output = fence.groups()
        code = re.sub(f"(?m)^{indent}", "", code)
        yield Example(page, text.count("\n", 0, fence.start()) + 1, language, code, output)


def matches(shown, printed):
    """`...` stands for any text and a time for any time. Decimals agree to five digits; spaces are free."""
    pattern, decimals = "", []
    for piece in re.split(rf"(\.\.\.|{DECIMAL}(?: m?s\b)?)", " ".join(shown.split())):
        if piece == "...":
            pattern += ".*?"
        elif re.fullmatch(f"{DECIMAL} m?s", piece):
            pattern += r"\S+ m?s"
        elif re.fullmatch(DECIMAL, piece):
            pattern += f"({DECIMAL})"
            decimals.append(float(piece))
        else:
            pattern += re.escape(piece)
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return found is not None and all(
        math.isclose(float(a), b, rel_tol=1e-5) for a, b in zip(found.groups(), decimals, strict=True)
    )


def check_output(example, shown, *readings):
    is_right = not shown or any(matches(shown, printed) for printed in readings)
    assert is_right, f"{example} shows\n{shown}\nbut prints\n{readings[-1][:2000]}"


def run_shell(example, script, shown):
    done = subprocess.run(
        ["bash", "-c", f"{STRICT_SHELL}{script}\ntrue"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    shows_failure = "cavity: error:" in (shown or "")
    assert (done.returncode != 0) == shows_failure, f"{example}: {script}\n{done.stderr[-2000:]}"
    check_output(example, shown, done.stdout, done.stderr + done.stdout, done.stdout + done.stderr)


def run_console(example):
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", example.code, re.MULTILINE)
    assert steps, f"{example} has no line that starts with $"
    for command, shown in steps:
        if (listed := re.fullmatch(r"cat (\S+)", command)) and not Path(listed[1]).exists():
            Path(listed[1]).write_text(shown)
        run_shell(example, command, shown)


def run_python(example, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile("\n" * example.line + example.code, example.page, "exec"), names)
    check_output(example, example.output, printed.getvalue())


def check_is_compiled(example):
    sources = (" ".join(path.read_text().split()) for path in ROOT.glob("examples/*.cc"))
    excerpt = " ".join(example.code.split())
    assert any(excerpt in source for source in sources), f"{example} is not an excerpt of examples/*.cc"


def is_run_by_ci(example):
    commands = {line.partition("#")[0].strip() for line in example.code.splitlines()}
    return commands <= set((ROOT / ".ci" / "run").read_text().splitlines())


def run_page(page):
    """Runs the examples in order, in the current folder. Those in Python share their variables."""
    names = {"__name__": "__main__"}
    for example in examples_in(page):
        if "# not tested: " in example.code or is_run_by_ci(example):
            continue
        match example.language:
            case "python":
                run_python(example, names)
            case "sh":
                run_shell(example, example.code, example.output)
            case "console":
                run_console(example)
            case "cpp":
                check_is_compiled(example)
            case "text" if not re.search(r"^(\$ |(build/)?cavity [a-z-]+ .*--)", example.code, re.MULTILINE):
                pass
            case _:
                raise AssertionError(
                    f"{example} would not be run: label it python, sh, console or cpp, or text if it is no "
                    "example; or say why in a comment '# not tested: ...'"
                )
