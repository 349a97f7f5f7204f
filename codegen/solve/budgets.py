"""Sets how much the solvers and the annealer may do at each effort. Budgets count steps, never wall-clock time."""

from typing import NamedTuple

from amxgen.codegen.plans import Effort


class Budget(NamedTuple):
    fruitless_loops: int  # the modulo scheduler stops when so many have gained nothing
    exact_seconds: float  # CP-SAT's deterministic seconds, for an attempt at a loop of 60 instructions
    loops: int  # for SLOTHY to pipeline
    longest_body: int
    windows: int  # of straight code, for CP-SAT
    window_length: int
    seconds: float  # deterministic, for each of those loops and windows
    stretch_lengths: tuple[int, ...]  # one round of annealing for each
    stretches: int
    moves: int  # for each instruction of a stretch
    worthwhile: float  # the gap to the port bound at which to stop


BUDGETS = {
    Effort.NORMAL: Budget(4, 1.0, 1, 40, 1, 48, 0.15, (300, 200), 10, 140, 0.005),
    Effort.THOROUGH: Budget(12, 4.0, 4, 100, 12, 160, 2.0, (319, 200, 260, 140), 40, 600, 0.0),
}
