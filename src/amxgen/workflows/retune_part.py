"""Reschedules one part that is all AMX code as a kernel, and checks the result against the original."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from amxgen.audit import Extent, Finding, Status, traces_equivalent
from amxgen.codegen.lift.candidates import reschedule
from amxgen.codegen.lift.parts import Part
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.lift.splitting import split_for
from amxgen.codegen.lift.written import without_switches
from amxgen.codegen.plans import Effort
from amxgen.codegen.program import CONSTANTS, SCRATCH, Program, execute
from amxgen.codegen.record import Record
from amxgen.errors import CheckError, InputError
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT, SLACK_BYTES, VECTOR_BYTES
from amxgen.isa import FORMS, Generation, Trace, same_on
from amxgen.models import Model
from amxgen.workflows.generate import self_test


@dataclass(frozen=True)
class RetunedPart:
    record: Record
    reference: Reference
    instructions: int
    """How many the original executes, not counting set and clr."""
    before: float
    """The modelled cycles of the original order, with what the SoC lacks split up."""
    split_forms: list[str]
    proof: Finding


def retune_part(
    part: Part, kernel: Kernel, model: Model, effort: Effort, command: str, progress: Callable[[str], None]
) -> RetunedPart:
    """The kernel has no body, and the part's reference as its specification."""
    reference, written = kernel.specification.function, without_switches(part.written, zeroing=False)
    assert isinstance(reference, Reference)
    if not reference.agrees_with(Reference(written, part.buffers)):
        written = without_switches(part.written, zeroing=True)
    runnable = split_for(written, model.generation)
    if runnable.scratch_bytes > SCRATCH_LIMIT:
        raise InputError(f"{kernel.at.path}: splitting its instructions takes scratch past {SCRATCH_LIMIT:,} bytes")

    progress(f"scheduling {kernel.name}")
    record, before = reschedule(kernel, written, runnable, model, effort, command=command, source=reference.digest)

    progress("checking against the original")
    self_test(kernel, record)
    proof = _prove(reference, record.program)
    if proof.status is Status.FAILED:
        raise CheckError(f"{kernel.name} for {model.name} differs from the original, so nothing was written: {proof}")
    return RetunedPart(record, reference, len(written.lines), before, _split_forms(part, model), proof)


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


def _split_forms(part: Part, model: Model) -> list[str]:
    lines = {line.instruction: line for line in part.written.lines}.values()
    lacking = (line for line in lines if model.generation not in same_on(line.instruction, Generation.M3))
    return sorted({line.decoded.form.name for line in lacking})
