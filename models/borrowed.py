"""Models of the M2 and the M4, of which no timing is published: their own instructions, at another chip's pace."""

from typing import cast

from amxgen.isa import Generation
from amxgen.isa.instruction import Chip
from amxgen.models.amx_m1 import M1
from amxgen.models.amx_m3 import M3
from amxgen.models.model import Model


def _borrow(lender: Model, generation: Generation) -> Model:
    """What was measured on the lender is only assumed of this chip."""
    parameters = {
        name: one._replace(provenance="assumed", source=f"borrowed from the {lender.name.upper()}")
        for name, one in lender.parameters.items()
    }
    return Model(generation.label, generation, parameters, borrowed_from=cast(Chip, lender.name))


M2, M4 = _borrow(M1, Generation.M2), _borrow(M3, Generation.M4)


def borrowed_note(soc: str, lender: str) -> str:
    return (
        f"Figures for {soc} use timing borrowed from the {lender.upper()}. "
        "A run of `amxgen harness run` on your chip, and then `amxgen calibrate`, replaces it."
    )
