"""Finds the fields that name an instruction's registers, and re-encodes it to use other registers."""

from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.lift.written import registers_of
from amxgen.codegen.program import RING, XY, Y, Z, file_of, members
from amxgen.ir.storage import VECTOR_BYTES
from amxgen.isa import Decoded, Generation, Instruction, Kind, decode
from amxgen.isa.float_arithmetic import FloatAccumulation

_ROWS_OF_A_WIDE_LANE = 4


class CannotWeaveError(Exception):
    """The code cannot be put in another order, or its values do not fit the registers."""


class Operand(NamedTuple):
    field: str
    register: int
    unit: int = 1
    """How much the field grows from one register to the next."""


class Operands(NamedTuple):
    """The registers of X and Y that an instruction reads and writes."""

    inputs: tuple[Operand, ...]
    output: Operand | None = None
    is_rigid: bool = False
    """Whether it must keep its registers, as when it uses a table, two registers as one, or part of one."""


@lru_cache(maxsize=1 << 15)
def operands_of(instruction: Instruction) -> Operands:
    decoded, access = decode(instruction, Generation.M3), registers_of(instruction)
    reads, writes, effects = members(access.reads & XY), members(access.writes & XY), decoded.effects
    rigid = Operands(tuple(Operand("", one) for one in reads), is_rigid=True)
    if effects.kind is Kind.GENLUT or decoded.get("indexed") or effects.partial.x or effects.partial.y:
        return rigid
    if writes:
        field = {Kind.LOAD_XY: "register", Kind.MOVE: "target"}.get(effects.kind, "offset")
        output = Operand(field, writes[0], VECTOR_BYTES if field == "offset" else 1)
        return Operands(tuple(Operand("source", one) for one in reads), output)
    if effects.kind is Kind.STORE_XY:
        return Operands((Operand("register", reads[0]),))
    sides = {"xy"[one >= Y]: file_of(one) for one in reads}
    if not all(_needs_one_register(decoded, side) for side in sides):
        return rigid
    return Operands(
        tuple(Operand(side, file + decoded.fields[side] // VECTOR_BYTES, VECTOR_BYTES) for side, file in sides.items())
    )


def _needs_one_register(decoded: Decoded, side: str) -> bool:
    """A window that runs into the next register still needs only one, if its lanes there are masked off."""
    skipped, work = decoded.fields[side] % VECTOR_BYTES, decoded.meaning.passes[0].formula
    if not skipped or not isinstance(work, FloatAccumulation):
        return not skipped
    one = work.x if side == "x" else work.y
    last = max(one.enabled, default=0) if one.broadcast is None else one.broadcast
    return not one.shuffle and skipped + one.width * (last + 1) <= VECTOR_BYTES


def rows_of(instruction: Instruction) -> int:
    """The rows of Z that it touches, as a bit set."""
    access = registers_of(instruction)
    return (access.reads | access.writes) >> Z


def shifted(rows: int, distance: int) -> int:
    return rows << distance if distance >= 0 else rows >> -distance


@lru_cache(maxsize=1 << 15)
def in_other_rows(instruction: Instruction, distance: int) -> Instruction | None:
    """The same work, that many rows further on in Z. None if no instruction does that."""
    rows, decoded = rows_of(instruction), decode(instruction, Generation.M3)
    if not (rows and distance):
        return instruction
    widths, field = decoded.effects.widths, "register" if "register" in decoded.fields else "z"
    if field not in decoded.fields or (widths.x != widths.z and distance % _ROWS_OF_A_WIDE_LANE):
        return None
    first = decoded.fields[field] % widths.x if decoded.effects.kind is Kind.OUTER else decoded.fields[field]
    try:
        moved = _with(decoded, {field: first + distance})
    except ValueError:
        return None
    return moved if rows_of(moved) == shifted(rows, distance) else None


@lru_cache(maxsize=1 << 16)
def in_other_registers(instruction: Instruction, registers: tuple[int, ...]) -> Instruction:
    """Re-encodes it with these registers, counted from X0 or Y0: first its inputs, and then its output."""
    (inputs, output, _), decoded = operands_of(instruction), decode(instruction, Generation.M3)
    named = zip((*inputs, output) if output else inputs, registers, strict=True)
    return _with(
        decoded, {one.field: decoded.fields[one.field] + one.unit * (new - one.register % RING) for one, new in named}
    )


def _with(decoded: Decoded, fields: dict[str, int]) -> Instruction:
    return decoded.form(**{**decoded.fields, **fields})
