"""Fits a model to the cycles of the microbenchmarks, and gives each parameter a range and a provenance.

Each group of microbenchmarks isolates its parameters, so nearly all are found by trying every value.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product

from amxgen.models import MEANINGS, Model, Parameter, simulate
from amxgen.models.device.microbenchmarks import Group, groups

NOISE = 0.005
"""Values are allowed if they add no more than this to a group's root-mean-square relative error, in quadrature."""
EXPLAINED = 0.02
"""A parameter is marked as measured if one value alone is allowed, and it leaves an error no larger than this."""
_PASSES = 5
_MOST_POINTS = 260

_Point = tuple[int, ...]


def refit(prior: Model, cycles: Mapping[str, float], machine: str, progress: Callable[[str], None]) -> Model:
    """`cycles` is by microbenchmark. A parameter about which they say nothing stays as it is in `prior`."""
    usable = [one for one in groups() if one.parameters and all(each.name in cycles for each in one.benchmarks)]
    model, seen = prior, set[_Point]()
    findings: dict[str, Parameter] = {}
    # A group also feels parameters that come after it, if faintly, so the passes go on until nothing moves.
    while (values := tuple(model[name] for name in MEANINGS)) not in seen and len(seen) < _PASSES:
        seen.add(values)
        progress(f"fitting, pass {len(seen)}")
        for group in usable:
            findings |= _Search(group, model, prior, cycles).findings(machine)
            model = replace(prior, parameters={**prior.parameters, **findings})
    if "row_port" in findings and model.parameters["row_port"].high == 0:
        unused = Parameter(0, 0, 0, "fitted", "without effect, since there is no row port")
        findings |= dict.fromkeys(("row_loads_z", "row_stores_z", "row_beside_outer"), unused)
    return replace(prior, parameters={**prior.parameters, **findings})


class _Search:
    """Searches the parameters of one group, with all the others held fixed."""

    def __init__(self, group: Group, model: Model, prior: Model, cycles: Mapping[str, float]) -> None:
        self._group, self._model, self._prior, self._cycles = group, model, prior, cycles
        self._axes = [range(MEANINGS[name].least, MEANINGS[name].most + 1) for name in group.parameters]
        self._squares: dict[_Point, float] = {}

    def findings(self, machine: str) -> dict[str, Parameter]:
        if math.prod(map(len, self._axes)) <= _MOST_POINTS:
            best = min(product(*self._axes), key=self._rank)
        else:
            best = self._descend(tuple(self._model[name] for name in self._group.parameters))
        error = math.sqrt(self._square(best))
        limit = self._square(best) + NOISE**2
        allowed = [point for point, square in self._squares.items() if square <= limit]
        source = f"microbenchmarks on {machine}, with an error of {error:.1%}"
        found = {}
        for name, axis, value, values in zip(
            self._group.parameters, self._axes, best, zip(*allowed, strict=True), strict=True
        ):
            low, high = min(values), max(values)
            if (low, high) == (axis[0], axis[-1]):
                found[name] = self._prior.parameters[name]
            else:
                is_exact = low == high and error <= EXPLAINED
                found[name] = Parameter(value, low, high, "measured" if is_exact else "fitted", source)
        return found

    def _descend(self, point: _Point) -> _Point:
        """Its last step looks at every neighbour of the best point, so a range reaches at least those."""
        while (better := min(self._neighbours(point), key=self._rank)) != point:
            point = better
        return point

    def _neighbours(self, point: _Point) -> Iterator[_Point]:
        return product(
            *([v for v in (at - 1, at, at + 1) if v in axis] for at, axis in zip(point, self._axes, strict=True))
        )

    def _rank(self, point: _Point) -> tuple[float, int, _Point]:
        """Of points that fit equally, the nearest to the prior model."""
        distance = sum(
            abs(value - self._prior[name]) for name, value in zip(self._group.parameters, point, strict=True)
        )
        return round(self._square(point), 9), distance, point

    def _square(self, point: _Point) -> float:
        if point not in self._squares:
            model = self._model.with_values(**dict(zip(self._group.parameters, point, strict=True)))
            errors = [math.log(simulate(one.trace, model) / self._cycles[one.name]) for one in self._group.benchmarks]
            self._squares[point] = math.fsum(error**2 for error in errors) / len(errors)
        return self._squares[point]
