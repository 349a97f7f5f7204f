"""Records what `k.claim` states.

A claim's formula is called long after its line was traced, so the values of its variables are saved with it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any, TypeAlias

from amxgen.dsl.arrays import Array, Compound
from amxgen.dsl.indices import Index, affine
from amxgen.dsl.promises import Within, promise
from amxgen.dsl.recording import here, mistake, record
from amxgen.dsl.tiles import Tile
from amxgen.dsl.vectors import Vector, read
from amxgen.ir import affine as ir
from amxgen.ir import ops

Claimable: TypeAlias = Vector | Sequence[Vector] | Tile | Compound | ops.Snapshot


def snapshot(value: Claimable) -> ops.Snapshot:
    """The value as it is now, for a claim that may come later."""
    if isinstance(value, ops.Snapshot):
        return value
    contents = value._contents() if isinstance(value, Compound) else value
    if isinstance(contents, Array):
        return record(ops.Snapshot(here(), contents._view, contents.dtype, contents.shape))
    if isinstance(contents, Tile):
        return record(ops.Snapshot(here(), contents._tile, contents._tile.dtype, contents.shape))
    parts = contents if isinstance(contents, Sequence) else [contents]
    if not parts or not isinstance(first := parts[0], Vector):
        raise mistake(
            f"a claim is about vectors, a tile, an array or a value of the algebra, not {type(value).__name__}; "
            "its formula may simply mention numbers and loop indices"
        )
    vectors = tuple(read(part, first.dtype) for part in parts)
    shape = value.shape if isinstance(value, Compound) else (len(vectors) * first.dtype.lanes,)
    return record(ops.Snapshot(here(), vectors, first.dtype, shape))


def record_claim(
    value: Claimable,
    formula: Callable[..., Any],
    given: tuple[ops.Snapshot, ...] | None,
    *,
    title: str = "the claim",
    bits: int | None = None,
    modulo: int | None = None,
    within: Within = None,
) -> None:
    if not callable(formula):
        raise mistake("a claim's formula is a NumPy function, as in k.claim(total, lambda a, b: a + b)")
    subject = snapshot(value)
    promised = promise(modulo, within, subject.dtype)
    record(ops.Claim(here(), subject, given, _frozen(formula), bits or subject.dtype.bits, title, promised))


def _frozen(formula: Callable[..., Any]) -> Callable[[Mapping[ir.Index, int]], Callable[..., Any]]:
    """Saves the formula's variables. The result gives the formula for one iteration, with numbers for loop indices."""
    if not isinstance(formula, FunctionType):
        return lambda _: formula
    cells = dict(zip(formula.__code__.co_freevars, formula.__closure__ or (), strict=True))
    held: dict[str, object] = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # it has no value yet
            held[name] = _kept(repr(name), cell.cell_contents)
    defaults = [_kept("a default", value) for value in formula.__defaults__ or ()]

    def on_trip(trips: Mapping[ir.Index, int]) -> Callable[..., Any]:
        def now(value: object) -> object:
            return value.at(trips) if isinstance(value, ir.Affine) else value

        closure = tuple(CellType(now(held[name])) if name in held else cell for name, cell in cells.items())
        copy = FunctionType(formula.__code__, formula.__globals__, None, tuple(map(now, defaults)), closure)
        copy.__kwdefaults__ = formula.__kwdefaults__
        return copy

    return on_trip


def _kept(name: str, value: object) -> object:
    if isinstance(value, Vector | Tile | Compound):
        raise mistake(
            f"the formula mentions {name}, which NumPy cannot read; "
            "make it a parameter and give it after the formula, as in k.claim(total, lambda x, y: x + y, v, w)"
        )
    return affine(value) if isinstance(value, Index) else value
