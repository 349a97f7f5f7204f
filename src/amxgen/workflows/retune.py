"""Implements `retune`, which reschedules hand-written code and writes the result once it matches the original."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from amxgen.audit import Finding
from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.names import check_name
from amxgen.codegen.emit.prototype import check_has_prototype
from amxgen.codegen.lift import stored
from amxgen.codegen.lift.description import (
    Described,
    check_has_result,
    described_in,
    parse_arguments,
    parse_constant,
    passed_on,
)
from amxgen.codegen.lift.function import Routine, read_routine
from amxgen.codegen.lift.original import Original, after_set, from_text
from amxgen.codegen.lift.parts import Part, cut
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.outputs import check_output_folder
from amxgen.codegen.plans import Effort
from amxgen.codegen.record import Record
from amxgen.dsl.builder import IDENTIFIER, MAX_ARGUMENTS
from amxgen.errors import InputError
from amxgen.files import writable, write_whole
from amxgen.ir.storage import Source
from amxgen.isa import Generation, Opcode, same_on
from amxgen.machine.amx_code import is_text_trace
from amxgen.machine.arguments import checked_arguments
from amxgen.machine.call import Call
from amxgen.machine.project import Project, build_function
from amxgen.models import Model, simulate
from amxgen.workflows.catalogue import is_catalogued
from amxgen.workflows.originals import earlier_files
from amxgen.workflows.retune_checks import check_determined, checked_wrapper, why_no_wrapper
from amxgen.workflows.retune_part import RetunedPart, retune_part

_LONGEST_STEM = 48
_WORTH_SOLVING = 0.2  # a part with less than this share of the instructions gets a quick search


@dataclass(frozen=True)
class Request:
    project: Project
    arguments: Sequence[str]
    constants: Sequence[str] = ()
    symbol: str | None = None
    name: str | None = None
    written_for: Generation = Generation.M3
    effort: Effort = Effort.NORMAL
    setup: Sequence[str] = ()
    after_set: bool = False
    """Whether X, Y and Z hold zeros whenever the code starts."""

    @property
    def path(self) -> Path:
        return self.project.files[0]

    def command(self, name: str) -> str:
        """The arguments of `amxgen retune` that repeat this request."""
        project = self.project
        options: dict[str, Sequence[str | None]] = {
            "--name": [name],
            "--symbol": [self.symbol],
            "--from": [self.written_for.label] * (self.written_for != Request.written_for),
            "--target": [project.target],
            "-I": [str(_shown(folder)) for folder in project.include_folders],
            "-D": project.macros,
            "--setup": self.setup,
            "--arg": self.arguments,
            "--constant": [str(_shown(Path(one))) for one in self.constants],
        }
        words = (word for option, values in options.items() for value in values if value for word in (option, value))
        return shlex.join([*(str(_shown(path)) for path in project.files), *words, *["--after-set"] * self.after_set])


def _shown(path: Path) -> Path:
    """Shortens an absolute path, so that a record does not reveal folders outside the current one."""
    if not path.is_absolute():
        return path
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(path.name)


@dataclass(frozen=True)
class Retuned:
    name: str
    parts: Sequence[RetunedPart]
    routine: Routine | None
    """None for a text trace."""
    as_it_ran: float | None
    """The original's modelled cycles with its waits for the core's stores, if the SoC can run it."""
    files: list[Path]
    wrapper: Path | None
    notes: list[str]

    @property
    def record(self) -> Record:
        """The record of the part that takes longest."""
        return max((part.record for part in self.parts), key=lambda record: record.figures.cycles)

    @property
    def before(self) -> float:
        return sum(part.before for part in self.parts)

    @property
    def after(self) -> float:
        return sum(part.record.figures.cycles for part in self.parts)

    @property
    def is_cut(self) -> bool:
        return len(self.parts) > 1 or bool(self.routine and self.routine.computations)

    @property
    def is_rewritten(self) -> bool:
        """Whether `before` counts AMX instructions that the original does not have."""
        return self.is_cut or bool(self.routine and self.routine.copies)

    @property
    def baseline(self) -> float:
        """The cycles that a speed-up is measured against. Recovering the cost of our own rewriting does not count."""
        return min(self.before, self.as_it_ran or self.before) if self.is_rewritten else self.before

    @property
    def instructions(self) -> int:
        return sum(part.instructions for part in self.parts)

    @property
    def split_forms(self) -> list[str]:
        return sorted({form for part in self.parts for form in part.split_forms})

    @property
    def proof(self) -> Finding:
        """The weakest verdict among the parts."""
        return max((part.proof for part in self.parts), key=lambda finding: finding.status.severity)


def retune(request: Request, model: Model, out: Path, progress: Callable[[str], None] = lambda _: None) -> Retuned:
    at = Source(str(request.path), 1)
    name = _name(request, request.symbol if request.path.suffix.lower() == ".json" else None)
    check_output_folder(out)
    progress("reading")
    original, routine = _read(request, at)
    stages = cut(original, at)
    if not any(line.instruction.opcode != Opcode.SET_CLR for part in stages.parts for line in part.written.lines):
        raise InputError(f"{request.path}: there is nothing to retune, since no AMX instruction does anything")
    check_determined(stages, routine, request.written_for, request.path)

    parts = _retune_parts(request, name, routine, stages.parts, model, progress)
    notes = [*(routine.code.notes if routine else ()), *(note for part in parts for note in part.record.search.notes)]
    records, wrapper = [part.record for part in parts], {}
    if routine and (reason := why_no_wrapper(routine, records)):
        notes.append(f"there is no wrapper, since {reason}")
    elif routine:
        wrapper = checked_wrapper(name, routine, request.written_for, stages, records)
    sources = routine.call.function.sources if routine else request.project.files
    files = _write(out / model.name, name, parts, wrapper, sources)
    first = next((out / model.name / file for file in wrapper), None)
    result = Retuned(name, parts, routine, _as_it_ran(routine, request.written_for, model), files, first, notes)
    if result.after > result.baseline + 1:
        notes.append("the result takes more modelled cycles than the original, since AMX now also moves its data")
    return result


def _name(request: Request, symbol: str | None) -> str:
    if request.name is None:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", symbol or request.path.stem).strip("_")[:_LONGEST_STEM]
        return f"{stem if IDENTIFIER.fullmatch(stem) else f'kernel_{stem}'.rstrip('_')}_retuned"
    if not IDENTIFIER.fullmatch(request.name):
        raise InputError(f"--name {request.name!r}: use up to 64 letters, digits and _, a letter first")
    if is_catalogued(request.name):
        raise InputError(f"--name {request.name}: a kernel of the catalogue has this name")
    check_name(request.name, "--name")
    return request.name


def _read(request: Request, at: Source) -> tuple[Original, Routine | None]:
    path, generation, arguments = request.path, request.written_for, parse_arguments(request.arguments, at)
    constants = [parse_constant(one, at) for one in request.constants]
    if not is_text_trace(request.project):
        call = Call(build_function(request.project, request.symbol), (*arguments, *constants), tuple(request.setup))
        call = replace(call, arguments=checked_arguments(call.function, call.arguments, path))
        check_has_prototype(call, path)
        routine = read_routine(call, generation, path, zeroed=request.after_set)
        return routine.original, routine
    check_has_result(described := described_in(arguments))
    if request.symbol or request.setup or not all(isinstance(one, Described) for one in arguments):
        raise InputError(f"{path}: this is read as a text trace, which has no --symbol and no integer arguments")
    if len(passed_on(described)) > MAX_ARGUMENTS:
        raise InputError(f"--arg: a kernel takes at most {MAX_ARGUMENTS} buffers besides its scratch")
    original = from_text(path, generation, [*described, *constants])
    return after_set(original) if request.after_set else original, None


def _retune_parts(
    request: Request,
    name: str,
    routine: Routine | None,
    parts: Sequence[Part],
    model: Model,
    progress: Callable[[str], None],
) -> list[RetunedPart]:
    whence = f"{routine.call.function.name + ' in ' if routine else ''}{request.path.name}"
    results, total = [], sum(len(part.written.lines) for part in parts)
    for number, part in enumerate(parts, 1):
        own, doc = name, f"Retuned from {whence}."
        if len(parts) > 1:
            own, doc = f"{name}_part{number}", f"Part {number} of {len(parts)}, retuned from {whence}."
        kernel = Reference(*part).kernel(own, writable(doc), Source(str(request.path), 1))
        effort = request.effort if len(part.written.lines) >= _WORTH_SOLVING * total else Effort.QUICK
        command = request.command(name) + f" --effort {request.effort}" * (effort != request.effort)
        results.append(retune_part(part, kernel, model, effort, command, progress))
    return results


def _write(
    folder: Path, name: str, parts: Sequence[RetunedPart], wrapper: dict[str, str], sources: Sequence[Path]
) -> list[Path]:
    """Writes the files, and removes any others that an earlier run left under this name."""
    read_from = {writable(str(_shown(Path(path)))): digest for path, digest in stored.file_digests(sources).items()}
    digests, texts = {file: stored.text_digest(text) for file, text in wrapper.items()}, dict[str, str]()
    for part in parts:
        original = stored.StoredOriginal.of(part.reference, name, read_from, digests)
        texts |= render(part.record) | {part.record.kernel + stored.SUFFIX: original.text()}
    files, earlier = {folder / file: text for file, text in (texts | wrapper).items()}, earlier_files(name, folder)
    for source in sources:
        if any(path.exists() and path.samefile(source) for path in (*files, *earlier)):
            raise InputError(f"{source}: the result would replace this file; give another --name or --out")
    write_whole(files)
    for path in set(earlier) - set(files):
        path.unlink(missing_ok=True)
    return list(files)


def _as_it_ran(routine: Routine | None, written_for: Generation, model: Model) -> float | None:
    if not routine or not all(model.generation in same_on(one, written_for) for one in routine.code.trace.distinct[0]):
        return None
    return simulate(routine.code.trace, model)
