"""Builds the manual into build/manual, or previews it when given the argument `serve`.

Zensical reads one folder of pages, so this first gathers the written and the generated ones there.
"""

import shutil
import subprocess
import sys
from typing import Any

import checkout
import cpp_reference
import references
import yaml

BUILD = checkout.ROOT / "build"


def pages_in(nav: Any) -> set[str]:
    if isinstance(nav, str):
        return {nav}
    return set().union(*map(pages_in, nav.values() if isinstance(nav, dict) else nav))


def section(nav: list[Any], title: str) -> list[Any]:
    return next(entry[title] for entry in nav if isinstance(entry, dict) and title in entry)


def main() -> int:
    config = yaml.safe_load((checkout.ROOT / "mkdocs.yml").read_text())
    folder = BUILD / config["docs_dir"]
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(checkout.DOCS, folder)

    pages = checkout.written_pages()
    pages["reference/subcommands.md"] = references.subcommands_page()
    pages["reference/cpp.md"] = cpp_reference.write(folder / "reference")
    for module, names in references.python_pages().items():
        pages[f"reference/{module}.md"] = references.python_page(module, names)
        section(section(config["nav"], "Reference"), "Python").append({module: f"reference/{module}.md"})
    if unmatched := pages_in(config["nav"]) ^ set(pages):
        sys.exit(f"the pages and the nav of mkdocs.yml disagree on: {', '.join(sorted(unmatched))}")

    for uri, text in (pages | checkout.listings()).items():
        (folder / uri).parent.mkdir(parents=True, exist_ok=True)
        (folder / uri).write_text(text)
    (BUILD / "mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    command = sys.argv[1:] or ["build", "--clean", "--strict"]
    return subprocess.call([sys.executable, "-m", "zensical", *command], cwd=BUILD)


if __name__ == "__main__":
    sys.exit(main())
