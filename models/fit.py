"""Finds the parameters that best explain some measured traces, and the range of values that the data allow.

The search is seeded, so the same observations give the same model.
"""

import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from amxgen.isa import Trace
from amxgen.models.model import Model, Parameter
from amxgen.models.simulator import simulate

TOLERANCE = 0.0025
"""Parameters are allowed if their error is at most this much above the best."""
_POWER = 4
"""The error is this power mean of the relative errors, so that one bad trace counts for more than a square gives."""

_Point = tuple[int, ...]


class Observation(NamedTuple):
    trace: Trace
    cycles: float
    """Measured, for each of many back-to-back calls."""


def fit(
    model: Model,
    observations: Sequence[Observation],
    search: Mapping[str, range],
    *,
    held: Collection[str] = (),
    source: str,
    restarts: int = 24,
    progress: Callable[[str], None] = lambda _: None,
) -> Model:
    """Refits the parameters in `search`, each over its values there, and marks them as fitted to `source`.

    One that is `held` keeps its value and provenance, and only has its range found. The starting values of the others
    play no part, unless the observations say nothing about them.
    """
    space = _Search(model, observations, search)
    moving = [axis for axis, name in enumerate(search) if name not in held]
    start = tuple(model[name] for name in search)
    found = []
    for restart in range(restarts):
        progress(f"{model.name}: search {restart + 1} of {restarts}")
        found.append(space.anneal(space.scatter(start, moving), moving, steps=25 * len(moving)))
    progress(f"{model.name}: refining the best")
    found = [space.anneal(point, moving, steps=150 * len(moving)) for point in sorted(found, key=space.error)[:4]]
    best = min((space.polish(point, moving) for point in found), key=space.error)
    for axis in moving:
        values = space.axes[axis]
        if start[axis] in values and len({space.error(_moved(best, axis, value)) for value in values}) == 1:
            best = _moved(best, axis, start[axis])

    # Other valleys may be as low once the held parameters move too, and no profile would reach them from here.
    everything = range(len(search))
    for restart in range(restarts // 3 if held else 0):
        progress(f"{model.name}: wider search {restart + 1}")
        space.anneal(space.scatter(start, everything), everything, steps=25 * len(everything))
    parameters = dict(model.parameters)
    for axis, name in enumerate(search):
        progress(f"{model.name}: range of {name}")
        space.profile(best, axis)
    allowed = space.allowed(best)
    for axis, name in enumerate(search):
        low, high = min(point[axis] for point in allowed), max(point[axis] for point in allowed)
        old = parameters[name]
        fitted = Parameter(best[axis], low, high, "fitted", source)
        parameters[name] = old._replace(low=low, high=high) if name in held else fitted
    return replace(model, parameters=parameters)


def _moved(point: _Point, axis: int, value: int) -> _Point:
    return (*point[:axis], value, *point[axis + 1 :])


class _Search:
    """Whole cycles and a greedy issue rule make the error rugged, so the search needs no gradient and restarts."""

    def __init__(self, model: Model, observations: Sequence[Observation], search: Mapping[str, range]) -> None:
        self.axes = list(search.values())
        self._model, self._names = model, list(search)
        self._observations = sorted(observations, key=lambda one: len(one.trace))
        self._random = random.Random(0)
        self._powers: dict[_Point, list[float]] = {}

    def error(self, point: _Point, limit: float = math.inf) -> float:
        """Infinite once it is known to pass the limit, which the short traces usually show."""
        powers, count = self._powers.setdefault(point, []), len(self._observations)
        model = None
        while (error := (math.fsum(powers) / count) ** (1 / _POWER)) <= limit and len(powers) < count:
            model = model or self._model.with_values(**dict(zip(self._names, point, strict=True)))
            trace, cycles = self._observations[len(powers)]
            powers.append((simulate(trace, model) / cycles - 1) ** _POWER)
        return error if error <= limit else math.inf

    def scatter(self, point: _Point, moving: Sequence[int]) -> _Point:
        return tuple(self._random.choice(self.axes[axis]) if axis in moving else v for axis, v in enumerate(point))

    def anneal(self, point: _Point, moving: Sequence[int], steps: int, enough: float = 0) -> _Point:
        """Random moves of up to three parameters, accepted unless they are clearly worse."""
        best = point
        for _ in range(steps):
            if self.error(best) <= enough:
                break
            trial = point
            for axis in self._random.choices(moving, k=self._random.choice((1, 1, 2, 3))):
                values = self.axes[axis]
                reach = max(1, len(values) >> self._random.randint(1, 5))
                value = trial[axis] + self._random.choice((-1, 1)) * self._random.randint(1, reach)
                trial = _moved(trial, axis, min(max(value, values[0]), values[-1]))
            if self.error(trial, 1.03 * self.error(point)) < math.inf:
                point = trial
                best = min(best, point, key=self.error)
        return best

    def polish(self, point: _Point, moving: Sequence[int]) -> _Point:
        """Changes one parameter at a time, until no such change lowers the error."""
        before = None
        while point != before:
            before = point
            for axis in moving:
                for trial in [_moved(point, axis, value) for value in self.axes[axis]]:
                    if self.error(trial, self.error(point)) < self.error(point):
                        point = trial
        return point

    def allowed(self, best: _Point) -> list[_Point]:
        """The points met so far that explain the observations about as well as the best."""
        limit, count = self.error(best) + TOLERANCE, len(self._observations)
        return [point for point, done in self._powers.items() if len(done) == count and self.error(point) <= limit]

    def profile(self, best: _Point, axis: int) -> None:
        """Pushes one parameter outwards, refitting all the others, until they can no longer make up for it."""
        limit, values = self.error(best) + TOLERANCE, self.axes[axis]
        others = [other for other in range(len(self.axes)) if other != axis]
        for sign, end in (-1, values[0]), (1, values[-1]):
            edge = max(self.allowed(best), key=lambda point: (sign * point[axis], -self.error(point)))
            step = max(1, abs(end - edge[axis]) // 2)
            while step and edge[axis] != end:
                trial = _moved(edge, axis, edge[axis] + sign * min(step, abs(end - edge[axis])))
                trial = self.anneal(trial, others, steps=10 * len(others), enough=limit)
                if self.error(trial) <= limit:
                    edge = trial
                else:
                    step //= 2
