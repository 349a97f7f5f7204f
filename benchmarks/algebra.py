"""Generates and audits the examples of the algebra, and holds their work to its targets.

Run it with `python benchmarks/algebra.py`. It prints the figures behind docs/algebra.md, and fails on a miss.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tables import markdown_table

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import SUFFIX, Figures, read_record

EXAMPLES = Path(__file__).parents[1] / "examples"
SOCS = ("m1", "m3")
MARGIN = 0.10

# The work of ntru_mul_n on each SoC at commit d3a3174, where it was written directly in the DSL. The sizes include
# those just past a tile's capacity, where the sign of a negacyclic ring costs the most.
WITHOUT_THE_ALGEBRA = {
    2: (105, 105),
    100: (152, 152),
    233: (558, 558),
    257: (593, 593),
    509: (1227, 1223),
    513: (1587, 1612),
    769: (2710, 2693),
    1025: (4853, 4862),
    1520: (7010, 7010),
    1521: (9742, 9742),
    1536: (9742, 9742),
    2048: (12947, 12947),
}


def proved(kernel: object, out: str) -> list[Figures]:
    """For each SoC. Raises CheckError unless the audit proves everything."""
    records = api.generate(str(kernel), out, jobs=2)
    api.audit(str(kernel), out, jobs=2, strict=True)
    return [record.figures for record in records]


def excesses(out: str) -> Iterator[tuple[str, str, list[float], list[float]]]:
    """Each kernel, what it is held against, and its figure and that reference on each SoC."""
    for n, reference in WITHOUT_THE_ALGEBRA.items():
        for ring, kernel in ("−", f"ntru_mul_{n}"), ("+", f"{EXAMPLES / 'ring_product.py'}:negacyclic_{n}"):
            work = [one.work for one in proved(kernel, out)]
            yield f"mod x^{n} {ring} 1", "work without the algebra", work, list(reference)
    rank_4 = [read_record(SHIPPED / soc / f"saber_matvec_4{SUFFIX}").figures.work / 16 for soc in SOCS]
    rank_5 = [one.work / 25 for one in proved(EXAMPLES / "saber_rank_5.py", out)]
    yield "Saber at rank 5", "work for each ring product at rank 4", rank_5, rank_4
    product = proved(EXAMPLES / "matrix_product.py", out)
    cycles, bounds = [one.cycles for one in product], [one.lower_bound for one in product]
    yield "100 × 70 × 50", "lower bound on its modelled cycles", cycles, bounds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        results = list(excesses(folder))
    rows, worst = [], -1.0
    for name, against, figures, references in results:
        ratios = [figure / reference - 1 for figure, reference in zip(figures, references, strict=True)]
        worst = max(worst, *ratios)
        rows.append(
            [name, against, *(f"{one:,.0f} ({ratio:+.1%})" for one, ratio in zip(figures, ratios, strict=True))]
        )
    print(markdown_table(["Product", "Against the", "M1", "M3"], rows, "<<>>"))
    sys.exit(worst > MARGIN)
