"""Asks CP-SAT which operands of a run belong in X and which in Y, and rewrites its steps to match.

An addition takes one term from X and one from Y, and a product one factor from each. Greedy selection can therefore
extract a value to both sides, or leave two terms unpaired, where other sides would have needed neither.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from amxgen.codegen.aliasing import SpanMap
from amxgen.codegen.program import X, Y
from amxgen.codegen.select.sides import is_tied, takes_one_from_each, with_values
from amxgen.codegen.select.steps import Step, Use, Value
from amxgen.codegen.select.values import FILE_NAMES
from amxgen.isa import Operation, Pattern

Maker = Literal["load", "extract", "lookup"]


class SidesProblem(NamedTuple):
    makers: tuple[Maker, ...]  # by value
    operands: tuple[tuple[tuple[int, ...], bool, bool], ...]  # its values, whether it is in Y, and whether it must stay
    opposite: tuple[tuple[int, int], ...]
    sums: tuple[tuple[int, ...], ...]  # operands that are plain terms of one sum and sign, and pair up in any way


def with_best_sides(run: Sequence[Step], solve: Callable[[SidesProblem], Sequence[bool] | None]) -> Sequence[Step]:
    """Returns the run unchanged, unless another choice of X and Y needs less work."""
    makers, numbers = _values(run)
    sums = list(_sums(run))
    twice = len({numbers[step.result.values[0]] for step in run if step.result and step.z}) < sum(
        bool(step.result and step.z) for step in run
    )
    if not twice and all(sum(len(step.uses) == 1 for step in steps) < 2 for steps in sums):
        return run
    operands = {(step, use): n for n, (step, use) in enumerate((step, use) for step in run for use in step.uses)}
    summed = {step for steps in sums for step in steps}
    sides = solve(
        SidesProblem(
            tuple("load" if step.pointer else "lookup" if step.uses else "extract" for step in makers),
            tuple(
                (tuple(numbers[one] for one in use.values), use.values[0].file == Y, is_tied(step))
                for step, use in operands
            ),
            tuple(
                (operands[step, step.uses[0]], operands[step, step.uses[1]])
                for step in run
                if takes_one_from_each(step) and step not in summed
            ),
            tuple(tuple(operands[step, use] for step in steps for use in step.uses) for steps in sums),
        )
    )
    if sides is None:
        return run
    values: list[dict[int, Value]] = [{} for _ in makers]
    moved: dict[Step, list[Use]] = {step: [] for step in run}
    for (step, use), in_y in zip(operands, sides, strict=True):
        file = Y if in_y else X
        moved[step].append(
            use._replace(values=tuple(values[numbers[one]].setdefault(file, Value(file)) for one in use.values))
        )
    additions = {steps[0]: list(_paired(steps, moved)) for steps in sums}
    result: list[Step] = []
    for step in run:
        if step in summed:
            result += additions.get(step, ())
        elif not step.result:
            result.append(with_values(step, [use.values for use in moved[step]]))
        elif makers[number := numbers[step.result.values[0]]] is step:
            result += (
                with_values(step, [use.values for use in moved[step]], (one,)) for one in values[number].values()
            )
    return result if _work(result) < _work(run) else run


def _work(run: Sequence[Step]) -> int:
    return sum(step.z is not None for step in run)


def _values(run: Sequence[Step]) -> tuple[list[Step], dict[Value, int]]:
    """The first step to make each distinct value, and the number of each. One that is in both files is one value."""
    makers: list[Step] = []
    numbers: dict[Value, int] = {}
    intact: SpanMap[dict[Hashable, int]] = SpanMap()
    for step in run:
        span = step.z.span if step.z else step.access.memory
        if step.result:
            known = intact.setdefault(span, {}) if span else {}
            # The same zeros at both ends of a chain of windows are two values on purpose.
            kind = (
                step
                if step.pointer
                else (step.form.name, step.z and step.z.value, *sorted({**step.fields, "to_y": 0}.items()))
            )
            numbers[step.result.values[0]] = known.setdefault(kind, len(makers))
            makers += [step] * (known[kind] == len(makers))
        elif span and (step.z.written if step.z else step.access.stores):
            intact.pop_overlapping(span)
    return makers, numbers


def _sums(run: Sequence[Step]) -> Iterator[list[Step]]:
    """The additions of plain terms with one sign, among those that follow each other on one row."""

    def row(step: Step) -> Hashable:
        commutes = step.form.name == "vecint" and step.uses and step.fields.get("op") in _WRAPPING
        return step.z if commutes and not step.fields.get("widths") else step

    for _, group in groupby(run, row):
        plain = [step for step in group if step.form.name == "vecint" and step.uses and _is_plain(step)]
        for operation in (Operation.SUM_ADD, Operation.SUM_SUBTRACT):
            if len(steps := [step for step in plain if step.fields.get("op") == operation]) > 1:
                yield steps


_WRAPPING = (Operation.MULTIPLY_ADD, Operation.MULTIPLY_SUBTRACT, Operation.SUM_ADD, Operation.SUM_SUBTRACT)


def _is_plain(step: Step) -> bool:
    return not any(step.fields.get(name) for name in ("shift", "enable_mode", "x_shuffle", "y_shuffle"))


def _paired(steps: Sequence[Step], moved: dict[Step, list[Use]]) -> Iterator[Step]:
    terms = [use._replace(field=FILE_NAMES[use.values[0].file]) for step in steps for use in moved[step]]
    pairs = zip_longest(*([term for term in terms if term.field == side] for side in "xy"))
    for number, (x, y) in enumerate(pairs):
        step, absent = steps[min(number, len(steps) - 1)], Pattern.ZERO_Y if x else Pattern.ZERO_X
        fields = {"op": step.fields["op"], "enable": Pattern.ALL if x and y else absent}
        yield replace(step, fields=fields, uses=tuple(filter(None, (x, y))))
