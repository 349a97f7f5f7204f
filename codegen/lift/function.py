"""Runs a user's function, and collects its AMX code and everything else that a replacement must reproduce."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.lift.areas import Area, area_of
from amxgen.codegen.lift.core.follower import DependsOnDataError
from amxgen.codegen.lift.core.rewriter import Rewriter
from amxgen.codegen.lift.core.scene import Holds, Scene
from amxgen.codegen.lift.core.steps import MIRROR, POOL, SPARE
from amxgen.codegen.lift.core.survey import Survey, settled
from amxgen.codegen.lift.deferring import with_core_deferred
from amxgen.codegen.lift.description import Described, check_has_result, described_in, passed_on
from amxgen.codegen.lift.float_types import has_floats
from amxgen.codegen.lift.original import Original, relocated, within_limit, without_dead
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.errors import AmxgenError, InputError
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import ElementType, Generation
from amxgen.machine.amx_code import AmxCode, RunError, run_call
from amxgen.machine.arguments import declared_parameters, without_floats
from amxgen.machine.call import Call, Ready
from amxgen.machine.float_argument import float_pointed_at
from amxgen.machine.register_use import register_name

_FIRST_STEPS = 100_000


class Returned(NamedTuple):
    """A constant, or an offset into the buffer of that name."""

    value: int
    buffer: str | None = None


@dataclass(frozen=True)
class Routine:
    """A user's function, as `retune` has understood it."""

    call: Call
    code: AmxCode
    """The AMX instructions as they ran, before any rewriting."""
    original: Original
    on_at_entry: bool
    on_at_return: bool
    returned: Returned | None
    """None if it returns nothing, or something that the core computes from data."""
    returns_data: bool
    copies: Sequence[Source]
    """The lines whose stores by the core have become AMX's work, or constants."""
    computations: Sequence[Source]
    """The first line of each stretch in which the core computes on data."""
    globals_read: Sequence[str]
    globals_written: Sequence[str]
    extents: Mapping[tuple[str, bool], int]
    leftover: str | None
    sets_timing_mode: bool
    starts_zeroed: bool
    """Whether the user says that it is always called with zeros in X, Y and Z."""


def read_routine(call: Call, generation: Generation, path: Path, *, zeroed: bool = False) -> Routine:
    described, signature = described_in(call.arguments), call.function.signature
    if any(one.address is not None for one in described):
        raise InputError(f"{path}: @ADDRESS and --constant are for a text trace; a function is given its buffers")
    if not (signature and signature.result.kind in ("integer", "float")):
        check_has_result(described)
    code = within_limit(path, _run(call, generation, path))
    assert code.call
    if code.approximated_at:
        raise InputError(
            f"{code.approximated_at}: this calls a function of math.h, such as expf, whose last bits only a Mac's own "
            "library can give. Retune the code on either side of it, or add a file that defines it"
        )
    found = _survey(code.call, generation, path)
    if not found.returns_data:
        check_has_result(described)
    scene, rewriter = found.scene, Rewriter(found, zeroed=zeroed)
    original = relocated(rewriter.finder.all_steps(), generation, list(_areas(rewriter)), passed_on(described))
    if rewriter.copies or found.computing:
        original = replace(original, steps=without_dead(original))
    if has_floats(original.lines):
        original = with_core_deferred(original)
    return Routine(
        code.call,
        code,
        original.with_float_types(described, _declared_floats(code.call)),
        scene.cpu.amx.on,
        scene.journal.after.cpu.amx.on,
        None if found.returns_data else _returned(scene, path),
        found.returns_data,
        sorted(rewriter.copies),
        list(dict.fromkeys(found.computing.values())),
        found.globals_touched(store=False),
        found.globals_touched(store=True),
        found.extents,
        found.leftover,
        found.sets_timing_mode,
        zeroed,
    )


def _declared_floats(call: Call) -> dict[str, ElementType]:
    """The buffers that the prototype has as floats."""
    pairs = zip(declared_parameters(call.function) or (), without_floats(call.arguments), strict=False)
    types = ((one.name, float_pointed_at(kind)) for (_, kind), one in pairs if isinstance(one, Described))
    return {name: dtype for name, dtype in types if dtype}


def _run(call: Call, generation: Generation, path: Path) -> AmxCode:
    """Code that branches on its data may crash on the zeros that it is given. Then the branch is reported instead."""
    try:
        return run_call(call, generation, path)
    except RunError as error:
        try:
            Survey(Scene(partial(error.call.prepare, generation), _FIRST_STEPS), {})
        except DependsOnDataError:
            raise
        except AmxgenError:
            pass
        raise


def _survey(call: Call, generation: Generation, path: Path) -> Survey:
    """Surveys the first call, or the second if the first one initialises globals."""

    def after_one_call() -> Ready:
        ready = call.prepare(generation)
        was_on = ready.cpu.amx.on
        ready.run()
        if ready.cpu.amx.on != was_on:
            raise InputError(f"{path}: {call.function.name} changes a global and switches AMX, so its calls differ")
        return ready

    found = Survey(Scene(partial(call.prepare, generation)), {})
    if found.changes_constants:
        found = Survey(Scene(after_one_call), found.data_left())
    if found.scene.journal.fault:
        raise InputError(f"{found.scene.journal.fault}, when it is called a second time")
    return settled(found)


def _areas(rewriter: Rewriter) -> Iterator[Area]:
    """A global is read from its mirror while it holds what it held on entry, and is scratch otherwise."""
    pool = bytes(rewriter.finder.pool)
    yield Area("the scratch", SPARE, rewriter.finder.spare_bytes + VECTOR_BYTES, SCRATCH)
    yield Area("the constants", POOL, len(pool), CONSTANTS, content=pool)
    for region, holds, described in rewriter.scene.zones:
        if described and holds is not Holds.CONSTANTS:
            yield area_of(described, region.address)
        else:
            yield Area(region.name, region.address, len(region.data), SCRATCH)
            content, writable = region.data.data, False
            yield Area(region.name, MIRROR + region.address, len(region.data), CONSTANTS, 0, writable, content)


def _returned(scene: Scene, path: Path) -> Returned | None:
    if not scene.function.signature or (result := scene.function.signature.result).kind == "void":
        return None
    value = scene.journal.after.cpu[register_name(scene.result_register)] % (1 << 8 * result.size)
    if result.kind != "pointer" or not value:
        return Returned(value)
    zone = scene.zone_at(value)
    if not zone.described or value not in zone.addresses:
        raise InputError(f"{path}: {scene.function.name} returns a pointer to memory of its own, which is not kept")
    return Returned(value - zone.region.address, zone.described.name)
