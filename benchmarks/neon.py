"""The table of the kernels modulo a prime, beside what others have measured for NEON. `catalogue.py` prints it."""

from collections.abc import Sequence
from typing import NamedTuple

from tables import markdown_table
from targets import MODULAR

from amxgen.report.differences import cycles_text, name
from amxgen.workflows.standings import Standing


class Measurement(NamedTuple):
    cycles: int
    soc: str
    chip: str


# For one polynomial. docs/results.md credits the sources.
NEON = {"sntrup_mul_761": Measurement(6727, "m1", "M1 Pro"), "mlkem_ntt32": Measurement(228, "m3", "M3")}


def neon_table(found: Sequence[Standing]) -> str:
    def row(one: Standing) -> list[str]:
        work, (ceiling, aim), shape = one.record.figures.work, MODULAR[one.kernel], one.record.buffers[0].shape
        count = shape[0] if len(shape) > 1 else 1
        neon = NEON.get(one.kernel)
        beside = [f"{neon.cycles:,} on {neon.chip}", "-"] if neon else ["none found", "-"]
        if neon and neon.soc == one.soc:
            beside[1] = f"{neon.cycles * count / one.cycles:.2f}×"
        limits = (f"{limit:,} ({work / limit - 1:+.1%})" for limit in (ceiling, aim) if limit)
        return [
            f"`{one.kernel}`",
            name(one.soc),
            f"{work:,}",
            *limits,
            str(count),
            cycles_text(one.cycles / count),
            *beside,
        ]

    header = ["kernel", "SoC", "work", "ceiling", "aim", "polynomials a call", "AMX cycles for each, modelled"]
    header += ["NEON cycles for each, measured", "NEON measured ÷ AMX modelled"]
    rows = [row(one) for kernel in MODULAR for one in found if one.kernel == kernel]
    return markdown_table(header, rows, "<<>>>>>>>")
