"""Samplers that have converged are about as far from the truth as their standard errors say."""

import numpy as np
from rough.discrete import crowds

import cavity


def scores(model, chances, log_z, method, work_limit, seeds):
    """For each converged run, the errors of the marginals and then of log Z, in standard errors."""
    runs = [cavity.infer(model, method=method, work_limit=work_limit, seed=s, threads=1) for s in seeds]
    return [
        np.r_[
            np.abs(run.marginals.array[:, 1] - chances) / run.standard_errors.array[:, 1],
            abs(run.log_z - log_z) / run.log_z_standard_error,
        ]
        for run in runs
        if run.converged
    ]


def test_importance_sampling_on_models_with_several_modes():
    runs = []
    for rough in map(crowds, range(40)):
        log_z, chances = rough.answer()
        runs += scores(rough.problem().model(), chances, log_z, "importance", 0.04, [0])
    assert len(runs) >= 20
    assert np.mean([np.mean(run > 2) for run in runs]) < 0.12
    assert np.mean([run[-1] > 2 for run in runs]) < 0.2
    assert max(map(max, runs)) < 6


def test_importance_sampling_where_mini_buckets_miss_a_mode(shared_data):
    model = cavity.load(shared_data / "pgm/uai/DBN_11.uai")
    truth = cavity.infer(model)
    runs = scores(model, truth.marginals.array[:, 1], truth.log_z, "importance", 0.2, range(8))
    assert len(runs) >= 3
    assert max(map(max, runs)) < 6
