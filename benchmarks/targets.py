"""What each kernel of the catalogue must reach to count as done, and what it falls short of. None of it is a timing.

`catalogue.py` prints how the kernels stand, and tests/report/test_results.py holds every record to these criteria.
Two kinds of kernel are known to miss one, and docs/results.md tells the user of both:

- Frodo's S·A on the M3 is slower than the published code at the pessimistic end, where loads take twice as long.
- Frodo's batch of four is more than 2% slower than its baseline at N = 640. The baseline takes S already transposed,
  and the transposition alone is 2.4% of its work.

The scheduler also aims at a mean gap of 3% over the catalogue, which the M1 meets and the M3 does not.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import ceil
from typing import NamedTuple

from tables import section

from amxgen.codegen.program import execute
from amxgen.codegen.record import Record
from amxgen.models import simulate
from amxgen.report.words import name
from amxgen.workflows.standings import Standing

CODE_BYTES = 24 * 1024
ABOVE_COST = 1.08
FLOATING_GAP = 0.05
FRODO_ABOVE_PAPER = 1.02  # the published products leave the transposition of S to the core
STRIPS_ABOVE_WHOLE = 1.15


class Target(NamedTuple):
    """Of tight cost. The ceiling must be met, and the aim is where to push afterwards."""

    ceiling: int
    aim: int | None = None


_SABER = {2: Target(1330, 1200), 3: Target(2760, 2430), 4: Target(4450, 4030)}
TARGETS: Mapping[str, Target] = {
    "ntru_mul_509": Target(1350, 1250),
    "ntru_mul_677": Target(2280, 2050),
    "ntru_mul_701": Target(2460, 2200),
    "ntru_mul_821": Target(3130, 2800),
    **{f"saber_matvec_{rank}": target for rank, target in _SABER.items()},
    **{f"saber_matvec_t_{rank}": target for rank, target in _SABER.items()},
    **{f"saber_inner_{rank}": Target(340 * rank + 100) for rank in _SABER},
    "frodo_as_640": Target(78_500, 66_000),
    "frodo_as_976": Target(186_000, 155_000),
    "frodo_as_1344": Target(343_000, 285_000),
    "frodo_sa_640": Target(52_000, 37_100),
    "frodo_sa_976": Target(122_500, 87_900),
    "frodo_sa_1344": Target(227_500, 158_600),
    "frodo_sa4_640": Target(54_000),
    "frodo_sa4_976": Target(125_500),
    "frodo_sa4_1344": Target(232_000),
}
MODULAR: Mapping[str, Target] = {  # of work; nobody has published AMX code for these
    "sntrup_mul_761": Target(3850, 2750),  # the aim supposes a three-way split, which the exact products lack
    "mldsa_cs_44": Target(1350, 160 * 8),
    "mldsa_cs_65": Target(2700, 160 * 11),  # far from its aim, since its second tile is half empty
    "mldsa_cs_87": Target(2700, 160 * 15),
    "mldsa_ct0_44": Target(1250, 300 * 4),
    "mldsa_ct0_65": Target(2500, 300 * 6),
    "mldsa_ct0_87": Target(2500, 300 * 8),
    "mlkem_ntt32": Target(5300, 4600),
    "mlkem_intt32": Target(5300, 4600),
}
FLOATING: Mapping[str, int] = {  # ceilings on work
    "gemm_f32_64": 1850,
    "gemm_f32_128": 11_500,
    "gemm_f32_256": 79_000,
    "gemm_f64_64": 5800,
    "gemm_f16_128": 5800,
}
FRODO_SIZES = (640, 976, 1344)
SAMPLERS = [f"frodo_sample_{n}" for n in FRODO_SIZES]


class Strips(NamedTuple):
    """A whole product as a KEM computes it: S transposed once, then one call for each strip of A."""

    whole: Record
    strip: Record
    transposition: Record
    calls: int

    @property
    def cost(self) -> int:
        return self.calls * self.strip.figures.tight_cost + self.transposition.figures.tight_cost

    @property
    def ratio(self) -> float:
        return self.cost / self.whole.figures.tight_cost


def strips_of(strip: Record, records: Mapping[tuple[str, str], Record]) -> Strips | None:
    """None unless that is a strip kernel. The records are by kernel and SoC."""
    if not (match := re.fullmatch(r"(frodo_(?:as|sa)(4?))_rows_(\d+)", strip.kernel)):
        return None
    product, batch, n = match.groups()
    height = next(buffer.shape[0] for buffer in strip.buffers if buffer.name == "a")
    whole, transposition = records[f"{product}_{n}", strip.soc], records[f"frodo_transpose{batch}_{n}", strip.soc]
    return Strips(whole, strip, transposition, ceil(int(n) / height))


def shortfalls(standing: Standing, records: Mapping[tuple[str, str], Record]) -> Iterator[tuple[str, str]]:
    """Each criterion that the kernel misses, with a sentence on it."""
    figures, kernel = standing.record.figures, standing.kernel
    if figures.code_bytes > CODE_BYTES:
        yield "size", f"its {figures.code_bytes:,} bytes of code are above {CODE_BYTES:,}"
    if standing.record.unmeasured:
        yield "measured", "its variant is outside what the measurements cover"
    ceiling = MODULAR[kernel].ceiling if kernel in MODULAR else FLOATING.get(kernel)
    if ceiling and figures.work > ceiling:
        yield "ceiling", f"its work of {figures.work:,} is above the ceiling of {ceiling:,}"
    if kernel in FLOATING and figures.gap > FLOATING_GAP:
        yield "gap", f"its modelled cycles are {figures.gap:.1%} above its proved bound"
    if target := TARGETS.get(kernel):
        if figures.tight_cost > target.ceiling:
            yield "ceiling", f"its tight cost of {figures.tight_cost:,} is above the ceiling of {target.ceiling:,}"
        if figures.cycles > ABOVE_COST * figures.tight_cost:
            yield "cost", f"its modelled cycles are {figures.cycles / figures.tight_cost - 1:.1%} above its tight cost"
    if target or kernel in SAMPLERS:
        allowed = FRODO_ABOVE_PAPER if target and kernel.startswith("frodo") else 1
        pessimistic = pessimistic_speedup(standing)
        if not standing.speedup or not pessimistic:
            yield "baseline", "there is no published algorithm to hold it against"
            return
        for criterion, speedup in ("paper", standing.speedup), ("pessimistic", pessimistic):
            if speedup * allowed < 1:
                where = " at the pessimistic end" * (criterion == "pessimistic")
                yield criterion, f"its modelled cycles are {1 / speedup - 1:.1%} above the published algorithm's{where}"
    if (strips := strips_of(standing.record, records)) and strips.ratio > STRIPS_ABOVE_WHOLE:
        yield "strips", f"the product in these strips costs {strips.ratio - 1:.1%} more than the whole one"


@cache
def pessimistic_speedup(standing: Standing) -> float | None:
    """Over the published algorithm, with both at the slow end of every parameter's range."""
    if not standing.baseline:
        return None
    model, record = standing.model.pessimistic, standing.record
    own = max(simulate(execute(record.program.code)[0], model), record.figures.core_cycles)
    return simulate(standing.baseline.trace, model) / own


