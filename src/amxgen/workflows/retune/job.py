"""Hand-written code and a model in; its four files out, once they have been checked against the original."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from amxgen.codegen.conclude import Decision, conclude
from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.names import check_name
from amxgen.codegen.lift.lifter import lift
from amxgen.codegen.lift.loops import in_loops
from amxgen.codegen.lift.pinned import PinnedPlanner, rolled_program
from amxgen.codegen.lift.splitting import split_for, split_into_singles
from amxgen.codegen.lift.vectors import NotInIrError
from amxgen.codegen.lift.written import Written, without_switches
from amxgen.codegen.plans import CODE_LIMIT, Effort, Planner, Timed
from amxgen.codegen.program import SCRATCH
from amxgen.codegen.record import RETUNED, Record, Trial, digest
from amxgen.dsl.builder import IDENTIFIER
from amxgen.errors import CheckError, InputError, ToolError
from amxgen.files import writable, write_whole
from amxgen.ir.kernel import Kernel, Specification
from amxgen.ir.storage import SCRATCH_LIMIT, Buffer, ElementType, Source
from amxgen.isa import Generation, same_on
from amxgen.models import Model, simulate
from amxgen.selftest.audit import Finding, Status
from amxgen.workflows.catalogue import is_catalogued
from amxgen.workflows.generate import self_test
from amxgen.workflows.retune.description import parse_arguments, parse_constant
from amxgen.workflows.retune.original import Original, read_original
from amxgen.workflows.retune.reference import Reference

LIFTED, PINNED = "reassigned", "as written"
_WORTH_ITS_SIZE = 0.97  # past the code limit, a candidate must beat a smaller one by this much
_MOST_GROWTH = 4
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
    original = read_original(request.path, request.written_for, request.symbol, arguments)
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
    kernel = Kernel(name, doc, original.buffers, (), (), Specification(reference, at), {"registers": PINNED}, None, at)
    pinned = PinnedPlanner(kernel, model, rolled_program(runnable))
    candidates: dict[Planner, Timed] = {pinned: pinned.search(request.effort)}
    notes = []
    try:
        lifted = Planner(_lifted(kernel, written), model)
        look = lifted.first_look()
        hopeful = look.lower_bound <= candidates[pinned].cycles  # as `generate` prunes its variants
        candidates[lifted] = lifted.search(request.effort) if hopeful else look
    except (NotInIrError, InputError, ToolError) as error:
        advice = ", which the IR cannot say" if isinstance(error, NotInIrError) else ""
        notes.append(f"{error}{advice}; so the code keeps its registers, and is only reordered")
    before = simulate(Reference(runnable, original.buffers).trace, model)
    record = _record(request, candidates, reference, before, notes)

    progress("checking against the original")
    self_test(kernel, record)
    proof = reference.prove(record.program)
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


def _lifted(signature: Kernel, written: Written) -> Kernel:
    singles = split_into_singles(written)
    scratch = Buffer(SCRATCH, "scratch", ElementType.u16, (singles.scratch_bytes // 2,), 16, signature.at)
    body = in_loops(lift(singles, {buffer.name: buffer for buffer in (*signature.arguments, scratch)}))
    return replace(signature, scratch=(scratch,), body=body, choices={"registers": LIFTED})


def _cycles(timed: Timed) -> float:
    return max(timed.cycles, timed.lowered.core_cycles)


def _record(
    request: Request, candidates: dict[Planner, Timed], reference: Reference, before: float, notes: list[str]
) -> Record:
    """Of the fastest candidate, unless a far smaller one is nearly as fast."""
    smallest = min(timed.lowered.code_bytes for timed in candidates.values())

    def merit(planner: Planner) -> tuple[bool, float, int]:
        cycles, size = _cycles(candidates[planner]), candidates[planner].lowered.code_bytes
        bloated = size > max(CODE_LIMIT, _MOST_GROWTH * smallest)
        return cycles > before, cycles / (_WORTH_ITS_SIZE if bloated else 1), size

    winner = min(candidates, key=merit)
    trials = [
        Trial(
            choices=dict(planner.kernel.choices),
            cost=timed.trace.cost(planner.model.generation),
            cycles=round(_cycles(timed), 1),
            verdict="won" if planner is winner else "lost: no faster, for its size",
        )
        for planner, timed in candidates.items()
    ]
    source = digest(reference.trace.operands.tobytes().hex() + reference.trace.opcodes.tobytes().hex())
    asked = {RETUNED: writable(request.command(winner.kernel.name))}
    decision = Decision(candidates[winner].plan, trials, asked, request.effort, source, before)
    record, _ = conclude(winner.kernel, winner.model, decision, winner)
    search = record.search.model_copy(update={"notes": [*map(writable, notes), *record.search.notes]})
    return record.model_copy(update={"search": search}).sealed()


def _split_forms(original: Original, model: Model) -> list[str]:
    lines = {line.instruction: line for line in original.written.lines}.values()
    lacking = (line for line in lines if model.generation not in same_on(line.instruction, Generation.M3))
    return sorted({line.decoded.form.name for line in lacking})
