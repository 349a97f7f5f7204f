"""Fuses the steps of a loop's body before they have registers, so that the solver then gives them ones that fit."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from amxgen.codegen.aliasing import Span
from amxgen.codegen.schedule.costs import Costs
from amxgen.codegen.schedule.fusion import RULES, Rule
from amxgen.codegen.schedule.z_rows import Room
from amxgen.codegen.select.steps import Rows, Step, Use, Value, ZUse
from amxgen.codegen.solve.modulo.edges import edges
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES
from amxgen.isa import Z_ROWS, Generation


def with_twin_rows(steps: Sequence[Step], room: Room, generation: Generation) -> tuple[list[Step], Room]:
    """For a body of two trips: each temporary of the second lies as far from the first's as a fused step reaches."""
    apart = Z_ROWS // 2 if generation >= Generation.M2 else 1
    tall = {step.z.owner for step in steps if step.z and step.z.rows != 1}
    singles = [owner for owner in room.own if owner not in tall]
    homes: dict[Rows, tuple[Rows, int]] = {}
    for first, second in zip(singles[: len(singles) // 2], singles[len(singles) // 2 :], strict=False):
        both = Rows(range(apart) if apart > 1 else range(0, Z_ROWS, 2), first.at)
        homes |= {first: (both, 0), second: (both, apart)}

    def moved(step: Step) -> Step:
        if not step.z or step.z.owner not in homes:
            return step
        owner, row = homes[step.z.owner]
        z = step.z._replace(owner=owner, value=Affine(row), rows=1 << row, span=Span(owner, Affine(row), 1))
        return replace(step, z=z)

    own = dict.fromkeys(homes[owner][0] if owner in homes else owner for owner in room.own)
    return list(map(moved, steps)), room._replace(own=tuple(own))


def fused_steps(index: Index, steps: Sequence[Step], costs: Costs) -> list[Step]:
    """Fuses only pairs, since groups of four would leave too little freedom in a ring of eight registers."""
    before: dict[int, set[int]] = {position: set() for position in range(len(steps))}
    for edge in edges(steps, [costs.of_step(step) for step in steps], index, [], costs):
        before[edge.target] |= set() if edge.distance else {edge.source}
    makers = {value: n for n, step in enumerate(steps) if step.result for value in step.result.values}
    for position, step in enumerate(steps):
        before[position] |= {makers[value] for use in step.uses for value in use.values}
    result, neighbours = dict(enumerate(steps)), _neighbours(steps)
    for first, second in ((one, other) for one in range(len(steps)) for other in range(one + 1, len(steps))):
        if result.get(first) is steps[first] and result.get(second) is steps[second]:
            rules = (rule for rule in _PAIRS if rule.single is steps[first].form is steps[second].form)
            pairs = (
                _fused(rule, steps[first], steps[second])
                for rule in rules
                if rule.fused.since <= costs.model.generation
            )
            pair = next(filter(None, pairs), None)
            if pair and _can_adjoin(neighbours | _neighbours([pair])) and (merged := _merged(before, first, second)):
                before, result[first], neighbours = merged, pair, neighbours | _neighbours([pair])
                del result[second]
    ordered: dict[int, Step] = {}
    while result:
        position = next(position for position in result if before[position] <= ordered.keys())
        ordered[position] = result.pop(position)
    return list(ordered.values())


_PAIRS = [rule for rule in RULES if rule.count == 2 and not rule.fused.name.endswith("strided")]


def _neighbours(steps: Sequence[Step]) -> set[tuple[Value, Value]]:
    named = (use for step in steps for use in step.uses_and_result)
    return {pair for use in named for pair in pairwise(use.values)}


def _can_adjoin(neighbours: set[tuple[Value, Value]]) -> bool:
    """A register has one neighbour on each side."""
    return len({left for left, _ in neighbours}) == len({right for _, right in neighbours}) == len(neighbours)


def _merged(before: dict[int, set[int]], first: int, second: int) -> dict[int, set[int]] | None:
    """Merges two nodes of the dependency graph. Returns None if one of them depends on the other."""
    merged = {node: {first if one == second else one for one in sources} for node, sources in before.items()}
    merged[first] |= merged.pop(second)
    try:
        TopologicalSorter(merged).prepare()
    except CycleError:
        return None
    return merged


def _fields(step: Step) -> dict[str, Affine]:
    """All but the registers of X and Y."""
    fields = {**step.fields, **({step.z.field: step.z.value} if step.z else {})}
    return {
        name: Affine() + value for name, value in fields.items() if Affine() + value != Affine() or name == "address"
    }


def _fused(rule: Rule, first: Step, second: Step) -> Step | None:
    named, others = first.uses_and_result, second.uses_and_result
    one, other = _fields(first), _fields(second)
    stepped = {name: step for name, step in rule.steps.items() if name not in {use.field for use in named}}
    moved_on = one | {name: one.get(name, Affine()) + step for name, step in stepped.items()}
    kind: list[Hashable] = [
        (step.pointer, step.z and step.z.owner, [use.field for use in uses])
        for step, uses in ((first, named), (second, others))
    ]
    if moved_on != other or kind[0] != kind[1] or any(value.terms for name, value in one.items() if name != "address"):
        return None
    plain = {name: value.constant for name, value in one.items() if name != "address"}
    if rule.fuse(plain) is None or not one.get("address", Affine()).multiple_of(BUFFER_ALIGNMENT):
        return None
    uses: list[Use] = []
    for use, partner in zip(named, others, strict=True):
        is_whole = all(len(each.values) == 1 and each.offset in (None, Affine()) for each in (use, partner))
        if not is_whole or (use.values == partner.values) == (use.field in rule.steps):
            return None
        uses.append(use._replace(values=tuple(dict.fromkeys(use.values + partner.values))))
    if first.pointer and not (first.z or first.access.stores or one["address"].terms):
        return None  # an invariant is better kept
    fields = {name: value for name, value in first.fields.items() if name in rule.fused.fields} | dict(rule.sets)
    z = first.z and second.z and _both(first.z, second.z)
    result = uses.pop() if first.result else None
    return Step(rule.fused, first.at, fields, first.pointer, tuple(uses), result, z, 2 * VECTOR_BYTES)


def _both(first: ZUse, second: ZUse) -> ZUse:
    size = second.span.start.constant + second.span.size - first.span.start.constant
    return first._replace(rows=first.rows | second.rows, span=first.span._replace(size=size))
