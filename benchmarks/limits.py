"""Measures how soon input past a limit is refused, and how the audit's time grows along a chain of sums.

Targets: 3 s for too many choices or sizes, 10 s for a plain loop that is far too long, and an audit in linear time.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tables import markdown_table

CASES = Path(__file__).resolve().parents[1] / "tests/cases"
KERNEL = """\
from amxgen.dsl import kernel

@kernel(n={sizes})
def copy(k, n):
    out, a = k.output("out", 32), k.input("a", 32)
    k.spec(lambda a: a)
    for _ in range({steps}):
        out[:] = a[:]
"""


def seconds(folder: Path, *arguments: str, status: int = 0) -> str:
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-m", "amxgen", *arguments], cwd=folder, capture_output=True, check=False)
    if run.returncode != status:
        sys.exit(f"amxgen {' '.join(arguments)} ended with status {run.returncode}: {run.stderr.decode()}")
    return f"{time.perf_counter() - start:.1f}"


def rows(folder: Path) -> Iterator[list[str]]:
    yield ["Refusing a choice of 10⁶ options", seconds(folder, "generate", str(CASES / "choice6.py"), status=2)]
    for label, sizes, steps in ("10⁹ sizes", "range(10**9)", 1), ("a plain loop of 10⁹ steps", "[1]", 10**9):
        (folder / "too_much.py").write_text(KERNEL.format(sizes=sizes, steps=steps))
        yield [f"Refusing {label}", seconds(folder, "generate", "too_much.py", status=2)]
    for vectors in 200, 1000, 2000:
        kernel = (f"{CASES / 'prefix_sum.py'}:pre_{vectors}", "--soc", "m1")
        seconds(folder, "generate", *kernel, "--effort", "quick")
        yield [f"Proving the running sums of {vectors:,} vectors", seconds(folder, "audit", *kernel, "--strict")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(markdown_table(["Job", "Wall s"], list(rows(Path(temporary))), "<>"))
