"""Lists the built-in models by the name of their SoC, and checks the names that a user gives."""

from collections.abc import Mapping
from dataclasses import replace

from amxgen.errors import InputError, unknown_name
from amxgen.models.amx_m1 import M1
from amxgen.models.amx_m3 import M3
from amxgen.models.borrowed import M2, M4
from amxgen.models.model import Model

BUILT_IN: Mapping[str, Model] = {model.name: model for model in (M1, M3)}
"""The default models, which are those backed by measurements."""
BY_SOC: Mapping[str, Model] = {model.name: model for model in (M1, M2, M3, M4)}


def built_in(name: str) -> Model:
    try:
        return BY_SOC[name.strip().lower()]
    except KeyError:
        raise unknown_name("SoC", name, BY_SOC) from None


def named(model: Model, name: str) -> Model:
    """A refitted model under the name that --name gives it."""
    name = name.strip().lower()
    if name in BUILT_IN:
        raise InputError(f"--name: {name!r} is a built-in model, whose generated kernels this one's would replace")
    if name in BY_SOC and name != model.generation.label:
        raise InputError(f"--name: {name!r} would pass off code for the {model.generation.label} as that chip's")
    try:
        return replace(model, name=name)
    except ValueError as error:
        raise InputError(f"--name: {error}") from None


def soc_names(option: str | None) -> list[str]:
    """The names in a --soc option."""
    return list(dict.fromkeys(name.strip().lower() for name in (option or "").split(",") if name.strip()))
