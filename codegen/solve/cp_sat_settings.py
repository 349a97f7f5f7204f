"""Configures CP-SAT in the same way for all of our models, so that a schedule can be reproduced."""

from ortools.sat.python import cp_model


def configure(solver: cp_model.CpSolver, budget: float) -> None:
    """One worker and a budget that counts steps, not seconds, so that the answer is the same under any load."""
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = budget
    solver.parameters.linearization_level = 0
