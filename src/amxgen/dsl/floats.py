"""Defines the operations that only floating point has: fused multiply-add, maximum, minimum, ReLU and narrowing."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast, overload

from amxgen.dsl.arrays import Compound
from amxgen.dsl.recording import here, mistake
from amxgen.dsl.tiles import new_tile
from amxgen.dsl.vectors import Operand, Vector, element_type, emit
from amxgen.ir import ops
from amxgen.isa import ElementType

_Compound = TypeVar("_Compound", bound=Compound)


def fma(left: Operand, right: Operand, plus: Operand) -> Vector:
    """Computes left · right + plus in each lane, rounded once. The same written with * and + is rounded twice."""
    x, y, start = _operands("fma", left, right, plus)
    return emit(ops.Fused(here(), x.dtype, start, False, x, y))


def maximum(one: Operand, other: Operand) -> Vector:
    """The greater of two floats in each lane. If either is a NaN, so is the result. +0 counts as greater than −0."""
    left, right = _operands("maximum", one, other)
    return emit(ops.Extreme(here(), left.dtype, left, right, True))


def minimum(one: Operand, other: Operand) -> Vector:
    """The lesser of two floats in each lane. If either is a NaN, so is the result. −0 counts as less than +0."""
    left, right = _operands("minimum", one, other)
    return emit(ops.Extreme(here(), left.dtype, left, right, False))


@overload
def relu(value: Vector) -> Vector: ...
@overload
def relu(value: _Compound) -> _Compound: ...
def relu(value: Any) -> Any:
    """Replaces each element of a floating-point vector or matrix by the greater of itself and 0."""
    if not isinstance(value, Compound):
        return maximum(value, 0)
    if not value._is_float:
        raise mistake("relu takes a floating-point vector or matrix; give the arrays a dtype=, such as f32")
    return cast(Any, value).maximum(0)


def narrowed(vectors: Sequence[Vector], dtype: ElementType) -> Vector:
    """Rounds two vectors of f32, laid end to end, to one vector of f16 or bf16. It needs an M2 or later."""
    if not isinstance(vectors, Sequence) or len(vectors) != 2 or not element_type(dtype).is_float or dtype.width != 2:
        raise mistake("narrowed takes a list of two vectors of f32, and f16 or bf16; AMX narrows no other floats")
    tile = new_tile(ElementType.f32, dtype, cleared=False, one_row=True)
    tile[0] = vectors
    return tile.narrow(0, dtype)


def _operands(word: str, *operands: Operand) -> list[ops.Vector]:
    if any(isinstance(one, Compound) for one in operands):
        raise mistake(f"{word} takes vectors; a matrix has relu(), .maximum() and .minimum()")
    first = next((one for one in operands if isinstance(one, Vector)), None)
    if first is None or not first.dtype.is_float:
        given = f"{first.dtype}; for integers, write it with select" if first is not None else "numbers alone"
        raise mistake(f"{word} takes floating-point vectors, not {given}")
    return [first._peer(one) for one in operands]
