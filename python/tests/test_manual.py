import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/ldpc.md",
        "docs/models.md",
        "docs/regions.md",
        "docs/bounds.md",
        "docs/generalised-surveys.md",
        "docs/gaussian.md",
        "docs/belief-propagation.md",
        "docs/neighbours.md",
        "docs/plots.md",
        "docs/survey.md",
        "docs/turbo.md",
        "docs/thresholds.md",
    ],
)
def test_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
