"""`retune`: reschedules hand-written code, and writes the result once it is checked against the original."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen.audit import Finding
from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.names import check_name
from amxgen.codegen.emit.prototype import check_has_prototype
from amxgen.codegen.emit.wrapper import render_wrapper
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
from amxgen.codegen.lift.original import Original, from_text
from amxgen.codegen.lift.parts import Cut, Part, cut
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.plans import Effort
from amxgen.codegen.record import Record
from amxgen.dsl.builder import IDENTIFIER, MAX_ARGUMENTS
from amxgen.errors import CheckError, InputError, ToolError
from amxgen.files import writable, write_whole
from amxgen.ir.storage import Source
from amxgen.isa import Generation, Opcode, same_on
from amxgen.machine.amx_code import is_text_trace
from amxgen.machine.call import Call
from amxgen.machine.project import Project, build_function
from amxgen.models import Model, simulate
from amxgen.native import BuildError
from amxgen.selftest.drop_in import Subject, first_mismatch, undetermined
from amxgen.workflows.catalogue import is_catalogued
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

    @property
    def path(self) -> Path:
        return self.project.files[0]

    def command(self, name: str) -> str:
        """What follows `amxgen retune` to ask for this again."""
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
        return shlex.join([*(str(_shown(path)) for path in project.files), *words])


def _shown(path: Path) -> Path:
    """A record says nothing of folders outside the current one, unless the user's own words do."""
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
        """Of the part that takes longest."""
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
        """What a gain is counted from. Winning back the cost of a rewriting is no gain."""
        return min(self.before, self.as_it_ran or self.before) if self.is_rewritten else self.before

    @property
    def instructions(self) -> int:
        return sum(part.instructions for part in self.parts)

    @property
    def split_forms(self) -> list[str]:
        return sorted({form for part in self.parts for form in part.split_forms})

    @property
    def proof(self) -> Finding:
        """The weakest."""
        return max((part.proof for part in self.parts), key=lambda finding: finding.status.severity)


def retune(request: Request, model: Model, out: Path, progress: Callable[[str], None] = lambda _: None) -> Retuned:
    at = Source(str(request.path), 1)
    name = _name(request, request.symbol if request.path.suffix.lower() == ".json" else None)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and the output needs a folder")
    progress("reading")
    original, routine = _read(request, at)
    stages = cut(original, at)
    if not any(line.instruction.opcode != Opcode.SET_CLR for part in stages.parts for line in part.written.lines):
        raise InputError(f"{request.path}: there is nothing to retune, since no AMX instruction does anything")
    for written, buffers in stages.parts:
        Reference(written, buffers).check_determined()
    if routine and (cause := undetermined(_subject(routine.call, request.written_for))):
        raise InputError(f"{request.path}: in {routine.call.function.name}, {cause}")

    parts = _retune_parts(request, name, routine, stages.parts, model, progress)
    texts = {file: text for part in parts for file, text in render(part.record).items()}
    wrapper = _wrapper(request, name, routine, stages, parts, texts) if routine else {}
    sources = routine.call.function.sources if routine else request.project.files
    read_from = {writable(str(_shown(Path(path)))): digest for path, digest in stored.file_digests(sources).items()}
    digests = {file: stored.text_digest(text) for file, text in wrapper.items()}
    for part in parts:
        texts[part.record.kernel + stored.SUFFIX] = stored.StoredOriginal.of(
            part.reference, name, read_from, digests
        ).text()
    files = {out / model.name / file: text for file, text in (texts | wrapper).items()}
    for source in sources:
        if any(path.exists() and path.samefile(source) for path in files):
            raise InputError(f"{source}: the result would replace this file; give another --name or --out")
    write_whole(files)
    notes = [*(routine.code.notes if routine else ()), *(note for part in parts for note in part.record.search.notes)]
    if routine and not wrapper:
        notes.append("there is no wrapper, since the kernel itself has the original's name")
    first = next((out / model.name / file for file in wrapper), None)
    result = Retuned(name, parts, routine, _as_it_ran(routine, request.written_for, model), list(files), first, notes)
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
        check_has_prototype(call, path)
        routine = read_routine(call, generation, path)
        return routine.original, routine
    check_has_result(described := described_in(arguments))
    if request.symbol or request.setup or not all(isinstance(one, Described) for one in arguments):
        raise InputError(f"{path}: this is read as a text trace, which has no --symbol and no integer arguments")
    if len(passed_on(described)) > MAX_ARGUMENTS:
        raise InputError(f"--arg: a kernel takes at most {MAX_ARGUMENTS} buffers besides its scratch")
    return from_text(path, generation, [*described, *constants]), None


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


def _subject(call: Call, generation: Generation) -> Subject:
    return Subject(call, generation, {one.name: one.buffer.role for one in described_in(call.arguments)})


def _wrapper(
    request: Request, name: str, routine: Routine, stages: Cut, parts: Sequence[RetunedPart], kernels: dict[str, str]
) -> dict[str, str]:
    """Its files. Raises CheckError unless, built for a Mac with the kernels, it does what the original does."""
    records, call = [part.record for part in parts], routine.call
    if call.function.symbol.removesuffix("_raw") in (f"amx_{one.kernel}_{one.soc}" for one in records):
        return {}
    wrapper, any_alignment = render_wrapper(name, routine, stages, records)
    with TemporaryDirectory(prefix="amxgen-") as folder:
        write_whole({Path(folder, file): text for file, text in (kernels | wrapper).items()})
        files = tuple(Path(folder, file) for file in (next(iter(wrapper)), *(f"{one.kernel}.S" for one in records)))
        try:
            function = build_function(Project(files), call.function.symbol)
        except BuildError as error:
            raise ToolError(f"the wrapper of {call.function.name} does not build: {error}") from None
        replacement = replace(call, function=function, setup=(), needs_amx_on=routine.on_at_entry)
        subjects = _subject(call, request.written_for), _subject(replacement, records[0].chip)
        if cause := first_mismatch(*subjects, any_alignment=any_alignment):
            raise CheckError(f"the wrapper differs from {call.function.name}, so nothing was written: {cause}")
    return wrapper


def _as_it_ran(routine: Routine | None, written_for: Generation, model: Model) -> float | None:
    if not routine or not all(model.generation in same_on(one, written_for) for one in routine.code.trace.distinct[0]):
        return None
    return simulate(routine.code.trace, model)
