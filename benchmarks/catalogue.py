"""The catalogue against the published records, from the schedule records. Run it with `python benchmarks/catalogue.py`.

It prints the tables of docs/results.md, then each kernel's figures in full and how it stands against `targets.py`.
`--write` puts the first of those into that page, and also rewrites the README's headline and docs/results.svg.
"""

import argparse
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, starmap, takewhile
from pathlib import Path
from statistics import geometric_mean

from accelerate import accelerate_table
from neon import neon_table
from tables import markdown_table, section
from targets import FLOATING, MODULAR, SAMPLERS, TARGETS, pessimistic_speedup, target_tables

from amxgen.codegen.record import LoopProof, Stage
from amxgen.errors import AmxgenError, InputError
from amxgen.files import read_text, write_whole
from amxgen.models import BUILT_IN
from amxgen.models.device.runs import Runs
from amxgen.report.certificates import figure
from amxgen.report.generate import STAGES, choices_text
from amxgen.report.page.chart import chart
from amxgen.report.standings import ratio_text
from amxgen.report.words import cycles_text, name
from amxgen.workflows.browse import certificate_for
from amxgen.workflows.catalogue import catalogue
from amxgen.workflows.standings import AS_PUBLISHED, Standing, standings
from amxgen.workflows.subjects import Subject, in_order

ROOT = Path(__file__).resolve().parents[1]
RESULTS, PICTURE, README = ROOT / "docs/results.md", ROOT / "docs/results.svg", ROOT / "README.md"
MAIN = [*TARGETS, *SAMPLERS]
GROUPS = {
    "NTRU and Saber": r"ntru_mul_\d+|saber_matvec_\d",
    "Frodo's A·S and S·A": r"frodo_(as|sa)_\d+",
    "Frodo's batch of four": r"frodo_sa4_\d+",
    "Frodo's sampler": r"frodo_sample_\d+",
}
SHOWCASE = {  # the README's rows: the parameter sets of NIST's level 3
    "ntru_mul_677": "NTRU's polynomial product",
    "saber_matvec_3": "Saber's matrix-vector product",
    "frodo_as_976": "FrodoKEM's A·S + E",
    "frodo_sa_976": "FrodoKEM's S·A + E",
    "frodo_sample_976": "FrodoKEM's error sampler",
}


