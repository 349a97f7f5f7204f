"""Shows how many modelled cycles each stage of scheduling saves, on kernels that are hard to schedule as written.

Usage: scheduler.py [transform] [loops] [hard]. Without arguments, all three. The first two leave annealing out.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tables import markdown_table

from amxgen.codegen.record import Record
from amxgen.models import BUILT_IN
from amxgen.report.generate import STAGES
from amxgen.workflows.generate import Request, generate
from amxgen.workflows.subjects import find_sources

HERE = Path(__file__).parent
CASES = HERE.parent / "tests" / "cases" / "scheduling"
PARTS = {
    "transform": [f"{CASES / 'mlkem_ntt.py'}:mlkem_ntt32", str(CASES / "cliff.py")],
    "loops": [str(HERE / "vector_loops.py")],
    "hard": [f"{HERE / 'hard_kernels.py'}:{name}" for name in ("long_sum", "horner", "crowded", "two_jobs")],
}


def measured(part: str, out: Path) -> Iterator[tuple[Record, float]]:
    """Each record, with the CPU seconds that it took, self-test included."""
    request = Request(use_cache=False, anneal=part == "hard")
    for definition in find_sources(PARTS[part], out):
        for model in BUILT_IN.values():
            start = sum(os.times()[:4])
            (record,) = generate([definition], [model], out, request, jobs=1)
            yield record, sum(os.times()[:4]) - start


def table(results: list[tuple[Record, float]]) -> str:
    gains = [record.search.gains or {} for record, _ in results]
    stages = [stage for stage in STAGES if stage != "list" and any(own[stage] for own in gains)]
    rows = [
        [
            f"`{record.kernel}`",
            record.soc.upper(),
            *(f"{cycles:,.0f}" for cycles in (record.figures.list_cycles, *(own[stage] for stage in stages))),
            f"**{record.figures.cycles:,.0f}**",
            f"{record.figures.gap:.1%}",
            f"{seconds:.0f}",
        ]
        for (record, seconds), own in zip(results, gains, strict=True)
    ]
    header = ["Kernel", "SoC", "List scheduler", *(f"Saved by {STAGES[stage]}" for stage in stages)]
    header += ["Result", "Above its bound", "CPU s"]
    return markdown_table(header, rows, "<<" + ">" * (len(header) - 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or PARTS:
            print(table(list(measured(name, Path(folder)))), end="\n\n", flush=True)
