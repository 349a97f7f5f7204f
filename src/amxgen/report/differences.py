"""Sentences that say how two schedules differ and why. Every one is derived from the figures."""

from collections.abc import Iterator
from itertools import combinations

from amxgen.report.certificates import verdict
from amxgen.report.generate import choices_text
from amxgen.report.verdict import causes, effect, effort_notes
from amxgen.report.words import cycles_text, listed, name
from amxgen.workflows.compare import Comparison, Side

_MOST_NAMED = 3

MIX = {
    "outer": "outer products",
    "vector": "vector operations",
    "extrh": "row extracts",
    "extrv": "column extracts",
    "move": "moves",
    "genlut": "table operations",
    "ldxy": "loads to X or Y",
    "ldz": "loads to Z",
    "stxy": "stores from X or Y",
    "stz": "stores from Z",
}


def differences(comparison: Comparison) -> list[str]:
    between = (
        sentence
        for one, other in combinations(comparison.sides, 2)
        for sentence in (_speed(one, other), *_causes(one, other), *_code(one, other))
    )
    return [*between, *_each_side(comparison), *effort_notes(comparison.sides)]


def beyond_the_verdict(comparison: Comparison) -> list[str]:
    """Without the speed and its causes, which the page shows as a table."""
    between = (sentence for pair in combinations(comparison.sides, 2) for sentence in _code(*pair))
    return [*between, *_each_side(comparison)]


def _each_side(comparison: Comparison) -> list[str]:
    return [sentence for side in comparison.sides for sentence in (_gains(side), _limit(side))]


def _against(cycles: float, reference: float) -> str:
    change = cycles / reference - 1
    if abs(change) < 0.0005:
        return "as many cycles as" if not change else "almost as many cycles as"
    return f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} cycles than"


def _speed(one: Side, other: Side) -> str:
    first, second = one.scheduled.cycles, other.scheduled.cycles
    figures = f"{cycles_text(second)} against {cycles_text(first)}" if first != second else cycles_text(first)
    return f"{name(other.soc)} takes {_against(second, first)} {name(one.soc)}: {figures}, as modelled."


def _causes(one: Side, other: Side) -> Iterator[str]:
    for cause in causes(one, other):
        change = f"{cause.title}: this {effect(cause.change)} on {name(other.soc)}."
        yield f"{change} {cause.explanation} {cause.evidence}".rstrip()


def _code(one: Side, other: Side) -> Iterator[str]:
    first, second = name(one.soc), name(other.soc)
    if one.record.choices != other.record.choices:
        yield f"They use different formulations. {_choice(one, other)} {_choice(other, one)}"
    elif one.record.choices:
        yield f"Both use the formulation {choices_text(one.record.choices)}."

    changes = {MIX[kind]: getattr(other.scheduled.counts, kind) - getattr(one.scheduled.counts, kind) for kind in MIX}
    largest = sorted(filter(changes.__getitem__, changes), key=lambda kind: -abs(changes[kind]))
    if one.record.program == other.record.program:
        yield "Both run the very same code."
    elif largest:
        parts = [f"{'more' if changes[kind] > 0 else 'fewer'} {kind} ({changes[kind]:+,})" for kind in largest]
        yield f"Compared with {first}, {second} executes {listed(parts)}."
    elif sum(one.forms.values()) == sum(other.forms.values()):
        yield "They execute the same mix of instructions, and differ in order, registers or loops."
    else:
        counts = f"{sum(other.forms.values()):,} instructions on {second} and {sum(one.forms.values()):,} on {first}"
        yield f"They do the same operations, packed into {counts}."
    for side, rest in (one, other), (other, one):
        if own := [f"{form} ({count:,}×)" for form, count in side.forms.items() if form not in rest.forms]:
            yield f"Only {name(side.soc)} uses {listed(own)}."


def _choice(side: Side, rival: Side) -> str:
    own = {key: value for key, value in side.record.choices.items() if rival.record.choices.get(key) != value}
    tried = next((one for one in side.record.search.variants if one.choices == rival.record.choices), None)
    fate = f", where the other's variant was not chosen ({tried.verdict})" if tried else ""
    return f"{name(side.soc)} has {choices_text(own) or 'no more choices to make'}{fate}."


def _gains(side: Side) -> str:
    scheduled = side.scheduled
    text = f"On {name(side.soc)} the schedule takes {_against(scheduled.cycles, side.clean_cycles)} the clean order"
    if not side.paper:
        return text + "."
    work = f"{scheduled.counts.work:,} units of work against its {side.paper.counts.work:,}"
    return f"{text}, and {_against(scheduled.cycles, side.paper.cycles)} the paper's algorithm, with {work}."


def _limit(side: Side) -> str:
    timing = side.scheduled
    text = f"{name(side.soc)}'s schedule is {verdict(side.optimality.kernel)}"
    if timing.bottleneck not in timing.cycles_by_reason:
        return f"{text}, and its pace is set by {timing.bottleneck}, which cannot prepare operands any faster."
    shares = [
        f"{cycles / timing.cycles:.1%} {reason}"
        for reason, cycles in list(timing.cycles_by_reason.items())[:_MOST_NAMED]
        if cycles / timing.cycles >= 0.0005
    ]
    return f"{text}. Its critical chain is {listed(shares)}."