def mean_ratio(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of those that are known."""
    known = [ratio for ratio in ratios if ratio]
    return geometric_mean(known) if known else None


def measured_cell(standing: Standing) -> str:
    return "; ".join(f"{cycles_text(run.cycles)} on {run.machine}" for run in standing.measured) or "-"


def read_catalogue(directory: Path, runs: Runs) -> list[Standing]:
    """The main kernels first. All of the catalogue must be there."""
    names = dict.fromkeys([*MAIN, *(one.name for one in in_order(Subject(d.name, d.name) for d in catalogue()))])
    found = standings([Subject(one, one) for one in names], list(BUILT_IN.values()), directory, runs)
    if missing := {(kernel, soc) for kernel in names for soc in BUILT_IN} - {(one.kernel, one.soc) for one in found}:
        raise InputError("{}: {} has not been generated for {}".format(directory, *min(missing)))
    return found


def _by_kernel(found: Iterable[Standing]) -> dict[str, list[Standing]]:
    kernels: dict[str, list[Standing]] = {}
    for one in found:
        kernels.setdefault(one.kernel, []).append(one)
    return kernels


def _for_each_soc(*headings: str) -> list[str]:
    return [f"{name(soc)} {heading}" for soc in BUILT_IN for heading in headings]


def _published_cell(one: Standing) -> str:
    return cycles_text(one.published.cycles if one.published else None)


def _paper_cell(one: Standing) -> str:
    return cycles_text(one.paper_cycles) + " *" * bool(one.baseline and one.baseline.origin != AS_PUBLISHED)


def _comparison(found: Sequence[Standing]) -> str:
    """The main kernels beside the published code, and beside any runs of the harness."""
    main = [one for one in found if one.kernel in MAIN]
    measured = any(one.measured for one in main)

    def cells(one: Standing) -> list[str]:
        own = [cycles_text(one.cycles), f"**{ratio_text(one.speedup)}**", *[measured_cell(one)] * measured]
        return [_published_cell(one), _paper_cell(one), *own]

    headings = ["published, measured", "published, modelled", "ours, modelled", "speed-up"]
    header = ["kernel", *_for_each_soc(*headings, *["ours, measured"] * measured)]
    rows = [[f"`{kernel}`", *chain(*map(cells, own))] for kernel, own in _by_kernel(main).items()]
    stale = ", ".join(f"`{one.kernel}` on {name(one.soc)}" for one in found if one.stale)
    note = f"\n\nThese kernels' figures come from an earlier model: {stale}." if stale else ""
    return markdown_table(header, rows, "<" + ">" * (len(header) - 1)) + note


def _slower(found: Sequence[Standing]) -> str:
    speedups = {one: (one.speedup, pessimistic_speedup(one)) for one in found if one.kernel in MAIN}
    rows = [
        [f"`{one.kernel}`", name(one.soc), *map(ratio_text, both)]
        for one, both in speedups.items()
        if any(ratio and ratio < 1 for ratio in both)
    ]
    return markdown_table(["kernel", "SoC", "modelled speed-up", "at the pessimistic end"], rows, "<<>>")


def _others(found: Sequence[Standing]) -> str:
    """The kernels that no other table of the page has, with all the sizes of one in a row."""
    families: dict[str, list[Standing]] = {}
    for one in found:
        if not one.is_baseline and one.kernel not in {*MAIN, *MODULAR, *FLOATING}:
            families.setdefault(one.kernel.rpartition("_")[0], []).append(one)

    def row(family: str, own: Sequence[Standing]) -> list[str]:
        sizes = (kernel.rpartition("_")[2] for kernel in _by_kernel(own))
        cycles = (" / ".join(cycles_text(one.cycles) for one in own if one.soc == soc) for soc in BUILT_IN)
        return [f"`{family}_N`", " / ".join(sizes), *cycles]

    header = ["kernel", "N", *_for_each_soc("cycles, modelled")]
    return markdown_table(header, starmap(row, families.items()), "<" * len(header))


def _group(found: Sequence[Standing], group: str, soc: str) -> list[Standing]:
    return [one for one in found if one.soc == soc and re.fullmatch(GROUPS[group], one.kernel)]


def _formulation(one: Standing) -> float | None:
    return one.paper_cycles and one.paper_cycles / one.record.figures.clean_cycles


def _gain_of(stage: Stage) -> Callable[[Standing], float | None]:
    """The cycles before the stage, over those after it."""

    def ratio(one: Standing) -> float | None:
        if not (gains := one.record.search.gains):
            return None
        before = one.record.figures.clean_cycles - sum(gains.get(other, 0) for other in takewhile(stage.__ne__, STAGES))
        return before / (before - gains.get(stage, 0))

    return ratio


def _saved(stage: Stage, found: Sequence[Standing]) -> list[float]:
    return [(one.record.search.gains or {}).get(stage, 0) for one in found]


def _gaining(found: Sequence[Standing]) -> list[Stage]:
    return [stage for stage in STAGES if any(_saved(stage, found))]


def _ratios(found: Sequence[Standing]) -> dict[str, Callable[[Standing], float | None]]:
    """The formulation and the stages multiply to "in all". A stage that gains for none of these has no column."""
    return {
        "formulation": _formulation,
        **{STAGES[stage]: _gain_of(stage) for stage in _gaining(found)},
        "in all": lambda one: one.speedup,
        "pessimistic end": pessimistic_speedup,
    }


def _precise(ratio: float | None) -> str:
    return f"{ratio:.3f}×" if ratio else "-"


def _means(found: Sequence[Standing]) -> str:
    ratios = _ratios([one for group in GROUPS for soc in BUILT_IN for one in _group(found, group, soc)])

    def row(group: str, soc: str) -> list[str]:
        own = _group(found, group, soc)
        measured = mean_ratio(one.published.cycles / one.cycles for one in own if one.published)
        means = (mean_ratio(map(ratio, own)) for ratio in ratios.values())
        return [group, name(soc), *map(_precise, (*means, measured))]

    rows = [row(group, soc) for group in GROUPS for soc in BUILT_IN]
    header = ["kernels", "SoC", *ratios, "against the measurement"]
    return markdown_table(header, rows, "<<" + ">" * (len(ratios) + 1))


def _stages(found: Sequence[Standing]) -> str:
    def row(stage: Stage) -> list[str]:
        saved = _saved(stage, found)
        return [STAGES[stage], f"{sum(saved):,.0f}", f"{sum(cycles > 0 for cycles in saved)} of {len(found)}"]

    header = ["stage", "modelled cycles saved", "schedules that it made faster"]
    return markdown_table(header, map(row, _gaining(found)), "<>>")


def _loops(found: Sequence[Standing]) -> list[tuple[Standing, int, LoopProof]]:
    return [
        (one, number, loop)
        for one in found
        if not one.is_baseline and (certificate := certificate_for(one.record))
        for number, loop in enumerate(certificate.loops, 1)
    ]


def _optimality(found: Sequence[Standing]) -> str:
    def row(label: str, socs: Collection[str]) -> list[str]:
        own = [one for one in found if one.soc in socs and not one.is_baseline]
        optimal = [loop.optimal for *_, loop in _loops(own)]
        return [label, _mean_gap(own), f"{sum(optimal)} of {len(optimal)} ({sum(optimal) / len(optimal):.1%})"]

    rows = [*(row(name(soc), [soc]) for soc in BUILT_IN), row("both", BUILT_IN)]
    return markdown_table(["SoC", "mean gap of a kernel", "inner loops that are optimal under the model"], rows, "<>>")


def _loops_with_gaps(found: Sequence[Standing]) -> str:
    rows = [
        [f"`{one.kernel}`", name(one.soc), number, figure(loop.cycles), figure(loop.bound), f"{loop.gap:.1%}"]
        for one, number, loop in _loops(found)
        if not loop.optimal
    ]
    header = ["kernel", "SoC", "loop", "modelled cycles a trip", "proved bound", "gap"]
    return section("Inner loops that are not proved optimal", header, rows, "<<>>>>")


def _gaps_with_baselines(found: Sequence[Standing]) -> str:
    each = " and ".join(f"{_mean_gap([one for one in found if one.soc == soc])} on {name(soc)}" for soc in BUILT_IN)
    return f"Over the whole catalogue, baselines included, the mean gap is {_mean_gap(found, 2)}: {each}."


def _mean_gap(found: Sequence[Standing], decimals: int = 1) -> str:
    mean = mean_ratio(1 + one.record.figures.gap for one in found)
    return f"{mean - 1:.{decimals}%}" if mean else "-"


def _cycles(found: Sequence[Standing]) -> str:
    measured = any(one.measured for one in found)

    def row(one: Standing) -> list[str]:
        figures = one.record.figures
        return [
            f"`{one.kernel}`",
            name(one.soc),
            _published_cell(one),
            _paper_cell(one),
            cycles_text(figures.clean_cycles),
            f"**{cycles_text(one.cycles)}**",
            "–".join(map(cycles_text, figures.spread)),
            cycles_text(figures.lower_bound),
            f"{figures.gap:.1%}",
            f"{figures.code_bytes:,}",
            *[measured_cell(one)] * measured,
        ]

    header = ["kernel", "SoC", "published, measured", "published, modelled", "clean order", "scheduled", "spread"]
    header += ["lower bound", "gap", "code bytes", *["scheduled, measured"] * measured]
    rows = [row(one) for one in found if not one.is_baseline]
    return section("Cycles per call, modelled unless marked", header, rows, "<<>>>>>>>>" + "<" * measured)


def _gains(main: Sequence[Standing]) -> str:
    ratios = _ratios(main)
    rows = [
        [f"`{one.kernel}`", name(one.soc), *(_precise(ratio(one)) for ratio in ratios.values()), _variant(one)]
        for one in main
    ]
    header = ["kernel", "SoC", *ratios, "variant"]
    return section("Modelled speed-up, by kernel", header, rows, f"<<{'>' * len(ratios)}<")


def _variant(one: Standing) -> str:
    return choices_text(one.record.choices) or "-"


def page_tables(found: Sequence[Standing]) -> dict[str, str]:
    """By their markers in docs/results.md."""
    return {
        "comparison": _comparison(found),
        "slower": _slower(found),
        "means": _means(found),
        "stages": _stages(found),
        "neon": neon_table(_by_kernel(found)),
        "accelerate": accelerate_table(_by_kernel(found)),
        "others": _others(found),
        "optimality": _optimality(found),
    }


def details(found: Sequence[Standing]) -> str:
    """What is printed, and left out of the page."""
    gains = _gains([one for one in found if one.kernel in MAIN])
    parts = [_cycles(found), _gaps_with_baselines(found), gains, _loops_with_gaps(found), target_tables(found)]
    return "\n\n".join(parts)


def headline(found: Sequence[Standing]) -> str:
    def cells(one: Standing) -> list[str]:
        return [f"{_paper_cell(one)} → {cycles_text(one.cycles)}", f"**{ratio_text(one.speedup)}**"]

    def speedups(group: str) -> str:
        means = {soc: mean_ratio(one.speedup for one in _group(found, group, soc)) for soc in BUILT_IN}
        return " and ".join(f"**{ratio_text(mean)}** on {name(soc)}" for soc, mean in means.items())

    kernels = _by_kernel(found)
    rows = [[f"`{kernel}`, {job}", *chain(*map(cells, kernels[kernel]))] for kernel, job in SHOWCASE.items()]
    header = ["kernel", *_for_each_soc("modelled cycles, published → ours", "speed-up")]
    rings, frodo, *_ = GROUPS
    return (
        f"{markdown_table(header, rows, '<' + '>' * (len(header) - 1))}\n\n"
        f"Over all sizes, the geometric mean of the modelled speed-up is {speedups(rings)} for\n"
        f"NTRU's and Saber's products. For {frodo} it is {speedups(frodo)}."
    )


def _filled(path: Path, **texts: str) -> str:
    """The file, with each new text between `<!-- its name -->` and `<!-- /its name -->`."""
    whole = read_text(path)
    for marker, text in texts.items():
        start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
        before, started, rest = whole.partition(start)
        _, ended, after = rest.partition(end)
        if not (started and ended):
            raise InputError(f"{path}: it lacks the lines {start} and {end}")
        whole = f"{before}{start}\n\n{text}\n\n{end}{after}"
    return whole


def documents(found: Sequence[Standing]) -> dict[Path, Callable[[], str]]:
    """What each file should hold."""
    pictured = [one for one in found if any(re.fullmatch(pattern, one.kernel) for pattern in GROUPS.values())]
    return {
        RESULTS: lambda: _filled(RESULTS, **page_tables(found)),
        README: lambda: _filled(README, headline=headline(found)),
        PICTURE: lambda: chart(pictured) or "",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=ROOT / "generated", help="a folder laid out like generated/")
    parser.add_argument("--results", type=Path, action="append", default=[], metavar="FILE", help="a harness run")
    parser.add_argument("--write", action="store_true", help="rewrite the tables, the headline and the picture")
    arguments = parser.parse_args()
    if not arguments.dir.is_dir():
        raise InputError(f"{arguments.dir}: no such folder")
    runs = Runs(arguments.results)
    found = read_catalogue(arguments.dir, runs)
    for note in dict.fromkeys(note for one in found for note in runs.notes(one.record)):
        print(note, file=sys.stderr)
    print(headline(found), *page_tables(found).values(), details(found), sep="\n\n")
    if arguments.write:
        write_whole({path: text() for path, text in documents(found).items()})


if __name__ == "__main__":
    try:
        main()
    except AmxgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
