"""Where the checkout and the program are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PROGRAM = Path(os.environ.get("CAVITY_PROGRAM", ROOT / "build" / "cavity")).resolve()