def _against(figure: int, limit: int | None) -> str:
    return f"{limit:,} ({figure / limit - 1:+.1%})" if limit else "-"


def _costs(found: Sequence[Standing]) -> str:
    def row(one: Standing) -> list[str]:
        cost = one.record.figures.tight_cost
        limits = (_against(cost, limit) for limit in TARGETS[one.kernel])
        return [f"`{one.kernel}`", name(one.soc), f"{cost:,}", *limits, f"{one.cycles / cost - 1:+.1%}"]

    header = ["kernel", "SoC", "tight cost", "ceiling", "aim", "modelled cycles against it"]
    rows = [row(one) for one in found if one.kernel in TARGETS]
    return section("Tight cost against its targets", header, rows, "<<>>>>")


def _work(found: Sequence[Standing]) -> str:
    targets = {**MODULAR, **{kernel: Target(ceiling) for kernel, ceiling in FLOATING.items()}}

    def row(one: Standing) -> list[str]:
        work = one.record.figures.work
        return [
            f"`{one.kernel}`",
            name(one.soc),
            f"{work:,}",
            *(_against(work, limit) for limit in targets[one.kernel]),
        ]

    rows = [row(one) for one in found if one.kernel in targets]
    return section("Work against its targets", ["kernel", "SoC", "work", "ceiling", "aim"], rows, "<<>>>")


def _strips(found: Sequence[Standing]) -> str:
    records = {(one.kernel, one.soc): one.record for one in found}
    rows = [
        [
            f"`{one.kernel}`",
            name(one.soc),
            own.calls,
            f"{own.cost:,}",
            f"{own.whole.figures.tight_cost:,}",
            f"{own.ratio - 1:+.1%}",
        ]
        for one in found
        if (own := strips_of(one.record, records))
    ]
    header = ["strip kernel", "SoC", "calls", "tight cost with the transposition", "of the whole", "difference"]
    return section("Products in strips", header, rows, "<<>>>>")


def _shortfalls(found: Sequence[Standing]) -> Iterator[str]:
    records = {(one.kernel, one.soc): one.record for one in found}
    for one in found:
        stale = ["its figures come from an earlier model"] * one.stale
        missed = dict(shortfalls(one, records)).values()
        yield from (f"- `{one.kernel}` on {name(one.soc)}: {text}." for text in (*stale, *missed))


def target_tables(found: Sequence[Standing]) -> str:
    missed = "\n".join(_shortfalls(found)) or "None: every kernel meets every criterion on both SoCs."
    return "\n\n".join([_costs(found), _work(found), _strips(found), f"### Criteria not met\n\n{missed}"])
