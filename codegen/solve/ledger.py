"""Keeps the best schedule so far, accepts only one that is faster and correct, and credits each gain to its stage."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import get_args

from amxgen.codegen.plans import Planner, Timed
from amxgen.codegen.record import Stage
from amxgen.codegen.solve.check import meets_specification, same_effect
from amxgen.codegen.solve.process import SolverFailedError

_WORTH_FITTING = 1.02  # code within the limit on size replaces code past it unless it is slower by more than this


def is_better(new: Timed, old: Timed) -> bool:
    if new.fits != old.fits:
        return new.fits and new.cycles <= old.cycles * _WORTH_FITTING
    return new.cycles <= old.cycles and new.beats(old)


@dataclass
class Ledger:
    planner: Planner  # which builds the best one's plan
    best: Timed
    gains: dict[Stage, float] = field(default_factory=lambda: dict.fromkeys(get_args(Stage)[1:], 0.0))
    last_to_gain: Stage | None = None
    outcomes: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # failures, which make the result depend on more than the inputs

    def fork(self) -> "Ledger":
        """Makes a copy that shares only the notes."""
        return replace(self, gains=dict(self.gains), outcomes=Counter(self.outcomes))

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SolverFailedError as failure:
            if (note := f"{failure}; the schedule was finished without it") not in self.notes:
                self.notes.append(note)

    def offer(self, stage: Stage, timed: Timed, planner: Planner | None = None) -> bool:
        """Returns whether the schedule is kept. One that only ties may be kept, but counts as no gain.

        Pass `planner` if it built the schedule from scratch. Otherwise the schedule must be a reordering of the best.
        """
        best, generation = self.best, timed.model.generation
        if not is_better(timed, best):
            self.outcomes[f"{stage} found no gain"] += 1
            return False
        if not (
            meets_specification(planner.kernel, timed.program, generation)
            if planner
            else same_effect(best.program, timed.program, generation)
        ):
            raise SolverFailedError(f"{stage} gave a schedule that computes something else")
        saved = round(best.cycles, 1) - round(timed.cycles, 1)
        stage = "rolling" if saved < 0 else stage  # the price of a loop, where straight code was too long
        self.outcomes[f"{stage} {'improved' if saved > 0 else 'tied' if not saved else 'made it fit'}"] += 1
        self.planner, self.best, self.gains[stage] = planner or self.planner, timed, round(self.gains[stage] + saved, 1)
        if saved > 0:
            self.last_to_gain = stage
        return True
