"""Calls the SMT solver Z3. Its limit counts steps, not seconds, so a verdict is the same on every machine."""

import importlib
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

_STEPS_PER_EFFORT = 2_000_000  # a second or two


class Answer(Enum):
    NEVER = auto()
    SOMETIMES = auto()
    UNKNOWN = auto()


def z3() -> Any:
    """Most audits never need it, so it is loaded late."""
    return importlib.import_module("z3")


def ask(solver: Any, facts: Iterable[Any], effort: int) -> Answer:
    """Whether the facts can all hold at once."""
    solver.set("rlimit", effort * _STEPS_PER_EFFORT)
    solver.add(*facts)
    return {"unsat": Answer.NEVER, "sat": Answer.SOMETIMES}.get(str(solver.check()), Answer.UNKNOWN)
