"""Loads a user's own AMX code as the trace that it executes, with the source line of each instruction.

A project's files are built as for a Mac, and run in Unicorn. Any other file is a text trace.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import unicorn

from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT
from amxgen.isa import ADDRESS, REGISTER_BYTES, Generation, Opcode, Trace
from amxgen.isa.checked_code import check_runs_on
from amxgen.isa.trace_file import read_trace
from amxgen.machine import CodeFault, LimitExceeded, Run
from amxgen.machine.arguments import (
    REGISTER_ARGUMENTS,
    Integer,
    checked_arguments,
    declared_parameters,
    guesses,
    parse_arguments,
    without_floats,
)
from amxgen.machine.call import Call, MissingSymbol, Ready
from amxgen.machine.project import Project, build_function, is_machine_code

_STRAY_ARGUMENT, _STRAYS_ON_THE_STACK = Integer(0x12345), 8


@dataclass(frozen=True)
class AmxCode:
    trace: Trace
    place: Callable[[int], str]
    """`file:line`, or the like, of the instruction at an index."""
    call: Call | None
    """None for a text trace."""
    core_store_place: Callable[[int], str] | None = None
    """Where the core made the store that the load at an index waits for."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was built and run."""
    approximated_at: str | None = None
    """The first call into math.h, whose result may differ from a Mac's in its last bits."""


class RunError(InputError):
    """The function was built, and did not run to its end."""

    call: Call


def load_code(
    project: Project | Path,
    generation: Generation,
    symbol: str | None = None,
    arguments: Sequence[str] = (),
    setup: Sequence[str] = (),
) -> AmxCode:
    """The arguments are as `--arg` spells them. Refuses instructions that the generation lacks."""
    project = Project((project,)) if isinstance(project, Path) else project
    path = project.files[0]
    if not is_text_trace(project):
        parsed = parse_arguments(arguments)
        return run_call(Call(build_function(project, symbol), parsed, tuple(setup)), generation, path)
    if symbol or arguments or setup:
        raise InputError(f"{path}: --symbol, --arg and --setup are for a function, and this is read as a text trace")
    trace, numbers = read_trace(path)
    code = AmxCode(trace, lambda index: f"{path}:{numbers[index]}", None)
    check_runs_on(trace, generation, path, code.place)
    return code


def is_text_trace(project: Project) -> bool:
    traces = [path for path in project.files if not is_machine_code(path)]
    if traces and project != Project((traces[0],)):
        raise InputError(f"{traces[0]}: this is read as a text trace, which takes no other file, -I, -D or --target")
    return bool(traces)


def run_call(call: Call, generation: Generation, path: Path) -> AmxCode:
    """Runs the call and records its trace.

    The result's own `call` has any further targets that had to be linked, and says whether AMX had to be on.
    """
    call = replace(call, arguments=checked_arguments(call.function, call.arguments, path))
    if unknown := [name for name in call.setup if name not in call.function.image.symbols]:
        raise InputError(f"--setup {unknown[0]}: none of the files defines a function of this name")
    while True:
        try:
            code = _run(call, generation, path)
        except MissingSymbol as fault:
            if not (function := call.function.supplying(fault.symbol)):
                raise InputError(str(fault)) from None
            call = replace(call, function=function)
        else:
            check_runs_on(code.trace, generation, path, code.place)
            return replace(code, notes=(*code.notes, *_loose_loads(code, generation)))


def _loose_loads(code: AmxCode, generation: Generation) -> list[str]:
    loose = (code.trace.memory_bytes(generation) > REGISTER_BYTES) & (code.trace.addresses % BUFFER_ALIGNMENT > 0)
    return [
        f"{code.place(int(loose.argmax()))}: four registers are loaded from an address that is no multiple of 128. "
        "That is taken to work on an M3, since published code does it there, but nothing documents it"
    ] * bool(loose.any())


