"""Comparisons and standings as one HTML page, which needs no other file and no network."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from amxgen.files import read_python
from amxgen.parallel import Workers
from amxgen.report import certificates, compare, differences, standings
from amxgen.report.page.chart import chart
from amxgen.report.page.explorer import explorer_data, files_of, pictures_of, source_data
from amxgen.workflows.compare import Comparison
from amxgen.workflows.standings import Standing

_FOLDER = Path(__file__).parent


def as_html(
    comparisons: Sequence[Comparison], table: Sequence[Standing] = (), notes: Sequence[str] = (), jobs: int | None = 1
) -> str:
    """With standings, the page opens on them and their notes, and each kernel is a link away."""
    with Workers(jobs) as workers:
        pictured = list(zip(comparisons, workers.map("drawing", pictures_of, comparisons), strict=True))
    sources = {path: read_python(path) for path in files_of(*comparisons)}
    numbers = {path: number for number, path in enumerate(sources)}
    return (
        _environment()
        .get_template("page.html.j2")
        .render(
            comparisons=[(one, pictures, explorer_data(one, pictures, numbers)) for one, pictures in pictured],
            sources=source_data(sources),
            table=table,
            notes=notes,
            chart=chart([one for one in table if not one.is_baseline], links=True),
            style=(_FOLDER / "page.css").read_text(encoding="utf-8"),
            scripts=[(_FOLDER / name).read_text(encoding="utf-8") for name in ("timeline.js", "panes.js", "page.js")],
        )
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"cycles": differences.cycles_text, "soc": differences.name}
    environment.globals |= {
        "certificates": certificates,
        "compare": compare,
        "standings": standings,
        "differences": differences,
    }
    return environment
