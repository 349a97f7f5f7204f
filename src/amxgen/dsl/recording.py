"""Collects the operations of the kernel being traced, and blames mistakes on the author's line."""

import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from amxgen.dsl.naming import type_name
from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.storage import Buffer, Source, Tile

MAX_OPERATIONS = 1_000_000
MAX_EXECUTED = 20_000_000
MAX_DEPTH = 5

_DSL_FOLDER = str(Path(__file__).parent)
ALGEBRA_FOLDER = str(Path(__file__).parents[1] / "algebra")
_Op = TypeVar("_Op", bound=ops.Op)


def here() -> Source:
    """The innermost running line in the kernel's file, with the innermost of all that is not the DSL's own."""
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_DSL_FOLDER) and frame.f_back:
        frame = frame.f_back
    innermost, active = Source(frame.f_code.co_filename, frame.f_lineno), _active.get(None)
    if active and innermost.path != active.path:
        while frame.f_back:
            frame = frame.f_back
            if frame.f_code.co_filename == active.path:
                return Source(active.path, frame.f_lineno, innermost)
    return innermost


def mistake(cause: str) -> InputError:
    return InputError(f"{here()}: {cause}")


def warn(cause: str) -> None:
    """Records at most one warning for each line. Lines in the algebra get none, since it wraps constants on purpose."""
    if not (at := here()).lines[-1].path.startswith(ALGEBRA_FOLDER):
        current().warnings.setdefault(at, cause)


def integer(value: Any, what: str, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise mistake(f"{what} must be an integer, not {type_name(value)}") from None
    if not low <= number <= high:
        raise mistake(f"{what} must be from {low} to {high}, not {number}")
    return number


class Scope:
    """The body of the kernel or of one loop, with what was made in it."""

    def __init__(self, at: Source, index: Index | None) -> None:
        self.at = at
        self.index = index
        self.body: list[ops.Op] = []
        self.made: set[ops.Vector | Tile] = set()


class Recording:
    def __init__(self, at: Source) -> None:
        self.path = at.path
        self.scopes = [Scope(at, None)]
        self.loops = 0
        self.operations = 0
        self.executed = 0
        self.repeats = 1
        self.tables: dict[object, Buffer] = {}
        self.warnings: dict[Source, str] = {}

    def add(self, op: _Op) -> _Op:
        scope = self.scopes[-1]
        if isinstance(op, ops.Vector):
            scope.made.add(op)
        elif isinstance(op, ops.NewTile):
            scope.made.add(op.tile)
        tiles = [op.tile] if isinstance(op, ops.TileRead | ops.TileWrite) else []
        if isinstance(op, ops.Snapshot) and isinstance(op.subject, Tile):
            tiles = [op.subject]
        needs: list[ops.Vector | Tile] = [*op.operands, *tiles]
        for used in needs:
            if not any(used in outer.made for outer in self.scopes):
                raise _used_after_its_loop(used.at)
        self.operations += 1
        self.executed += self.repeats
        if self.operations > MAX_OPERATIONS:
            raise mistake(f"the kernel has more than {MAX_OPERATIONS:,} operations; use k.loop instead of range")
        if self.executed > MAX_EXECUTED:
            raise mistake(f"the kernel would execute more than {MAX_EXECUTED:,} operations")
        scope.body.append(op)
        return op

    def open_loop(self, trips: int) -> Index:
        if len(self.scopes) > MAX_DEPTH:
            raise mistake(f"loops nest at most {MAX_DEPTH} deep")
        index = Index(self.loops, trips)
        self.loops += 1
        self.repeats *= trips
        self.scopes.append(Scope(here(), index))
        return index

    def close_loop(self, index: Index) -> None:
        self.expect_innermost(index)
        scope = self.scopes.pop()
        self.repeats //= index.trips
        self.scopes[-1].body.append(ops.Loop(scope.at, index, tuple(scope.body)))

    def expect_innermost(self, index: Index | None) -> None:
        if self.scopes[-1].index != index:
            raise InputError(f"{self.scopes[-1].at}: this loop is left early (break, return or zip); it must run whole")


def _used_after_its_loop(made_at: Source) -> InputError:
    return mistake(
        f"this uses a value made inside a loop (at {made_at.short}) after that loop; "
        "carry it in a tile, an accumulator or a scratch array made before the loop"
    )


class Birthplace:
    """Remembers the loop in which a value of the algebra was made, to refuse its use after that loop.

    Vectors get this check when they are recorded, but such a value records nothing until it is used.
    """

    def __init__(self) -> None:
        self._at, self._scope = here(), current().scopes[-1]

    def check(self) -> None:
        if self._scope not in current().scopes:
            raise _used_after_its_loop(self._at)


_active: ContextVar[Recording] = ContextVar("recording")


@contextmanager
def recording(at: Source) -> Iterator[Recording]:
    token = _active.set(Recording(at))
    try:
        yield _active.get()
    finally:
        _active.reset(token)


def current() -> Recording:
    try:
        return _active.get()
    except LookupError:
        raise mistake("this works only inside a @kernel function, while amxgen traces it") from None


def record(op: _Op) -> _Op:
    return current().add(op)
