"""Implements `generate`, which schedules and self-tests kernels. It writes nothing unless all of them pass."""

import gc
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen import schedule_cache, variants
from amxgen.codegen.conclude import Decision, conclude
from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.names import check_name
from amxgen.codegen.outputs import check_output_folder
from amxgen.codegen.plans import Effort
from amxgen.codegen.record import Record
from amxgen.codegen.schedule_cache import Made, specification_digest
from amxgen.codegen.select.availability import check_available
from amxgen.dsl.definition import Definition
from amxgen.errors import CheckError
from amxgen.files import write_whole
from amxgen.ir.definedness import check_definedness
from amxgen.ir.diagnosis import disagreement
from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Choice, Kernel
from amxgen.ir.printer import source_digest
from amxgen.ir.trials import fault_over_reals, trials
from amxgen.models import Model
from amxgen.parallel import Workers
from amxgen.workflows.catalogue import find_kernel, reference_to

_Look = Callable[[Kernel, Model, Effort], variants.Look]


@dataclass(frozen=True)
class Request:
    effort: Effort = Effort.NORMAL
    choices: Mapping[str, Choice] = field(default_factory=dict)
    use_cache: bool = True
    anneal: bool = True


class _Source(NamedTuple):
    """What tracing all of a kernel's variants shows."""

    reference: str
    variants: list[dict[str, Choice]]
    digest: str


class _Job(NamedTuple):
    source: _Source
    model: Model
    request: Request

    @property
    def cache_name(self) -> str:
        request = self.request
        return schedule_cache.name_for(self.source.digest, self.model, request.effort, request.choices, request.anneal)


def generate(
    definitions: Sequence[Definition], models: Sequence[Model], out: Path, request: Request, jobs: int | None = None
) -> list[Record]:
    """Writes `<out>/<soc>/<name>.*` for each kernel and model, and returns the records in that order."""
    _definition.cache_clear()
    _variant.cache_clear()
    for definition in definitions:
        check_name(definition.name, definition.at)
    check_output_folder(out)
    with Workers(jobs) as workers:
        tasks = [(reference_to(definition), request.choices) for definition in definitions]
        all_jobs = [_Job(source, model, request) for source in workers.map("tracing", _read, tasks) for model in models]
        cached = [_from_cache(job) if request.use_cache else None for job in all_jobs]
        new = iter(_schedule([job for job, made in zip(all_jobs, cached, strict=True) if not made], workers))
        results = [made or next(new) for made in cached]
    write_whole({out / made.record.soc / name: text for made in results for name, text in made.files.items()})
    return [made.record for made in results]


def _from_cache(job: _Job) -> Made | None:
    """A schedule does not depend on the specification, but the checks do, and run again if it has changed."""
    if not (made := schedule_cache.read(job.cache_name)):
        return None
    kernel = _variant(job.source.reference, tuple(made.record.choices.items()))
    unchanged = made.specification == specification_digest(kernel)
    if kernel.has_claims or not unchanged:  # no digest covers a claim's formula
        _check_clean(kernel)
    return made if unchanged else _checked(job, kernel, made.record)


def _schedule(jobs: Sequence[_Job], workers: Workers) -> list[Made]:
    workers.map("checking", _check_first, list({job.source.reference: job.source for job in jobs}.values()))
    costed = _for_each_variant(workers, "costing", variants.first_look, [(job, job.source.variants) for job in jobs])
    finalists = [
        (job, [look.choices for look in variants.finalists(looks, job.model, job.request.effort)])
        for job, looks in zip(jobs, costed, strict=True)
    ]
    scheduled = _for_each_variant(workers, "scheduling", variants.close_look, finalists)
    decided = []
    for job, looks, finals in zip(jobs, costed, scheduled, strict=True):
        winner, tried = variants.decide(looks, finals, job.model)
        request = job.request
        decision = Decision(
            winner.plan, tried, request.choices, request.effort, job.source.digest, None, request.anneal
        )
        decided.append((job, winner.choices, decision))
    return workers.map("solving and self-testing", _finish, decided)


