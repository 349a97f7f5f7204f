"""Says which SoC is faster and by how much, and splits the difference into causes that add up to it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from amxgen.models import MEANINGS
from amxgen.models.attribution import FEATURES
from amxgen.report import terms
from amxgen.report.generate import choices_text
from amxgen.report.words import cycles_phrase, cycles_text, listed, name, rounded
from amxgen.workflows.compare import Comparison, Side

_MOST_FEATURES = 4  # with a line of their own
_WEAKEST_FIRST = {"assumed": " (assumed)", "fitted": " (fitted to measurements)", "measured": ""}
# A store from Z waits for the first half too, so the whole round trip would not explain a kernel with no extract.
_HALVES_OF_THE_ROUND_TRIP = {
    "round_trip_latency": "cycles until it can leave Z",
    "extract_latency": "cycles from an extract to a use",
}


class Share(NamedTuple):
    """One cause of a difference."""

    title: str
    change: float  # in cycles, from the first SoC to the second
    explanation: str
    evidence: str = ""


def headline(sides: Sequence[Side]) -> str:
    best, *others = sorted(sides, key=_cycles)
    if not others:
        return f"{name(best.soc)} takes {cycles_phrase(_cycles(best))} a call, as modelled."
    tied = _fastest(sides)
    if len(tied) == len(sides):
        return f"{listed(tied)} are equally fast, as modelled: {cycles_phrase(_cycles(best))} a call."
    leads = [
        f"{cycles_phrase(lead)} ({_percent(lead / _cycles(side))}) fewer than {name(side.soc)}"
        for side in others
        if (lead := _change(_cycles(best), _cycles(side)))
    ]
    rank = "faster" if len(sides) == 2 else "fastest"
    return f"{listed(tied)} {'are' if tied[1:] else 'is'} {rank}, as modelled: a call takes {listed(leads)}."


def tally(comparisons: Sequence[Comparison]) -> str:
    """On how many kernels each SoC is the fastest."""
    wins: Counter[str] = Counter()
    for sides in (one.sides for one in comparisons if len(one.sides) > 1):
        best = _fastest(sides)
        winners = f"{listed(best)} {'take' if best[1:] else 'takes'} the fewest cycles"
        wins[winners if len(best) < len(sides) else "there is a tie"] += 1
    parts = [f"{who} on {count}" for who, count in wins.most_common()]
    total = f"{wins.total()} kernel{'s' * (wins.total() > 1)}"
    return f"Of {total} compared under the models, {listed(parts)}." if wins else ""


def effort_notes(sides: Sequence[Side]) -> list[str]:
    quick = [name(side.soc) for side in sides if side.record.search.effort == "quick"]
    return [f"The code for {listed(quick)} was made with --effort quick. More effort may speed it up."] if quick else []


def caveats(sides: Sequence[Side]) -> list[str]:
    """How far the headline can be trusted."""
    if len(sides) == 1:
        return ["There is no other SoC to compare it with.", *effort_notes(sides)]
    best, *others = sorted(sides, key=_cycles)
    ranges = listed([f"{spread_text(side)} cycles on {name(side.soc)}" for side in sides])
    overlap = any(side.spread.low <= best.spread.high for side in others)
    order = "Those ranges overlap, so real chips may differ" if overlap else "The order holds throughout"
    return [
        f"The models' parameters are uncertain, and allow {ranges}. {order}.",
        "Each cause is counted on top of those above it. Clock rates are not counted.",
        *effort_notes(sides),
        *(
            f"{name(side.soc)} has no model of its own, and borrows the timing of {name(side.model.borrowed_from)}."
            for side in sides
            if side.model.borrowed_from
        ),
    ]


def spread_text(side: Side) -> str:
    return " to ".join(dict.fromkeys(map(cycles_text, side.spread)))


def causes(one: Side, other: Side) -> list[Share]:
    """The features of the chip under the first SoC's code, and then the change of code. None has a change of 0."""
    steps = one.steps_to[other.soc]
    levels = [_cycles(one), *(rounded(step.cycles) for step in steps)]
    changes = {step.feature: _change(*pair) for step, pair in zip(steps, pairwise(levels), strict=True)}
    features = [feature for feature, change in changes.items() if change]
    largest = sorted(features, key=lambda feature: -abs(changes[feature]))[:_MOST_FEATURES]
    shares = [
        Share(_capital(feature), changes[feature], terms.FEATURES[feature], _evidence(feature, one, other))
        for feature in features
        if feature in largest or len(features) == _MOST_FEATURES + 1
    ]
    if len(shares) < len(features):
        rest = [feature for feature in features if feature not in largest]
        together = round(sum(changes[feature] for feature in rest), 1)
        parts = listed([f"{feature} ({effect(changes[feature])})" for feature in rest])
        shares.append(Share("Smaller differences", together, f"The chips also differ in {parts}."))
    shares.append(Share(f"{name(other.soc)}'s own code", _change(levels[-1], _cycles(other)), _own_code(one, other)))
    return [share for share in shares if share.change]


def effect(change: float) -> str:
    return f"{'saves' if change < 0 else 'costs'} {cycles_phrase(abs(change))}"


def _cycles(side: Side) -> float:
    """Shares are differences of rounded figures, so that they add up as they are printed."""
    return rounded(side.scheduled.cycles)


def _fastest(sides: Sequence[Side]) -> list[str]:
    return [name(side.soc) for side in sides if _cycles(side) == min(map(_cycles, sides))]


def _change(before: float, after: float) -> float:
    return round(after - before, 1)


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _evidence(feature: str, one: Side, other: Side) -> str:
    differing = [key for key in FEATURES[feature] if _value(one, key) != _value(other, key)]
    if (switch := feature.replace(" ", "_")) in differing and switch.endswith("_port"):
        having, lacking = (one, other) if one.model[switch] else (other, one)
        return f"In the models, {name(having.soc)} has one and {name(lacking.soc)} has none."

    def values(key: str) -> str:
        keys = (key, "extract_latency") if key == "round_trip_latency" else (key,)
        provenances = {side.model.parameters[each].provenance for side in (one, other) for each in keys}
        weakest = next(text for provenance, text in _WEAKEST_FIRST.items() if provenance in provenances)
        meaning = _HALVES_OF_THE_ROUND_TRIP.get(key) or "cycles " * key.endswith("_latency") + MEANINGS[key].text
        figures = ", ".join(f"{_value(side, key)} on {name(side.soc)}" for side in (one, other))
        return f"{_capital(meaning)}: {figures}{weakest}."

    return " ".join(map(values, differing))


def _value(side: Side, key: str) -> int:
    return side.model[key] - (side.model["extract_latency"] if key == "round_trip_latency" else 0)


def _own_code(one: Side, other: Side) -> str:
    first, second = name(one.soc), name(other.soc)
    if one.record.program == other.record.program:
        return f"Both run the same code, but {second} executes some of its instructions in another way."
    moved = next(there.cycles for there in one.elsewhere if there.soc == other.soc)
    if moved is not None and rounded(moved) < _cycles(other):
        return (
            f"This is not due to the chip. {first}'s code takes {cycles_text(moved)} cycles on {second}, "
            f"so it is faster there than the code that the search found for {second}."
        )
    own = {key: value for key, value in other.record.choices.items() if one.record.choices.get(key) != value}
    change = f"has {choices_text(own)}, and " * bool(own) + "has its instructions chosen and ordered for that chip"
    return f"The causes above are timed with {first}'s code. {second}'s code {change}."
