"""A MkDocs hook that lets the pages be written for the checkout, and read the same in the manual.

The README becomes the home page, and any other file outside docs/ that a page links to gets a page too.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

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


def on_files(files: Files, config: Any) -> Files:
    for path, uri in PAGES.items():
        files.append(File.generated(config, uri, abs_src_path=str(path)))
    for path in set().union(*map(linked_from, [*PAGES, *DOCS.rglob("*.md")])):
        if path.is_file() and path not in PAGES and not path.is_relative_to(DOCS):
            language = LANGUAGES.get(path.suffix, "text")
            listing = f"# {path.relative_to(ROOT)}\n\n````{language}\n{path.read_text()}````\n"
            files.append(File.generated(config, uri_of(path), content=listing))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.abs_src_path is None:
        return markdown
    folder, new_folder = Path(page.file.abs_src_path).parent, Path(page.file.src_uri).parent
    return RELATIVE_LINK.sub(
        lambda link: os.path.relpath(uri_of((folder / link[0]).resolve()), new_folder), markdown
    )


def on_page_content(html: str, **_: Any) -> str:
    """In a table, GitHub needs a backslash before a | even within code, where Python-Markdown shows it."""
    return re.sub(r"<td>.*</td>", lambda cell: cell[0].replace(r"\|", "|"), html)
