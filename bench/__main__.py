import pkgutil
import subprocess
import sys
from pathlib import Path

from bench._common import describe_machine


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    families = [module.name for module in modules if not module.name.startswith("_")]
    chosen, *arguments = sys.argv[1:] or ["all"]
    if chosen not in ("all", *families):
        sys.exit(f"unknown family '{chosen}'; the choices are all, {', '.join(families)}")
    print(describe_machine(), flush=True)
    for family in families if chosen == "all" else [chosen]:
        subprocess.run([sys.executable, "-m", f"bench.{family}", *arguments], check=True)


main()
