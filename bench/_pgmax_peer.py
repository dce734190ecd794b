"""Runs PGMax on a model for `bench.loopy`, in an environment of its own: `python _pgmax_peer.py IN OUT`."""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from pgmax import factor, fgraph, fgroup, infer, vgroup


def build(job: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Unary factors become evidence, and zero entries are left out: both are PGMax's quickest form."""
    states = np.array(job["cardinalities"])
    variables = vgroup.NDVarArray(num_states=states, shape=states.shape)
    handles = variables[:]
    graph = fgraph.FactorGraph(variable_groups=variables)
    evidence = np.zeros((len(states), states.max()))
    single = []
    for group in job["groups"]:
        scopes, tables = map(np.array, group)
        if scopes.shape[1] == 1:
            np.add.at(evidence[:, : tables.shape[1]], scopes[:, 0], np.maximum(tables, -1e5))
        elif scopes.shape[1] == 2 and np.isfinite(tables).all():
            pairs = [[handles[i], handles[j]] for i, j in scopes]
            graph.add_factors(
                fgroup.PairwiseFactorGroup(variables_for_factors=pairs, log_potential_matrix=tables)
            )
        else:
            for scope, table in zip(scopes, tables, strict=True):
                allowed = np.isfinite(table)
                single.append(
                    factor.EnumFactor(
                        variables=[handles[i] for i in scope],
                        factor_configs=np.argwhere(allowed),
                        log_potentials=table[allowed],
                    )
                )
    if single:
        graph.add_factors(single)
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    return bp, variables, bp.init(evidence_updates={variables: evidence})


def main() -> None:
    job = pickle.loads(Path(sys.argv[1]).read_bytes())
    bp, variables, start = build(job)

    def compiled(sweeps: int) -> Any:
        return jax.jit(lambda arrays: bp.run(arrays, num_iters=sweeps, damping=0.0, temperature=1.0))

    checked = compiled(job["checked_sweeps"])(start)
    beliefs = np.asarray(infer.get_marginals(bp.get_beliefs(checked))[variables])
    run = compiled(job["timed_sweeps"])
    seconds = []
    for _ in range(4):  # The first includes compilation.
        before = time.perf_counter()
        jax.block_until_ready(run(start))
        seconds.append(time.perf_counter() - before)
    Path(sys.argv[2]).write_bytes(pickle.dumps({"seconds": min(seconds[1:]), "beliefs": beliefs.tolist()}))


main()
