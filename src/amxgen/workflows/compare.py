"""`compare KERNEL`: sets one kernel's schedules side by side, and beside their baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from amxgen.audit import Certificate
from amxgen.codegen.certificates import certificate_of
from amxgen.codegen.compile import Plan
from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.footprint import record_warnings
from amxgen.codegen.model_digests import is_timed_under
from amxgen.codegen.outputs import Output, generated_folder, outputs_of
from amxgen.codegen.plans import Planner
from amxgen.codegen.program import execute
from amxgen.codegen.record import SUFFIX, Record
from amxgen.codegen.record import Certificate as Optimality
from amxgen.codegen.tree import items
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.ir.kernel import Kernel
from amxgen.models import BY_SOC, Model, Published, Spread, borrowed_note, spread
from amxgen.models.attribution import Step, steps_between
from amxgen.models.comparison import Elsewhere, Timing, elsewhere, timing_of
from amxgen.models.device.results import Measured
from amxgen.models.device.runs import Runs
from amxgen.models.file import choose_models
from amxgen.parallel import Workers
from amxgen.workflows.audit import audit_output
from amxgen.workflows.standings import PAPER, baseline, published_figure
from amxgen.workflows.subjects import Subject, places_in, without_source


@dataclass(frozen=True)
class Side:
    """The kernel on one SoC."""

    model: Model
    record: Record
    scheduled: Timing
    optimality: Optimality  # under this model, which need not be the record's
    spread: Spread
    clean: Timing | None  # None without the source; the record still has its cycles
    paper: Timing | None
    published: Published | None
    measured: list[Measured]
    paper_measured: list[Measured]  # the generated `_paper` kernel, in the same runs
    forms: Mapping[str, int]  # executed instructions, by form
    elsewhere: list[Elsewhere]
    steps_to: Mapping[str, list[Step]]  # from this model to that of each later SoC
    certificate: Certificate | None  # the audit's
    files: Mapping[tuple[str, int], Path]  # the whole path of each of the record's places

    @property
    def soc(self) -> str:
        return self.model.name

    @property
    def clean_cycles(self) -> float:
        return self.clean.cycles if self.clean else self.record.figures.clean_cycles

    @property
    def slowest_cycles(self) -> float:
        return max(self.scheduled.cycles, self.clean_cycles, self.paper.cycles if self.paper else 0)


@dataclass(frozen=True)
class Comparison:
    kernel: str
    sides: list[Side]
    notes: list[str]  # what is missing or out of date


@dataclass(frozen=True)
class Options:
    directory: Path
    models: Sequence[Model]
    runs: Runs
    audit: bool = False


def options_for(
    directory: Path | None,
    socs: str | None,
    model_files: Sequence[Path],
    results: Sequence[Path],
    *,
    audit: bool = False,
) -> Options:
    """A user's models join the built-in ones, and replace any of the same name.

    Unless SoCs are named, the M2 and the M4 take part if the folder holds code for them.
    """
    folder = generated_folder(directory)
    socs = socs or ",".join(name for name, one in BY_SOC.items() if not one.borrowed_from or (folder / name).is_dir())
    own = choose_models(None, model_files) if model_files else []
    models = {model.name: model for model in (*choose_models(socs, ()), *own)}
    return Options(folder, list(models.values()), Runs(results), audit)


def compare_all(subjects: Sequence[Subject], options: Options, jobs: int | None = None) -> list[Comparison]:
    with Workers(jobs) as workers:
        return workers.map("comparing", _compare, [(subject, options) for subject in subjects])


def _compare(task: tuple[Subject, Options]) -> Comparison:
    subject, options = task
    outputs = {output.soc: output for output in outputs_of(subject.name, options.directory)}
    models = [model for model in options.models if model.name in outputs]
    if not models:
        raise InputError(
            f"{options.directory}: {subject.name} is generated here only for {', '.join(outputs)}; "
            "generate it for the SoC that you want, or give the file of a model of your own with --model"
        )
    definition, notes = subject.definition(), []
    if not definition:
        notes.append(f"What needs the clean source is left out: {without_source(subject.name, options.directory)}.")
    records = {model.name: outputs[model.name].record() for model in models}
    fresh = _fresh_variants(definition, list(records.values())) if definition else {}
    sides = []
    for model in options.models:
        if model.borrowed_from:
            notes.append(borrowed_note(model.name, model.borrowed_from))
        if not (record := records.get(model.name)):
            notes.append(f"It has not been generated for {model.name}.")
            continue
        if model.generation.label not in record.valid_on:
            raise InputError(f"{outputs[model.name].folder}: made for another generation than the model {model.name}")
        if not len(record.program):
            raise InputError(f"{outputs[model.name].path(SUFFIX)}: it holds no instructions")
        if record.digest != record.content_digest():
            notes.append(f"The record for {model.name} has been edited since it was generated.")
        if definition and model.name not in fresh:
            notes.append("The source has changed since the code was generated, so it is left out. Generate again.")
        if not is_timed_under(record, model):
            notes.append(f"The schedule for {model.name} was made under another model, and is timed under this one.")
        if record.unmeasured:
            notes.append(f"The variant for {model.name} is outside what the measurements cover: {record.unmeasured}.")
        notes += assumed_float_notes(record, model) + record_warnings(record, model)
        for timed in record, *_paper_records(outputs[model.name]):
            notes += options.runs.notes(timed)
        audited = definition if options.audit else None
        sides.append(_side(subject, outputs[model.name], record, model, fresh.get(model.name), audited, options))
    notes += options.runs.absences(subject.name)
    return Comparison(subject.name, sides, list(dict.fromkeys(notes)))


def _paper_records(output: Output) -> list[Record]:
    """That of the generated `_paper` kernel beside it, if there is one."""
    paper = Output(output.folder, output.name + PAPER)
    return [paper.record()] if paper.path(SUFFIX).is_file() else []


def _fresh_variants(definition: Definition, records: Sequence[Record]) -> dict[str, Kernel]:
    """The chosen variant of each SoC whose record was made from this very source."""
    traced: dict[str, list[Kernel]] = {}
    fresh: dict[str, Kernel] = {}
    for record in records:
        key = str(record.search.fixed)
        if key not in traced:
            traced[key] = list(definition.variants(record.search.fixed))
        if record.is_made_from(traced[key]):
            fresh[record.soc] = next(one for one in traced[key] if dict(one.choices) == record.choices)
    return fresh


def _side(
    subject: Subject,
    output: Output,
    record: Record,
    model: Model,
    kernel: Kernel | None,
    audited: Definition | None,
    options: Options,
) -> Side:
    code, core = record.program.code, record.figures.core_cycles
    trace, positions = execute(code)
    variant = " ".join(f"{name}={value}" for name, value in record.choices.items()) or "as written"
    clean = Planner(kernel, model).build(Plan()) if kernel else None
    paper = baseline(subject, model, options.directory)
    others = [other for other in options.models if other is not model]
    later = options.models[options.models.index(model) + 1 :]
    places = [instr.at.short for instr in items(code)]
    low, high = spread(trace, model)
    return Side(
        model=model,
        record=record,
        scheduled=timing_of(trace, model, variant, core),
        optimality=certificate_of(record, model),
        spread=Spread(max(low, core), max(high, core)),
        clean=timing_of(clean.trace, model, variant, clean.lowered.core_cycles) if clean else None,
        paper=timing_of(paper.trace, model, paper.origin) if paper else None,
        published=published_figure(subject, model),
        measured=options.runs.of(record),
        paper_measured=[run for one in _paper_records(output) for run in options.runs.of(one)],
        forms=trace.forms(model.generation),
        elsewhere=[elsewhere(trace, model, other, core, lambda index: places[positions[index]]) for other in others],
        steps_to={other.name: steps_between(trace, model, other, core) for other in later},
        certificate=audit_output(audited, output) if audited else None,
        files={(Path(at.path).name, at.line): Path(at.path) for at in (places_in(kernel) if kernel else ())},
    )
