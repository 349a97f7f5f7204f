"""Comparisons and standings as one HTML page, which needs no other file and no network."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from amxgen.files import read_python
from amxgen.parallel import Workers
from amxgen.report import certificates, compare, differences, standings, terms, verdict, words
from amxgen.report.page.chart import chart
from amxgen.report.page.explorer import explorer_of, files_of
from amxgen.workflows.compare import Comparison
from amxgen.workflows.standings import Standing

_FOLDER = Path(__file__).parent
_SCRIPTS = ("text", "data", "axis", "timeline", "painting", "descriptions", "panes", "explorer", "controls", "views")


def as_html(
    comparisons: Sequence[Comparison], table: Sequence[Standing] = (), notes: Sequence[str] = (), jobs: int | None = 1
) -> str:
    """With standings, the page opens on them and their notes, and each kernel is a link away."""
    numbers = {path: number for number, path in enumerate(files_of(*comparisons))}
    with Workers(jobs) as workers:
        explorers = workers.map("drawing", explorer_of, [(one, numbers) for one in comparisons])
    return (
        _environment()
        .get_template("page.html.j2")
        .render(
            views=list(zip(comparisons, explorers, strict=True)),
            shared={
                # Files go by their names alone, so that a page tells nothing of where it was made.
                "sources": [{"name": path.name, "text": read_python(path)} for path in numbers],
                "waits": {cause: wait._asdict() for cause, wait in terms.WAITS.items()},
            },
            table=table,
            notes=notes,
            chart=chart([one for one in table if not one.is_baseline], links=True),
            style=(_FOLDER / "page.css").read_text(encoding="utf-8"),
            scripts=[(_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS],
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
    environment.filters |= {
        "cycles": words.cycles_text,
        "signed": words.signed_text,
        "phrase": words.cycles_phrase,
        "listed": words.listed,
        "soc": words.name,
    }
    environment.globals |= {
        "certificates": certificates,
        "compare": compare,
        "differences": differences,
        "standings": standings,
        "terms": terms,
        "verdict": verdict,
    }
    return environment
