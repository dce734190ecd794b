"""Runs Doxygen on the public headers, and writes the page of the manual that leads into its output."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from checkout import ROOT

PUBLIC_NAMESPACES = {"cavity", "gaussian", "glm", "survey"}
INTRODUCTION = """# C++

These are the installed headers, with the types and the functions that each declares. The links lead to
pages made from the headers' comments. There is also [an index of classes](cpp/annotated.html).
[Installing](../install.md#from-c) shows how to link the library, and each family's page has an example."""


def header_groups() -> dict[str, list[str]]:
    """The public headers, by the title of their group."""
    groups = re.split(r"(?m)^# *(.*)$", (ROOT / "cmake/public_headers.txt").read_text())[1:]
    return {
        title: paths.split() for title, paths in zip(groups[::2], groups[1::2], strict=True) if paths.split()
    }


def internal_namespaces(headers: list[str]) -> set[str]:
    text = "".join((ROOT / "src" / header).read_text() for header in headers)
    return set(re.findall(r"\bnamespace (?:\w+::)*(\w+) \{", text)) - PUBLIC_NAMESPACES


def run_doxygen(headers: list[str], folder: Path) -> ElementTree.Element:
    """Fills `folder` with pages, and returns Doxygen's list of what is on each of them."""
    tags = folder / "cavity.tag"
    excluded = (f"cavity::{name} cavity::*::{name}" for name in sorted(internal_namespaces(headers)))
    settings = [
        Path(__file__).with_name("Doxyfile").read_text(),
        f"INPUT = {' '.join(headers)}",
        f"EXCLUDE_SYMBOLS = {' '.join(excluded)}",
        f'HTML_OUTPUT = "{folder}"',
        f'GENERATE_TAGFILE = "{tags}"',
    ]
    folder.mkdir(parents=True)
    subprocess.run(["doxygen", "-"], input="\n".join(settings), text=True, cwd=ROOT / "src", check=True)
    contents = ElementTree.parse(tags).getroot()
    tags.unlink()  # It holds the paths of this checkout.
    return contents


def row(header: str, tags: ElementTree.Element) -> str:
    """The header's line of a table, with a link for each type and function outside a class."""
    (file,) = (
        file
        for file in tags.iterfind("compound[@kind='file']")
        if f"{file.findtext('path')}{file.findtext('name')}".endswith(header)
    )
    links = {}
    for name in (kind.text for kind in file.iterfind("class")):
        scope, _, short_name = name.rpartition("::")
        if scope.rpartition("::")[2] in PUBLIC_NAMESPACES:
            links[short_name] = tags.findtext(f"compound[name='{name}']/filename")
    for member in file.iterfind("member"):
        if member.get("kind") != "variable" and member.findtext("name") != "names_of":
            links.setdefault(
                member.findtext("name"), f"{member.findtext('anchorfile')}#{member.findtext('anchor')}"
            )
    names = ", ".join(f"[`{name}`](cpp/{link})" for name, link in links.items())
    return f"| [`{header}`](cpp/{file.findtext('filename')}) | {names} |"


def write(folder: Path) -> str:
    """Puts Doxygen's pages in `folder`/cpp, and returns the text of the page for `folder`/cpp.md."""
    groups = header_groups()
    tags = run_doxygen([header for headers in groups.values() for header in headers], folder / "cpp")
    lines = [INTRODUCTION]
    for title, headers in groups.items():
        lines += [f"\n## {title}\n", "| Header | Declares |", "|---|---|"]
        lines += [row(header, tags) for header in headers]
    return "\n".join(lines) + "\n"
