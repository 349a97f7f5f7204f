"""Implements `generate --check`, which compares each file with its record, and each record with its source."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.emit.files import render
from amxgen.codegen.lift.stored import text_digest
from amxgen.codegen.model_digests import is_timed_under
from amxgen.codegen.outputs import DEFAULT_FOLDER, SHIPPED, Output, outputs_in
from amxgen.codegen.plans import Effort
from amxgen.codegen.record import RETUNED, SUFFIX, Record
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.models import BY_SOC, Model
from amxgen.parallel import Workers
from amxgen.workflows.catalogue import catalogue, find_kernel, is_catalogued, reference_to
from amxgen.workflows.originals import Original, has_original

# The digests of the built-in models of earlier releases. Their code is still right, so an upgrade fails no check.
_EARLIER_MODELS = frozenset({"ba53ffd5952b140b8663f12b4667047c", "866c28e466b1872c4ed5d5129a55a02b"})


class Finding(NamedTuple):
    kernel: str
    soc: str
    problem: str | None
    command: str | None  # the command that fixes the problem
    unchecked: str | None = None  # what could not be compared, for want of a source or a model
    version: int | None = None  # of its record
    earlier_model: bool = False  # it was timed under the built-in model of an earlier release


class _Task(NamedTuple):
    outputs: list[Output]  # of one kernel
    reference: str | None
    models: dict[str, tuple[Model, Path | None]]


def check_folder(
    definitions: Sequence[Definition],
    models: Sequence[tuple[Model, Path | None]],
    directory: Path,
    *,
    every_soc: bool,
    jobs: int | None,
) -> list[Finding]:
    """With no definitions, checks all that the folder holds. Each model comes with its file, if it has one."""
    by_name = {model.name: (model, path) for model, path in models}
    present = [one for one in outputs_in(directory) if every_soc or one.soc in by_name]
    wanted = definitions or (catalogue() if directory.samefile(SHIPPED) else [])
    references = {definition.name: reference_to(definition) for definition in wanted}
    outputs = [Output(directory / soc, name) for name in references for soc in by_name]
    outputs += [one for one in present if one not in outputs and (not definitions or one.name in references)]
    by_name = {name: (model, None) for name, model in BY_SOC.items()} | by_name
    if not outputs:
        raise InputError(f"{directory}: there is no generated code here to check")
    tasks = [
        _Task(
            [one for one in outputs if one.name == name],
            references.get(name, name if is_catalogued(name) else None),
            by_name,
        )
        for name in dict.fromkeys(one.name for one in outputs)
    ]
    with Workers(jobs) as workers:
        return [finding for findings in workers.map("checking", _check_kernel, tasks) for finding in findings]


def _check_kernel(task: _Task) -> list[Finding]:
    definition = find_kernel(task.reference) if task.reference else None
    verdicts: dict[str, bool] = {}  # the SoCs mostly ask the same question

    def source_changed(record: Record) -> bool:
        question = f"{record.version} {record.source_digest} {record.search.fixed}"
        if definition and question not in verdicts:
            verdicts[question] = not record.is_made_from(list(definition.variants(record.search.fixed)))
        return verdicts.get(question, False)

    findings = []
    for output in task.outputs:
        model, model_file = task.models.get(output.soc, (None, None))
        record, earlier = None, False
        try:
            record = output.record()
            earlier = not model_file and record.model_digest in _EARLIER_MODELS
            problem = _problem(output, record, source_changed(record), None if earlier else model)
        except InputError as error:
            if definition:
                definition.trace()  # a mistake in the source is bad input, which no `generate` mends
            problem = str(error)
        retuned = record and RETUNED in record.search.fixed  # the user's own files are read only by `retune`
        missing = [what for what, known in (("FILE.py", definition or retuned), ("--model", model)) if not known]
        command = _command(output, task.reference, model_file or (None if model else Path("FILE")), record)
        unchecked, version = " and ".join(missing) or None, record.version if record else None
        findings.append(Finding(output.name, output.soc, problem, problem and command, unchecked, version, earlier))
    return findings


def _problem(output: Output, record: Record, source_changed: bool, model: Model | None) -> str | None:
    if record.digest != record.content_digest():
        return f"{output.path(SUFFIX)}: edited since it was generated"
    if source_changed:
        return f"{output.path(SUFFIX)}: stale, since the clean source has changed"
    if model and not is_timed_under(record, model):
        return f"{output.path(SUFFIX)}: stale, since the model has changed"
    for name, text in render(record).items():
        found = read_text(output.folder / name)
        if found != text:
            lines = zip([*found.splitlines(), None], [*text.splitlines(), None], strict=False)
            line = next((n for n, (one, other) in enumerate(lines, 1) if one != other), text.count("\n"))
            return f"{output.folder / name}:{line}: differs from what its record makes"
    return (
        _original_problem(Original(output), record) if RETUNED in record.search.fixed and has_original(output) else None
    )


def _original_problem(original: Original, record: Record) -> str | None:
    if original.stored.reference(original.at).digest != record.source_digest:
        return f"{original.at.path}: this is not the original that {record.kernel} was retuned from"
    for name, digest in original.stored.wrapper.items():
        if text_digest(read_text(original.output.folder / name)) != digest:
            return f"{original.output.folder / name}: edited since it was written"
    return None


def _command(output: Output, reference: str | None, model_file: Path | None, record: Record | None) -> str:
    words = ["amxgen", "generate", reference or f"FILE.py:{output.name}"]
    fixed = dict(record.search.fixed) if record else {}
    if RETUNED in fixed:
        words = shlex.split(f"{RETUNED} {fixed.pop(RETUNED)}")
    words += ["--model", str(model_file)] if model_file else ["--soc", output.soc]
    if output.folder.parent != DEFAULT_FOLDER:
        words += ["--out", str(output.folder.parent)]
    if record:
        words += [word for name, value in fixed.items() for word in ("--choose", f"{name}={value}")]
        words += ["--effort", record.search.effort] * (
            record.search.effort != Effort.NORMAL and "--effort" not in words
        )
        words += ["--no-anneal"] * (not record.search.anneal)
    return shlex.join(words)
