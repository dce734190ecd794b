"""A Griffe extension that turns the package's docstrings into Markdown."""

import re
from typing import Any

import griffe


class Markdown(griffe.Extension):
    """Fences the doctests, and links the pages of the manual that a docstring names."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = re.sub(r"^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", obj.docstring.value, flags=re.MULTILINE)
            obj.docstring.value = re.sub(r"docs/([\w-]+\.md)", r"[\g<0>](../\1)", text)
