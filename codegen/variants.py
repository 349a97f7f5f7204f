"""Chooses among a kernel's variants. It times each roughly, searches the best few fully, and records why one won."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Effort, Planner
from amxgen.codegen.record import Trial
from amxgen.ir.kernel import Choice, Kernel
from amxgen.models import Model

_CLOSE = 0.005
_FINALISTS = {Effort.QUICK: 1, Effort.NORMAL: 2, Effort.THOROUGH: 8}


class Look(NamedTuple):
    """A variant under one plan."""

    choices: dict[str, Choice]
    unmeasured: str | None
    plan: Plan
    cost: int
    lower_bound: float
    cycles: float
    pessimistic_cycles: float | None  # known for a finalist


def first_look(kernel: Kernel, model: Model, _: Effort) -> Look:
    timed = Planner(kernel, model).first_look()
    cost = timed.trace.cost(model.generation)
    return Look(dict(kernel.choices), kernel.unmeasured, timed.plan, cost, timed.port_bound, timed.cycles, None)


def close_look(kernel: Kernel, model: Model, effort: Effort) -> Look:
    timed = Planner(kernel, model).search(effort)
    figures = (timed.trace.cost(model.generation), timed.port_bound, timed.cycles, timed.pessimistic_cycles)
    return Look(dict(kernel.choices), kernel.unmeasured, timed.plan, *figures)


def _eligible(looks: Sequence[Look], model: Model) -> list[Look]:
    """A variant marked as unmeasured competes only if there is no other, or if the model has no assumed parameter."""
    calibrated = all(parameter.provenance != "assumed" for parameter in model.stated(floating=False).values())
    return [look for look in looks if calibrated or not look.unmeasured] or list(looks)


def finalists(looks: Sequence[Look], model: Model, effort: Effort) -> list[Look]:
    """A variant is pruned when even its lower bound is above what another has already reached."""
    eligible = _eligible(looks, model)
    reached = min(look.cycles for look in eligible)
    hopeful = [look for look in eligible if look.lower_bound <= reached]
    return sorted(hopeful, key=lambda look: look.cycles + look.lower_bound)[: _FINALISTS[effort]]


def decide(looks: Sequence[Look], finals: Sequence[Look], model: Model) -> tuple[Look, list[Trial]]:
    """Picks the finalist with the fewest modelled cycles.

    Finalists within half a percent of that count as tied. The tie goes to the one that is fastest when every parameter
    of the model is at the slow end of its range.
    """
    fewest = min(look.cycles for look in finals)
    fewest_pessimistic = min(look.pessimistic_cycles or 0 for look in finals)
    close = [look for look in finals if look.cycles <= fewest * (1 + _CLOSE)]
    winner = min(close, key=lambda look: (look.pessimistic_cycles, look.cycles))

    def verdict(look: Look) -> str:
        if len(looks) == 1:
            return "the only variant"
        if look in finals:
            behind = look.cycles / max(fewest, 1) - 1, (look.pessimistic_cycles or 0) / max(fewest_pessimistic, 1) - 1
            gaps = "{:.1%} behind the best in cycles, {:.1%} at the pessimistic end".format(*behind)
            return f"{'won' if look is winner else 'lost'}: {gaps}"
        if look not in _eligible(looks, model):
            return f"not measured, so only built on request: {look.unmeasured}"
        if look.lower_bound > winner.cycles:
            return f"pruned: its lower bound of {look.lower_bound:.0f} is above the winner's cycles"
        return "pruned: others were faster at first look"

    def trial(look: Look) -> Trial:
        pessimistic_cycles = look.pessimistic_cycles and round(look.pessimistic_cycles, 1)
        figures = {"cost": look.cost, "cycles": round(look.cycles, 1), "pessimistic_cycles": pessimistic_cycles}
        return Trial.model_validate({"choices": look.choices, "verdict": verdict(look), **figures})

    def latest(choices: Mapping[str, Choice], fallback: Look) -> Look:
        return next((look for look in finals if look.choices == choices), fallback)

    return winner, [trial(latest(look.choices, look)) for look in looks]
