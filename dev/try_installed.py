"""Uses an installed cavity, in an environment that holds nothing else. `dev/check-install` runs it."""

import json
import re
import subprocess
import sys
from importlib.metadata import files, requires
from pathlib import Path

import cavity

MODEL = Path(__file__).resolve().parents[1] / "examples" / "greenhouse.bif"
OF_EVERY_SYSTEM = re.compile(r"(libc|libm|libz|libstdc\+\+|libgcc_s|libpthread|libdl|librt)\.so")


def check_answers() -> None:
    command = [Path(sys.prefix, "bin", "cavity"), "infer", MODEL, "--format", "json"]
    printed = json.loads(subprocess.check_output(command))["marginals"]["fungus"]
    assert list(printed.values()) == list(cavity.infer(cavity.load(MODEL)).marginals["fungus"])
    assert cavity.survey.solve_sat([[1, 2], [-1, 2], [1, -2], [-1, -2]]).status == "unsatisfiable"


def check_extras() -> None:
    assert [r for r in requires("cavity") or [] if "extra ==" not in r] == ["numpy>=1.24"]
    rates = cavity.simulate("wifi:n=648,rate=1/2", ebn0_db=[1], errors=5)
    for use, extra in [(rates.plot, "plot"), (lambda: cavity.sinter, "sinter")]:
        try:
            use()
        except ModuleNotFoundError as error:
            assert f"cavity[{extra}]" in str(error)
        else:
            raise AssertionError(f"the environment was to lack the extra {extra}")


def check_libraries_are_carried() -> None:
    paths = [Path(str(file.locate())) for file in files("cavity") or []]
    binaries = [path for path in paths if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    own = [path for path in binaries if not path.name.startswith("lib")]
    assert len(own) == 2, own
    for binary in own:
        for name, place in re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", binary], text=True)):
            assert OF_EVERY_SYSTEM.match(name) or place.startswith(sys.prefix), f"{name} comes from {place}"


if __name__ == "__main__":
    package = Path(cavity.__file__).parent
    assert package.is_relative_to(sys.prefix), package
    assert (package / "py.typed").exists()
    assert (package / "_core.pyi").exists()
    check_answers()
    check_extras()
    if "--self-contained" in sys.argv:
        check_libraries_are_carried()
