"""Models the M2 and the M4 with their own instructions and another chip's timing, as too little is published."""

from typing import cast

from amxgen.isa import Generation
from amxgen.isa.instruction import Chip
from amxgen.models.amx_m1 import M1
from amxgen.models.amx_m3 import M3
from amxgen.models.model import FLOATING, Model


def _borrow(lender: Model, generation: Generation) -> Model:
    """Marks every parameter as assumed. The floating-point ones take the M3's wider ranges."""
    lent = {**lender.parameters, **{name: M3.parameters[name] for name in FLOATING}}
    source = f"borrowed from the {lender.name.upper()}"
    parameters = {
        name: one._replace(value=lender[name], provenance="assumed", source=source) for name, one in lent.items()
    }
    return Model(generation.label, generation, parameters, cast(Chip, lender.name), l2_bytes=16 << 20)


M2, M4 = _borrow(M1, Generation.M2), _borrow(M3, Generation.M4)


def borrowed_note(soc: str, lender: str) -> str:
    return (
        f"Figures for {soc} use timing borrowed from the {lender.upper()}. "
        "A run of `amxgen harness run` on your chip, and then `amxgen calibrate`, replaces it."
    )
