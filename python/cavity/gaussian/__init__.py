"""Gaussian belief propagation: means, variances and A x = b.

For p(x) ∝ exp(−xᵀAx/2 + bᵀx), the means solve A x = b and the variances are the diagonal of A⁻¹.
docs/gaussian.md describes the methods and the options.

>>> A = [[2, -1, 0], [-1, 2, -1], [0, -1, 2]]
>>> result = solve(A, [1, 1, 1], variances="exact")
>>> result.method, result.x.round(6).tolist(), result.variances.round(6).tolist()
('tree', [1.5, 2.0, 1.5], [0.75, 1.0, 0.75])
>>> certify(A).verdict
'converges'
"""

from cavity.gaussian.certificate import Bounds, Certificate, certify
from cavity.gaussian.graph import FactorGraph, GraphSolution
from cavity.gaussian.solver import Solution, Solver, solve

__all__ = ["Bounds", "Certificate", "FactorGraph", "GraphSolution", "Solution", "Solver", "certify", "solve"]