def _for_each_variant(
    workers: Workers, label: str, look: _Look, wanted: Sequence[tuple[_Job, Sequence[dict[str, Choice]]]]
) -> list[list[variants.Look]]:
    """A variant's SoCs go to one worker, which then traces and selects it once."""
    groups: dict[tuple[str, tuple[tuple[str, Choice], ...]], list[_Job]] = {}
    for job, all_choices in wanted:
        for choices in all_choices:
            groups.setdefault((job.source.reference, tuple(choices.items())), []).append(job)
    results = workers.map(label, partial(_look_at, look), list(groups.items()))
    looks = {key: iter(own) for key, own in zip(groups, results, strict=True)}
    return [[next(looks[job.source.reference, tuple(one.items())]) for one in own] for job, own in wanted]


def _look_at(look: _Look, task: tuple[tuple[str, tuple[tuple[str, Choice], ...]], list[_Job]]) -> list[variants.Look]:
    gc.collect()  # earlier planners, which refer to themselves through their caches
    for job in task[1]:
        check_available(_variant(*task[0]), job.model.generation)
    return [look(_variant(*task[0]), job.model, job.request.effort) for job in task[1]]


@cache
def _definition(reference: str) -> Definition:
    return find_kernel(reference)


@lru_cache(maxsize=4)
def _variant(reference: str, choices: tuple[tuple[str, Choice], ...]) -> Kernel:
    return _definition(reference).trace(dict(choices))


def _read(task: tuple[str, Mapping[str, Choice]]) -> _Source:
    reference, choices = task
    kernels = list(_definition(reference).variants(choices))
    return _Source(reference, [dict(one.choices) for one in kernels], source_digest(kernels))


def _check_clean(kernel: Kernel) -> None:
    check_definedness(kernel)
    if kernel.is_over_reals:
        if fault := fault_over_reals(kernel):
            raise _failure(kernel, fault)
        return
    trial = next(trials(kernel))
    run = interpret(kernel, trial.inputs)
    if run.false_claim:
        raise _failure(kernel, str(run.false_claim))
    if fault := disagreement(kernel, trial, run.outputs):
        raise _failure(kernel, fault)


def _clean_fault(kernel: Kernel, inputs: str | None) -> str | None:
    """Only the self-test tries the extreme inputs, so a failure there may be the source's and not the code's."""
    if kernel.is_over_reals or kernel.specification.original:
        return None  # these are tested against the clean kernel itself, or have none
    trial = next((one for one in trials(kernel) if one.name == inputs), None)
    return disagreement(kernel, trial, interpret(kernel, trial.inputs).outputs) if trial else None


def _failure(kernel: Kernel, message: str) -> CheckError:
    """Appends the kernel's warnings to the message, since one of them may be the cause."""
    return CheckError("\namxgen: warning: ".join([message, *kernel.warnings]))


def _check_first(source: _Source) -> None:
    """Finds most mistakes before any time goes into scheduling."""
    _check_clean(_variant(source.reference, tuple(source.variants[0].items())))


def _finish(task: tuple[_Job, dict[str, Choice], Decision]) -> Made:
    job, choices, decision = task
    kernel = _variant(job.source.reference, tuple(choices.items()))
    if choices != job.source.variants[0]:
        _check_clean(kernel)
    record, complete = conclude(kernel, job.model, decision)
    gc.collect()  # the schedules make room for the C compiler
    return _checked(job, kernel, record, keep=complete)


def _checked(job: _Job, kernel: Kernel, record: Record, *, keep: bool = True) -> Made:
    made = Made(record=record, files=self_test(kernel, record), specification=specification_digest(kernel))
    if keep:
        schedule_cache.write(job.cache_name, made)
    return made


def self_test(kernel: Kernel, record: Record) -> dict[str, str]:
    """Renders the record's files and returns them. Raises CheckError unless they pass on every chip that it claims."""
    from amxgen.selftest import Verdict, check_kernel  # Unicorn is slow to import, and a cached run needs none

    files = render(record)
    with tempfile.TemporaryDirectory() as folder:
        write_whole({Path(folder) / name: text for name, text in files.items()})
        failure = check_kernel(kernel, Path(folder), record.soc, record.chips).failure
    if failure:
        message = f"{record.kernel} for {record.soc} failed its self-test, so nothing was written: {failure}"
        clean_fault = _clean_fault(kernel, failure.inputs) if failure.verdict is Verdict.WRONG else None
        raise _failure(kernel, clean_fault or message)
    return files
