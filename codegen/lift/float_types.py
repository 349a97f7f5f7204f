"""Detects floating-point code, and infers the element type of each of its buffers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.lift.written import Line, registers_of
from amxgen.codegen.program import REGISTER_COUNT, Z, members
from amxgen.ir.storage import Buffer
from amxgen.isa import ElementType, Generation, Instruction, Kind, decode
from amxgen.isa.float_arithmetic import FloatAccumulation
from amxgen.isa.forms.genlut import SEARCHES
from amxgen.isa.instruction import STORE_OPCODES

_MOVES = (Kind.EXTRH, Kind.EXTRV, Kind.MOVE)


class _Types(NamedTuple):
    """The types in which an instruction reads X and Y, reads Z, and writes its result."""

    factors: ElementType | None = None
    sums: ElementType | None = None
    result: ElementType | None = None


@lru_cache(maxsize=1 << 15)
def _types(instruction: Instruction) -> _Types | None:
    decoded = decode(instruction, Generation.M3)
    if decoded.effects.floating:
        work = decoded.meaning.passes[0].formula
        return _Types(work.x.dtype, work.sums, work.sums) if isinstance(work, FloatAccumulation) else _Types()
    if "_round" in decoded.form.name:
        return _Types(None, ElementType.f32, ElementType.bf16 if decoded.values.bf16 else ElementType.f16)
    if decoded.effects.kind is Kind.GENLUT and (dtype := SEARCHES.get(decoded.values.mode)) and dtype.is_float:
        return _Types(ElementType.bf16 if decoded.values.bf16 else dtype)
    return None


def is_floating(instruction: Instruction) -> bool:
    """Whether it computes on floats, narrows them or compares them."""
    return _types(instruction) is not None


def has_floats(lines: Sequence[Line]) -> bool:
    return any(map(is_floating, {line.instruction for line in lines}))


def float_types_in(lines: Sequence[Line]) -> dict[str, ElementType] | None:
    """For each pointer, the type in which AMX most often computes on its data. Returns None for integer code."""
    if not has_floats(lines):
        return None
    votes: dict[str, Counter[ElementType]] = defaultdict(Counter)
    for pointer, dtype in _uses(lines):
        votes[pointer][dtype] += 1
    return {pointer: counts.most_common(1)[0][0] for pointer, counts in votes.items()}


def as_floats(buffer: Buffer, dtype: ElementType | None) -> Buffer:
    if not dtype or buffer.size % dtype.width:
        return buffer
    return replace(buffer, dtype=dtype, shape=(buffer.size // dtype.width,), bits=dtype.bits)


def _uses(lines: Sequence[Line]) -> Iterator[tuple[str, ElementType]]:
    """Follows each vector through moves and memory, from the buffer that it came from or the type that made it."""
    held: list[str | ElementType | None] = [None] * REGISTER_COUNT
    stored: dict[tuple[str, int], str | ElementType | None] = {}
    for line in lines:
        reads, writes, _, _ = registers_of(line.instruction)
        sources = members(reads & ~writes or reads)
        content: str | ElementType | None = None
        if types := _types(line.instruction):
            for register in members(reads):
                if isinstance(source := held[register], str) and (
                    dtype := types.sums if register >= Z else types.factors
                ):
                    yield source, dtype
            content = types.result
        elif line.pointer and line.instruction.opcode in STORE_OPCODES:
            stored[line.pointer, line.offset] = source = held[sources[0]]
            if isinstance(source, ElementType):
                yield line.pointer, source
        elif line.pointer:
            content = stored.get((line.pointer, line.offset), line.pointer)
        elif sources and line.decoded.effects.kind in _MOVES:
            content = held[sources[0]]
        for register in members(writes):
            held[register] = content
