"""The table of the kernels modulo a prime, beside what others have measured for NEON. `catalogue.py` prints it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tables import markdown_table
from targets import MODULAR

from amxgen.models import BUILT_IN
from amxgen.report.words import cycles_text, name
from amxgen.workflows.standings import Standing


class Measurement(NamedTuple):
    cycles: int
    soc: str
    chip: str


# For one polynomial. docs/results.md credits the sources.
NEON = {"sntrup_mul_761": Measurement(6727, "m1", "M1 Pro"), "mlkem_ntt32": Measurement(228, "m3", "M3")}


def neon_table(kernels: Mapping[str, Sequence[Standing]]) -> str:
    """Each kernel has a standing for each built-in SoC, in order."""

    def row(kernel: str) -> list[str]:
        shape = kernels[kernel][0].record.buffers[0].shape
        count = shape[0] if len(shape) > 1 else 1
        each = {one.soc: one.cycles / count for one in kernels[kernel]}
        beside = ["-", "-"]
        if neon := NEON.get(kernel):
            beside = [f"{neon.cycles:,} on {neon.chip}", f"{neon.cycles / each[neon.soc]:.2f}× on {name(neon.soc)}"]
        return [f"`{kernel}`", str(count), *map(cycles_text, each.values()), *beside]

    header = ["kernel", "polynomials a call", *(f"{name(soc)} ours, modelled" for soc in BUILT_IN)]
    header += ["NEON, measured", "estimated speed-up"]
    return markdown_table(header, map(row, MODULAR), "<" + ">" * (len(header) - 1))
