"""Lets the pages be written for the checkout, and read the same in the manual.

The README becomes the home page, and any other file outside docs/ that a page links to gets a page too.
"""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = {ROOT / "README.md": "index.md"} | {ROOT / name: name for name in ("CHANGELOG.md", "CONTRIBUTING.md")}
RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[)#])")
LANGUAGES = {".cc": "cpp", ".h": "cpp", ".py": "python"}


def uri_of(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    return PAGES.get(path) or f"source/{path.relative_to(ROOT)}.md"


def linked_from(page: Path) -> set[Path]:
    return {(page.parent / link).resolve() for link in RELATIVE_LINK.findall(page.read_text())}


def with_bars_in_cells(markdown: str) -> str:
    """In a table, GitHub needs a backslash before a | even within code, where Python-Markdown shows it."""

    def unescape(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"(?m)^\|.*", unescape, markdown)


def converted(page: Path) -> str:
    """The page's text, with its links leading to where their targets are in the manual."""
    folder = Path(uri_of(page)).parent
    text = RELATIVE_LINK.sub(
        lambda link: os.path.relpath(uri_of((page.parent / link[0]).resolve()), folder), page.read_text()
    )
    return with_bars_in_cells(text)


def listing(path: Path) -> str:
    language = LANGUAGES.get(path.suffix, "text")
    return f"# {path.relative_to(ROOT)}\n\n````{language}\n{path.read_text()}````\n"


def written_pages() -> dict[str, str]:
    """The text of each page that the checkout holds, by its path in the manual."""
    return {uri_of(page): converted(page) for page in [*PAGES, *DOCS.rglob("*.md")]}


def listings() -> dict[str, str]:
    """A page for each file outside docs/ that is linked to."""
    linked = set().union(*map(linked_from, [*PAGES, *DOCS.rglob("*.md")])) - set(PAGES)
    return {
        uri_of(path): listing(path) for path in linked if path.is_file() and not path.is_relative_to(DOCS)
    }
