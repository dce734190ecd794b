"""Generalised BP, the variational bounds and generalised surveys, against reference answers.

`python -m bench regions PART...` runs some of: wide, double-loop, bounds, covers.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bench._common import chosen_parts, has_data, print_table
from bench._models import problems
from cavity import survey

Rows = Iterator[Sequence[object]]


def wide() -> None:
    def rows() -> Rows:
        errors = []
        for problem in problems("wide"):
            result = problem.infer("gbp", memory_limit="16M", time_limit=10)
            errors.append((problem.error(problem.infer("bp", time_limit=10)), problem.error(result)))
            yield problem.name, *errors[-1], result.seconds, result.converged, result.details
        yield "mean", *np.mean(errors, axis=0), "", "", ""

    print_table(
        "Errors within 16 MiB and 10 s", ["Model", "BP", "GBP", "Seconds", "Converged", "Regions"], rows()
    )


def double_loop() -> None:
    def rows() -> Rows:
        for problem in problems("uai", "Grids"):
            start = time.process_time()
            result = problem.infer("gbp", region_kind="loops", region_solver="double-loop")
            yield problem.name, time.process_time() - start, result.iterations, f"{result.log_z:.5f}"

    print_table("The double loop on plaquettes", ["Model", "Seconds", "Sweeps", "log Z"], rows())


def bounds() -> None:
    def rows() -> Rows:
        found = proved = known = 0
        for problem in problems("uai"):
            log_z, best = problem.reference("exact", "log_z"), problem.reference("map", "log_value")
            lower: Any = problem.infer("mean-field", "log-z", work_limit=1).log_z_lower
            upper: Any = problem.infer("trw", "log-z", work_limit=1).log_z_upper
            dual: Any = problem.infer("trw", "map", work_limit=2)
            if lower > log_z or upper < log_z or dual.log_value_upper < best - 1e-9:
                sys.exit(f"a bound on {problem.name} is on the wrong side")
            known += not np.isnan(best)
            found += dual.log_value > best - 1e-6
            proved += dual.proved_optimal
            gaps = (lower - log_z, upper - log_z, dual.log_value - best, dual.log_value_upper - best)
            yield (
                problem.name,
                *("" if np.isnan(gap) else round(gap, 2) + 0 for gap in gaps),
                dual.proved_optimal,
            )
        yield "all", "", "", f"{found} of {known} optimal", "", proved

    header = ["Model", "Mean field", "TRW", "TRW-S value", "TRW-S bound", "Proved"]
    print_table("Bounds less the reference answer", header, rows())


def loopy_formulas(count: int) -> Iterator[tuple[list[list[int]], survey.GeneralisedSurveys]]:
    """On 6 to 9 variables, with 1.2 clauses of 2 or 3 literals for each, and a cover that is not trivial."""
    random = np.random.default_rng(0)
    while count > 0:
        size = random.integers(6, 10)
        lengths = random.integers(2, 4, round(1.2 * size))
        clauses = [((random.permutation(size)[:k] + 1) * random.choice([-1, 1], k)).tolist() for k in lengths]
        exact = survey.generalised_surveys(clauses, regions="junction-tree")
        if exact.complexity > 0.1:
            count -= 1
            yield clauses, exact


def covers() -> None:
    formulas = list(loopy_formulas(200))

    def small(name: str, **options: Any) -> Sequence[object]:
        figures = []
        for clauses, exact in formulas:
            found = survey.generalised_surveys(clauses, max_iter=2000, **options)
            biases = np.abs(found.biases - exact.biases).max(axis=1).mean()
            figures.append((abs(found.complexity - exact.complexity), biases, found.converged, found.exact))
        return name, *np.mean(figures, axis=0)

    print_table(
        "200 small loopy formulas",
        ["Regions", "Error of Σ", "Error of the biases", "Share converged", "Share exact"],
        (small("Bethe", regions="bethe"), small("loops of 4"), small("loops of 6", loop_length=6)),
    )

    def large(seed: int) -> Sequence[object]:
        formula = survey.random_formula(400, alpha=4.2, seed=seed)
        start = time.process_time()
        found = survey.generalised_surveys(formula, max_iter=400)
        seconds = time.process_time() - start
        free = survey.generalised_surveys(formula, max_iter=400, restricted=False)
        figures = (survey.surveys(formula).complexity, found.complexity, free.complexity)
        return seed, found.loops, *(round(figure, 2) + 0 for figure in figures), found.converged, seconds

    plain = ((seed, survey.surveys(survey.random_formula(400, alpha=4.2, seed=seed))) for seed in range(8))
    print_table(
        "Σ of random 3-SAT, 400 variables at 4.2, where plain surveys converge and are not trivial",
        ["Seed", "Loops", "Plain", "Loops of 4", "Unrestricted", "Converged", "Seconds"],
        (large(seed) for seed, found in plain if found.converged and found.frozen > 0.01),
    )


def main() -> None:
    parts = {"wide": wide, "double-loop": double_loop, "bounds": bounds, "covers": covers}
    for name, part in chosen_parts(parts, sys.argv[1:]).items():
        if name == "covers" or has_data(f"regions {name}"):
            part()


if __name__ == "__main__":
    main()
