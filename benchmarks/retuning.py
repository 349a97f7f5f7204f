"""Retunes the published programs, and prints modelled cycles before and after, code size and time."""

import sys
import tempfile
import time
from pathlib import Path

from amxgen.codegen.plans import Effort
from amxgen.models import M1, M3
from amxgen.report.table import table
from amxgen.workflows.retune import retune

sys.path[0] = str(Path(__file__).parents[1] / "tests")
from retune.originals import published_request  # noqa: E402

CASES = (
    ("cyclic_mul", 509, M1, M1),
    ("full_mul", 256, M1, M3),
    ("saber_matvec", 3, M1, M3),
    ("saber_matvec_lazy", 2, M1, M1),
    ("frodo_sample", 640, M3, M1),
    ("frodo_sample", 640, M1, M3),
    ("frodo_sa", 640, M1, M1),
    ("frodo_as", 1344, M3, M1),
)


def main() -> None:
    effort, rows = Effort(sys.argv[1]) if sys.argv[1:] else Effort.NORMAL, []
    for family, size, written_for, model in CASES:
        with tempfile.TemporaryDirectory() as folder:
            _, request = published_request(Path(folder), family, size, written_for.generation, effort)
            wall, cpu = time.perf_counter(), time.process_time()
            result = retune(request, model, Path(folder))
            seconds = f"{time.perf_counter() - wall:.1f}", f"{time.process_time() - cpu:.1f}"
        figures, case = result.record.figures, (f"{family} {size}", f"{written_for.name} to {model.name}")
        cycles = f"{result.before:.0f}", f"{figures.cycles:.0f}"
        rows.append([*case, result.instructions, *cycles, figures.code_bytes, result.proof.status, *seconds])
    header = ["program", "SoCs", "instructions", "before", "after", "bytes", "equivalence", "wall s", "own CPU s"]
    print(table(header, rows, "<<>>>><>>"))


if __name__ == "__main__":
    main()
