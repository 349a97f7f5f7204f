"""Sentences that say how two schedules differ and why. Every one is derived from the figures."""

from collections.abc import Iterator
from itertools import combinations

from amxgen.models import MEANINGS
from amxgen.report.certificates import verdict
from amxgen.report.generate import choices_text
from amxgen.workflows.compare import Comparison, Side

_NOTICEABLE = 0.002  # of the cycles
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
        for sentence in (_speed(one, other), *_code(one, other), *_chips(one, other))
    )
    return [*between, *(sentence for side in comparison.sides for sentence in (_gains(side), _limit(side)))]


def name(soc: str) -> str:
    """M1 and M3 as they are written. A user's model keeps its name."""
    return soc.upper() if len(soc) == 2 else soc


def cycles_text(cycles: float | None) -> str:
    if cycles is None:
        return "-"
    return f"{cycles:,.0f}" if cycles >= 100 else f"{cycles:.1f}".removesuffix(".0")


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _against(cycles: float, reference: float) -> str:
    change = cycles / reference - 1
    if abs(change) < 0.0005:
        return "as many cycles as" if not change else "almost as many cycles as"
    return f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} cycles than"


def _speed(one: Side, other: Side) -> str:
    first, second = one.scheduled.cycles, other.scheduled.cycles
    figures = f"{cycles_text(second)} against {cycles_text(first)}" if first != second else cycles_text(first)
    return f"{name(other.soc)} takes {_against(second, first)} {name(one.soc)}: {figures}, as modelled."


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
        parts = [f"{kind} {changes[kind]:+,}" for kind in largest]
        yield f"Against {first}, {second}'s mix has {_listed(parts)}."
    elif sum(one.forms.values()) == sum(other.forms.values()):
        yield "They execute the same mix of instructions, and differ in order, registers or loops."
    else:
        counts = f"{sum(other.forms.values()):,} instructions on {second} and {sum(one.forms.values()):,} on {first}"
        yield f"They do the same operations, packed into {counts}."
    for side, rest in (one, other), (other, one):
        if own := [f"{form} ({count:,}×)" for form, count in side.forms.items() if form not in rest.forms]:
            yield f"Only {name(side.soc)} uses {_listed(own)}."


def _choice(side: Side, rival: Side) -> str:
    own = {key: value for key, value in side.record.choices.items() if rival.record.choices.get(key) != value}
    tried = next((one for one in side.record.search.variants if one.choices == rival.record.choices), None)
    fate = f", where the other's variant was not chosen ({tried.verdict})" if tried else ""
    return f"{name(side.soc)} has {choices_text(own) or 'no more choices to make'}{fate}."


def _chips(one: Side, other: Side) -> Iterator[str]:
    """Splits the difference into the chip's part and the schedule's, and finds the parameters behind the chip's."""
    first, second, own = name(one.soc), name(other.soc), one.scheduled.cycles
    moved = next(there.cycles for there in one.elsewhere if there.soc == other.soc)
    if moved is not None and not moved == own == other.scheduled.cycles:
        yield (
            f"The chip alone {_saves(own - moved)}, since {first}'s schedule takes {cycles_text(moved)} on {second}; "
            f"scheduling for {second} then {_saves(moved - other.scheduled.cycles)}."
        )
    levers = [lever for lever in one.levers if lever.soc == other.soc and abs(lever.cycles / own - 1) > _NOTICEABLE]
    for lever in sorted(levers, key=lambda lever: -abs(lever.cycles - own))[:_MOST_NAMED]:
        yield (
            f"{lever.parameter} ({MEANINGS[lever.parameter].text}) is {lever.own} on {first} and {lever.other} on "
            f"{second}, which by itself {_saves(own - lever.cycles)} in {first}'s schedule."
        )


def _saves(cycles: float) -> str:
    if not cycles:
        return "changes nothing"
    return f"{'saves' if cycles > 0 else 'costs'} {cycles_text(abs(cycles))} cycle{'s' * (abs(cycles) != 1)}"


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
    return f"{text}. Its critical chain is {_listed(shares)}."
