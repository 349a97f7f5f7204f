"""Looks for a legal input that shows a failure. The search is no part of any proof.

A trial is a column with a value for each variable of a cone, signed where the variable's input is.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.cone import Cone
from amxgen.audit.floats.guesses import float_trials
from amxgen.audit.places import PlacedGraph
from amxgen.audit.requirement import Difference, Requirement
from amxgen.audit.terms import SLICES, Graph, Numbers, Op, Terms, low_bits
from amxgen.audit.verdict import Example
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import element_name
from amxgen.isa.floats import text

SWEPT_BITS = 16
MAX_SWEEP_WORK = 1 << 32
_VALUES_AT_ONCE = 1 << 21
_MAX_CLIMBING_WORK = 1 << 28
_MAX_UNIFORM_WORK = 1 << 26
_TRIALS = 64
_PEAKS = 128

Test = Callable[[Numbers], NDArray[np.bool_]]
"""For each trial, whether it shows what is sought."""


def search(graph: Graph, pair: Terms, position: int, requirement: Requirement, *, sweep: bool) -> Difference | None:
    """Looks for an input on which one element is wrong. `pair` is the term that it is and the term that is wanted."""
    cone = Cone(graph, pair)
    for guesses in _guesses(graph, cone, sweep=sweep), _climbs(graph, cone, pair):
        if (found := _first(_breaks(cone, requirement), guesses)) is not None:
            return difference(graph, cone, position, found, requirement)
    return None


def difference(graph: Graph, cone: Cone, position: int, trial: Numbers, requirement: Requirement) -> Difference:
    """From a trial that breaks the requirement, on the cone of one pair."""
    trial = _simplest(graph, cone, _breaks(cone, requirement), trial)
    got, wanted = requirement.shown(*cone.evaluate(trial[:, None]))
    return Difference(position, int(got[0]), int(wanted[0]), _example(graph, cone, trial))


def dependence_on_unspecified(graph: Graph, term: int, bits: int) -> Example | None:
    """An input under which the term changes if the unspecified contents that it names are made zero."""
    cone = Cone(graph, np.array([term]))
    is_input = graph.is_input(cone.variables)[:, None]

    def test(values: Numbers) -> NDArray[np.bool_]:
        return np.asarray((cone.evaluate(values) - cone.evaluate(values * is_input))[0] & low_bits(bits) != 0)

    found = _first(test, _guesses(graph, cone, sweep=False))
    return None if found is None else _example(graph, cone, _simplest(graph, cone, test, found))


def every_value(graph: Graph, cone: Cone) -> Iterator[Numbers]:
    """All the variables count together. Each that has at most 2¹⁶ legal values takes them all."""
    low, high = graph.limits(cone.variables)
    count, step = min(int((high - low).max(initial=0)) + 1, 1 << SWEPT_BITS), max(1, _VALUES_AT_ONCE // cone.size)
    for start in range(0, count, step):
        yield low + (np.arange(start, min(start + step, count)) - low) % (high - low + 1)


def random_trials(graph: Graph, cone: Cone, count: int, random: np.random.Generator) -> Numbers:
    low, high = graph.limits(cone.variables)
    return random.integers(low, high + 1, size=(len(low), count))


def _guesses(graph: Graph, cone: Cone, *, sweep: bool) -> Iterator[Numbers]:
    random, (low, high) = np.random.default_rng(0), graph.limits(cone.variables)
    if cone.operations and isinstance(graph, PlacedGraph):
        yield from float_trials(graph, cone, random_trials(graph, cone, _TRIALS, random))
        sweep = False
    for _ in range(4):
        yield random_trials(graph, cone, _TRIALS, random)
    middle = (low + high) // 2
    extremes = np.hstack([low, high, 0 * low, 0 * low + 1, middle, middle + 1]).clip(low, high)
    for choices in 6, 2:
        yield np.take_along_axis(extremes, random.integers(choices, size=(len(low), _TRIALS)), axis=1)
    if sweep and len(low) > 1:  # a sum of like terms peaks where they are all the same, wherever that is
        arrays = np.unique([graph.array_of(one).first for one in cone.variables.tolist()], return_inverse=True)[1]
        step = max(1, _VALUES_AT_ONCE // cone.work)
        for _ in range(min(_MAX_UNIFORM_WORK // _VALUES_AT_ONCE, (1 << SWEPT_BITS) // step + 1)):
            shares = random.beta(0.3, 0.3, (arrays.max() + 1, step))[arrays]  # mostly near the ends
            yield low + np.rint(shares * (high - low)).astype(np.int64)
    if sweep and cone.work << SWEPT_BITS <= MAX_SWEEP_WORK:
        yield from every_value(graph, cone)


def _climbs(graph: Graph, cone: Cone, pair: Terms) -> Iterator[Numbers]:
    """Inputs that drive each sum to its extremes, as an overflow needs: every variable pushes the same way."""
    count, (low, high) = len(cone.variables), graph.limits(cone.variables)
    if not count or cone.operations or count * cone.work > _MAX_CLIMBING_WORK:
        return
    cut = graph.left[cone.terms[np.isin(graph.ops[cone.terms], list(SLICES))]]
    sums = Cone(graph, np.concatenate([pair, np.unique(cut[graph.ops[cut] != Op.VARIABLE.value])]))
    top, step, rises = sums.evaluate(high), max(1, _VALUES_AT_ONCE // cone.size), []
    for start in range(0, count, step):  # each variable in turn drops to its lowest
        dropped = np.arange(count)[:, None] == np.arange(start, min(start + step, count))
        rises.append(np.sign(sums.evaluate(np.where(dropped, low, high)) - top).astype(np.int8))
    slopes, random = np.hstack(rises), np.random.default_rng(0)
    slopes = slopes[np.sort(np.unique(slopes, axis=0, return_index=True)[1])[:_PEAKS]].T
    arrays = np.array([graph.array_of(variable).first for variable in cone.variables.tolist()])[:, None]
    # In a product of two inputs only one may move, or two signs would change at once.
    for moving in True, *(arrays == one for one in np.unique(arrays)):
        peaks = np.where(np.hstack([slopes > 0, slopes < 0]) & moving, low, high)
        for share in 0, 1 / 64, 1 / 8:  # the very peak may happen to come out right
            yield np.where(
                random.random(peaks.shape) < share, random_trials(graph, cone, peaks.shape[1], random), peaks
            )


def _breaks(cone: Cone, requirement: Requirement) -> Test:
    return lambda values: requirement.broken(*cone.evaluate(values))


def _first(test: Test, guesses: Iterable[Numbers]) -> Numbers | None:
    for values in guesses:
        if (shown := test(values)).any():
            return values[:, int(shown.argmax())]
    return None


def _simplest(graph: Graph, cone: Cone, test: Test, values: Numbers) -> Numbers:
    """Simplifies an input that passes the test, by turning as many of its values as it can into zeros and ones."""
    random, (low, high) = np.random.default_rng(0), graph.limits(cone.variables)
    for simple in (0,) if graph.has_floats else (0, 1):  # the bits 1 are no simple float
        for _ in range(24):
            may_change = ((values < 0) | (values > simple))[:, None] & (low <= simple) & (simple <= high)
            replaced = (random.random((len(values), _TRIALS)) < random.random(_TRIALS)) & may_change
            trials = np.where(replaced, simple, values[:, None])
            gains = replaced.sum(axis=0) * test(trials)
            if not gains.any():
                break
            values = trials[:, gains.argmax()]
    return values


def _example(graph: Graph, cone: Cone, values: Numbers) -> Example:
    return example_of(graph, dict(zip(cone.variables.tolist(), values.tolist(), strict=True)))


def example_of(graph: Graph, values: Mapping[int, int]) -> Example:
    """An element that is not named is zero. So an input that may not be zero is named in full."""
    chosen: dict[int, int] = {}
    for array in graph.arrays:
        if nearest := min(max(array.limits.low, 0), array.limits.high):
            chosen |= dict.fromkeys(range(array.first, array.stop), nearest)
    chosen.update(values)
    elements, texts = dict[str, int](), {}
    for variable, value in chosen.items():
        if value:
            array = graph.array_of(variable)
            position, part = divmod(variable - array.first, array.parts)
            name = element_name(array.name, array.shape, position)
            elements[name] = elements.get(name, 0) + (value << 32 * part)
            if array.floats:
                texts[name] = text(elements[name], array.floats)
    return Example(elements, floats=texts)


def example_of_inputs(kernel: Kernel, inputs: Mapping[str, Array]) -> Example:
    """An example that names every element of the inputs of a concrete run."""
    elements, texts = dict[str, int](), dict[str, str]()
    for buffer in kernel.inputs:
        for position, value in enumerate(inputs[buffer.name].ravel().tolist()):
            elements[name := element_name(buffer.name, buffer.shape, position)] = value
            if buffer.dtype.is_float:
                texts[name] = text(value, buffer.dtype)
    return Example(elements, floats=texts)
