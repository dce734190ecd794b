"""Writes the references: from the program's help, and from the package's public names."""

import html
import pkgutil
import re
import subprocess
import textwrap
from pathlib import Path
from types import ModuleType

import cavity

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "cavity"
# The rest of this class is how `cavity.factors` reaches the extension.
OPTIONS = {"Potential": {"members": ["kind", "shape", "to_table"]}}


def help_of(*subcommand: str) -> str:
    return subprocess.check_output([PROGRAM, *subcommand, "--help"], text=True)


def entries(text: str, heading: str) -> list[tuple[str, str]]:
    """Each name under a heading of the help, with its description, which may run over several lines."""
    section = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    found = re.findall(r"^  (\S.*?)(?:  +|\n   +|$)(.*(?:\n   .*)*)", section, re.MULTILINE)
    return [(name, re.sub(r"\n +", "<br>", html.escape(meaning))) for name, meaning in found]


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"| {heading} | Meaning |", "|---|---|"]
    return "\n".join(lines + [f"| {name} | {meaning.replace('|', ', ')} |" for name, meaning in rows])


def subcommand_section(name: str) -> str:
    text = help_of(name)
    summary, usage = text.splitlines()[:2]
    example = textwrap.dedent(re.split(r"Examples?:\n", text)[1]).strip()
    rows = [
        (f"`{flag.replace('|', ' | ')}`", meaning)
        for flag, meaning in entries(text, "Positionals") + entries(text, "Options")
        if "--help" not in flag
    ]
    usage = usage.removeprefix("Usage: ")
    return f"## {name}\n\n{summary}.\n\n```sh\n# {usage}\n{example}\n```\n\n{table('Argument', rows)}"


def subcommands_page() -> str:
    summaries = entries(help_of(), "Subcommands")
    parts = [
        "# Subcommands",
        "This is the program's own `--help`. [The command line](../command-line.md) has what all share.",
        table("Subcommand", [(f"[`{name}`](#{name})", summary) for name, summary in summaries]),
    ]
    return "\n\n".join(parts + [subcommand_section(name) for name, _ in summaries])


def python_pages() -> dict[str, list[str]]:
    """The public names of `cavity`, and of each of its modules that has an `__all__`, once each."""
    names = ["cavity", *(f"cavity.{found.name}" for found in pkgutil.iter_modules(cavity.__path__))]
    pages, seen = {}, {id(cavity.__version__)}
    for module in map(pkgutil.resolve_name, names):
        members = {name: getattr(module, name) for name in getattr(module, "__all__", ())}
        new = {n: m for n, m in members.items() if id(m) not in seen and not isinstance(m, ModuleType)}
        seen |= set(map(id, new.values()))
        if new:
            pages[module.__name__] = sorted(new, key=str.swapcase)  # Functions first.
    return pages


def python_page(module: str, names: list[str]) -> str:
    members = [f"::: {module}.{name}\n    options: {OPTIONS.get(name, {})}" for name in names]
    head = f"::: {module}\n    options: {{members: false, heading_level: 1}}"
    return "\n\n".join([f"---\ntitle: {module}\n---", head, *members])
