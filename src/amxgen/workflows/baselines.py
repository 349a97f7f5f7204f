"""A kernel and a model in; the published algorithm that it is held against out."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.program import execute
from amxgen.codegen.record import SUFFIX
from amxgen.isa import Trace
from amxgen.models import Model, Published, published, published_trace
from amxgen.workflows.catalogue import SHIPPED
from amxgen.workflows.outputs import Output
from amxgen.workflows.subjects import Subject

PAPER = "_paper"
AS_PUBLISHED = "as published, scheduled by hand"

_published_trace = lru_cache(maxsize=12)(published_trace)  # a kernel and its `_paper` form share one


class Baseline(NamedTuple):
    trace: Trace
    origin: str

    @property
    def as_published(self) -> bool:
        return self.origin == AS_PUBLISHED


def baseline(subject: Subject, model: Model, directory: Path) -> Baseline | None:
    """The measured program where it can be rebuilt, and otherwise the generated kernel `<name>_paper`."""
    if subject.catalogued and (trace := _published_trace(subject.name.removesuffix(PAPER), model.generation)):
        return Baseline(trace, AS_PUBLISHED)
    for folder in (directory, SHIPPED) if subject.catalogued else (directory,):
        output = Output(folder / model.name, subject.name + PAPER)
        if output.path(SUFFIX).is_file():
            return Baseline(execute(output.record().program.code)[0], f"{output.name}, scheduled by amxgen")
    return None


def published_figure(subject: Subject, model: Model) -> Published | None:
    """None for a user's kernel, whatever its name."""
    return published(subject.name, model.name) if subject.catalogued else None