def _run(call: Call, generation: Generation, path: Path) -> AmxCode:
    faults: list[tuple[CodeFault, Call]] = []
    # Whether the function turns AMX on itself shows only by running it.
    for attempt in call, replace(call, needs_amx_on=True):
        ready = None
        try:
            ready = attempt.prepare(generation)
            ready.cpu.watch_core_stores()
            run, notes = _run_unless_spoilt(ready)
        except MissingSymbol:
            raise
        except CodeFault as fault:
            if ready and (tag := _new_tag(fault, ready)):
                return _run(replace(call, tags=(*call.tags, tag)), generation, path)
            if not (faults and ready and ready.cpu.word_at(fault.pc) == Opcode.SET_CLR.word(0)):
                faults.append((fault, attempt))
            if (ready and ready.cpu.amx.on) or isinstance(fault, LimitExceeded):
                break
        else:
            if _needs_more_arguments(attempt, run, generation):
                raise InputError(
                    f"{path}: what {call.function.name} does depends on more arguments than the "
                    f"{len(call.arguments)} given; give each with --arg{_listed(call)}"
                )
            return replace(_code_of(run, attempt, notes), approximated_at=ready.approximated_at)
    last, attempt = faults[-1]
    declared, given = declared_parameters(call.function), len(without_floats(call.arguments))
    too_few = given < (1 if declared is None else len(declared)) and not isinstance(last, LimitExceeded)
    error = RunError(f"{last}" + f"; give the function's arguments with --arg{_listed(call)}" * too_few)
    error.call = attempt
    raise error


def _new_tag(fault: CodeFault, ready: Ready) -> int:
    """The top byte of the faulting address, if the address is valid without it and the tag is new. Otherwise 0."""
    tag, address = divmod(fault.address or 0, 1 << ADDRESS.width)
    is_good = any(0 <= address - one.address < len(one.data) for one in ready.cpu.regions)
    return tag if is_good and tag not in ready.call.tags else 0


def _run_unless_spoilt(ready: Ready) -> tuple[Run, list[str]]:
    """Runs the function. An unfinished constructor is an error only if the function uses a writable global."""
    if not ready.unfinished:
        return ready.run(record=True), []
    touches: list[object] = []
    for region in ready.globals:
        last, kinds = region.address + len(region.data), unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        ready.cpu.engine.hook_add(kinds, lambda *_: touches.append(None), begin=region.address, end=last)
    try:
        run = ready.run(record=True)
    except CodeFault:
        if not touches:
            raise
        raise ready.unfinished[0] from None
    if touches or any((run.trace.addresses - one.address < len(one.data)).any() for one in ready.globals):
        raise ready.unfinished[0]
    name = ready.call.function.name
    return run, [
        f"{str(fault).partition(', which')[0]}, so that constructor was left unfinished; {name} uses no writable global"
        for fault in ready.unfinished
    ]


def _listed(call: Call) -> str:
    signature = call.function.signature
    if not (signature and declared_parameters(call.function)):
        return ""
    return f" ({', '.join(name or 'unnamed' for name, _ in signature.parameters)})"


def _needs_more_arguments(call: Call, run: Run, generation: Generation) -> bool:
    """Whether the trace changes when extra arguments are given, which shows that the user left some out.

    A missing count would otherwise read as 0, and the run would pass for that of the real call.
    """
    declared, given = declared_parameters(call.function), len(without_floats(call.arguments))
    if declared is not None and given >= len(declared):
        return False
    strays = [_STRAY_ARGUMENT] * (max(0, REGISTER_ARGUMENTS - given) + _STRAYS_ON_THE_STACK)
    try:
        again = call.prepare(generation).run(record=True, limit=2 * run.instructions, more=strays)
    except CodeFault:
        return True
    return again.trace != run.trace


def _code_of(run: Run, call: Call, notes: Sequence[str]) -> AmxCode:
    place = cache(call.function.image.place)
    notes = (*call.function.notes, *guesses(call.function, call.arguments), *notes)
    return AmxCode(
        run.trace, lambda i: place(int(run.pcs[i])), call, lambda i: place(int(run.core_store_pcs[i])), notes
    )
