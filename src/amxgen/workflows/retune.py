"""`retune`: reschedules hand-written code, and writes its four files once they are checked against it."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from amxgen.audit import Extent, Finding, Status, traces_equivalent
from amxgen.audit.watching import load_function, watch
from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.names import check_name
from amxgen.codegen.lift.candidates import reschedule
from amxgen.codegen.lift.description import Described, parse_arguments, parse_constant
from amxgen.codegen.lift.original import Original, call_arguments, from_function, from_text, within_limit
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.lift.splitting import split_for
from amxgen.codegen.lift.written import without_switches
from amxgen.codegen.plans import Effort
from amxgen.codegen.program import CONSTANTS, SCRATCH, Program, execute
from amxgen.codegen.record import Record
from amxgen.dsl.builder import IDENTIFIER
from amxgen.errors import CheckError, InputError
from amxgen.files import digest, writable, write_whole
from amxgen.ir.kernel import Kernel, Specification
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT, SLACK_BYTES, VECTOR_BYTES, Source
from amxgen.isa import FORMS, Generation, Trace, same_on
from amxgen.machine.amx_code import is_machine_code
from amxgen.models import Model
from amxgen.workflows.catalogue import is_catalogued
from amxgen.workflows.generate import self_test

_LONGEST_STEM = 48


@dataclass(frozen=True)
class Request:
    path: Path
    arguments: Sequence[str]
    constants: Sequence[str] = ()
    symbol: str | None = None
    name: str | None = None
    written_for: Generation = Generation.M3
    effort: Effort = Effort.NORMAL

    def command(self, name: str) -> str:
        """What follows `amxgen retune` to ask for this again, with each file by its name alone."""
        words = [self.path.name, "--name", name, *(("--symbol", self.symbol) if self.symbol else ())]
        words += ("--from", self.written_for.label) * (self.written_for != Request.written_for)
        words += (word for argument in self.arguments for word in ("--arg", argument))
        return shlex.join([*words, *(word for one in self.constants for word in ("--constant", Path(one).name))])


@dataclass(frozen=True)
class Retuned:
    record: Record
    files: list[Path]
    instructions: int
    """That the original executes, without set and clr."""
    before: float
    """The modelled cycles of the original order, with what the SoC lacks split up."""
    split_forms: list[str]
    proof: Finding


def retune(request: Request, model: Model, out: Path, progress: Callable[[str], None] = lambda _: None) -> Retuned:
    at = Source(str(request.path), 1)
    name = _name(request)
    arguments = [*parse_arguments(request.arguments, at), *(parse_constant(one, at) for one in request.constants)]
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and the output needs a folder")
    progress("reading")
    original = _read(request, arguments)
    written = without_switches(original.written, zeroing=False)
    if not written.lines:
        raise InputError(f"{request.path}: there is nothing to retune, since no AMX instruction does anything")
    reference = Reference(original.written, original.buffers)
    reference.check_determined()
    if not reference.agrees_with(Reference(written, original.buffers)):
        written = without_switches(original.written, zeroing=True)
    runnable = split_for(written, model.generation)
    if runnable.scratch_bytes > SCRATCH_LIMIT:
        raise InputError(f"{request.path}: splitting its instructions takes scratch past {SCRATCH_LIMIT:,} bytes")

    progress("scheduling")
    doc = f"Retuned from {original.symbol + ' in ' if original.symbol else ''}{writable(request.path.name)}."
    kernel = Kernel(name, doc, original.buffers, (), (), Specification(reference, at), {}, None, at)
    source = digest(reference.trace.operands.tobytes().hex() + reference.trace.opcodes.tobytes().hex())
    command = request.command(name)
    record, before = reschedule(kernel, written, runnable, model, request.effort, command=command, source=source)

    progress("checking against the original")
    self_test(kernel, record)
    proof = _prove(reference, record.program)
    if proof.status is Status.FAILED:
        raise CheckError(f"{name} for {model.name} differs from the original, so nothing was written: {proof}")
    files = {out / record.soc / file: text for file, text in render(record).items()}
    if any(path.exists() and path.samefile(request.path) for path in files):
        raise InputError(f"{request.path}: the result would replace this file; give another --name or --out")
    write_whole(files)
    return Retuned(record, list(files), len(written.lines), before, _split_forms(original, model), proof)


def _name(request: Request) -> str:
    if request.name is None:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", request.path.stem).strip("_")[:_LONGEST_STEM]
        return f"{stem if IDENTIFIER.fullmatch(stem) else f'kernel_{stem}'.rstrip('_')}_retuned"
    if not IDENTIFIER.fullmatch(request.name):
        raise InputError(f"--name {request.name!r}: use up to 64 letters, digits and _, a letter first")
    if is_catalogued(request.name):
        raise InputError(f"--name {request.name}: a kernel of the catalogue has this name")
    check_name(request.name, "--name")
    return request.name


def _read(request: Request, arguments: Sequence[Described | int]) -> Original:
    path, generation = request.path, request.written_for
    described = [one for one in arguments if isinstance(one, Described)]
    if is_machine_code(path):
        call = within_limit(path, load_function(path, generation, request.symbol, call_arguments(path, arguments))).call
        assert call
        return from_function(call, watch(call, generation), generation, described)
    if request.symbol or len(described) < len(arguments):
        raise InputError(f"{path}: this is read as a text trace, which has no --symbol and no integer arguments")
    return from_text(path, generation, described)


def _prove(reference: Reference, program: Program) -> Finding:
    """Whether the program leaves the original's outputs for every input."""
    zeros = reference.end + -reference.end % BUFFER_ALIGNMENT
    scratch = zeros + BUFFER_ALIGNMENT
    own: Mapping[str, int] = {SCRATCH: scratch, CONSTANTS: scratch + program.scratch_bytes}
    extents = [
        *(
            Extent(one.name, reference.bases[one.name], one.size + SLACK_BYTES, one in reference.outputs)
            for one in reference.buffers
        ),
        Extent("the original's scratch", reference.bases[SCRATCH], reference.written.scratch_bytes, False),
        _constants(reference.bases[CONSTANTS], reference.written.constants),
        _constants(zeros, bytes(VECTOR_BYTES)),
        Extent("the scratch", scratch, program.scratch_bytes, False),
        _constants(own[CONSTANTS], program.constants),
    ]
    # Either may leave anything in an output's slack, so both then clear it.
    wipes = (FORMS["stx"](address=reference.place(buffer).stop) for buffer in reference.outputs)
    ending = Trace.of([FORMS["ldx"](address=zeros), *wipes])
    original = reference.trace.select(slice(-1)) if reference.trace[-1] == FORMS["clr"]() else reference.trace
    candidate = execute(program.code, {**reference.bases, **own})[0]
    return traces_equivalent(original + ending, candidate + ending, extents, Generation.M3)


def _constants(address: int, content: bytes) -> Extent:
    return Extent("the constants", address, len(content), False, content)


def _split_forms(original: Original, model: Model) -> list[str]:
    lines = {line.instruction: line for line in original.written.lines}.values()
    lacking = (line for line in lines if model.generation not in same_on(line.instruction, Generation.M3))
    return sorted({line.decoded.form.name for line in lacking})
