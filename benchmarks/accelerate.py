"""The table of the floating-point kernels, beside others' measurements of Accelerate. `catalogue.py` prints it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tables import markdown_table
from targets import FLOATING

from amxgen.models import BUILT_IN
from amxgen.report.words import cycles_text, name
from amxgen.workflows.standings import Standing

GIGAHERTZ = 2.88  # as for every published rate of an M1


class Measurement(NamedTuple):
    cycles: float
    routine: str


# Of a whole call on an M1. docs/results.md credits the source.
LIBRARY = {
    "gemm_f32_64": Measurement(2160, "sgemm"),
    "gemm_f32_128": Measurement(11_400, "sgemm"),
    "gemm_f32_256": Measurement(82_800, "sgemm"),
    "gemm_f16_128": Measurement(2 * 128**3 * GIGAHERTZ / 621, "BNNS"),  # published as 621 GFLOPS
}


def accelerate_table(kernels: Mapping[str, Sequence[Standing]]) -> str:
    """Each kernel has a standing for each built-in SoC, in order."""

    def row(kernel: str) -> list[str]:
        cycles = {one.soc: one.cycles for one in kernels[kernel]}
        beside = ["-", "-"]
        if library := LIBRARY.get(kernel):
            ratio = library.cycles / cycles["m1"]
            beside = [f"{round(library.cycles, -1):,.0f} for {library.routine}", f"{ratio:.2f}×"]
        return [f"`{kernel}`", *map(cycles_text, cycles.values()), *beside]

    header = ["kernel", *(f"{name(soc)} ours, modelled" for soc in BUILT_IN)]
    header += ["Accelerate on M1, measured", "estimated speed-up on M1"]
    return markdown_table(header, map(row, FLOATING), "<" + ">" * (len(header) - 1))
