"""Checks a retuned function as a whole: that it can be replaced, and that its wrapper behaves as it does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen.codegen.emit.files import render
from amxgen.codegen.emit.wrapper import render_wrapper
from amxgen.codegen.lift.description import described_in
from amxgen.codegen.lift.function import Routine
from amxgen.codegen.lift.parts import Cut
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.record import Record
from amxgen.errors import CheckError, InputError, ToolError
from amxgen.files import write_whole
from amxgen.isa import Generation
from amxgen.machine.project import Project, build_function
from amxgen.native import BuildError
from amxgen.selftest.drop_in import Subject, first_mismatch, undetermined


def check_determined(stages: Cut, routine: Routine | None, written_for: Generation, path: Path) -> None:
    """Raises InputError if a result depends on anything but the inputs."""
    leftover = routine.leftover if routine else None
    if leftover and stages.state_bytes:  # across a cut, nothing shows that those bytes reach no result
        raise InputError(leftover)
    for written, buffers in stages.parts:
        Reference(written, buffers).check_determined(leftover)
    if routine and (cause := undetermined(_subject(routine, written_for))):
        raise InputError(f"{path}: in {routine.call.function.name}, {cause}")


def _subject(routine: Routine, generation: Generation) -> Subject:
    roles = {one.name: one.buffer.role for one in described_in(routine.call.arguments)}
    floats = {one.name: one.dtype for one in routine.original.buffers if one.dtype.is_float}
    return Subject(routine.call, generation, roles, floats, routine.starts_zeroed)


def why_no_wrapper(routine: Routine, records: Sequence[Record]) -> str | None:
    function = routine.call.function
    if function.symbol.removesuffix("_raw") in (f"amx_{one.kernel}_{one.soc}" for one in records):
        return "the kernel itself has the original's name"
    return f"{function.name} is variadic" if function.signature and function.signature.variadic else None


def checked_wrapper(
    name: str, routine: Routine, written_for: Generation, stages: Cut, records: Sequence[Record]
) -> dict[str, str]:
    """Returns the wrapper's files. Raises CheckError unless their build for a Mac behaves like the original."""
    call, (wrapper, any_alignment) = routine.call, render_wrapper(name, routine, stages, records)
    kernels = {file: text for record in records for file, text in render(record).items()}
    with TemporaryDirectory(prefix="amxgen-") as folder:
        write_whole({Path(folder, file): text for file, text in (kernels | wrapper).items()})
        files = tuple(Path(folder, file) for file in (next(iter(wrapper)), *(f"{one.kernel}.S" for one in records)))
        try:
            function = build_function(Project(files), call.function.symbol)
        except BuildError as error:
            raise ToolError(f"the wrapper of {call.function.name} does not build: {error}") from None
        replacement = replace(call, function=function, setup=(), needs_amx_on=routine.on_at_entry)
        original = _subject(routine, written_for)
        subjects = original, original._replace(call=replacement, generation=records[0].chip, starts_zeroed=False)
        if cause := first_mismatch(*subjects, any_alignment=any_alignment):
            raise CheckError(f"the wrapper differs from {call.function.name}, so nothing was written: {cause}")
    return wrapper
