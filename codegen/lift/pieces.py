"""Provides the building blocks with which the instructions of a later chip are replaced on an earlier one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from amxgen.codegen.program import SCRATCH
from amxgen.ir.storage import VECTOR_BYTES
from amxgen.isa import FORMS, Decoded, EnableMode, Instruction, Pattern
from amxgen.isa.forms.enables import enabled_lanes
from amxgen.isa.state import Z


class Piece(NamedTuple):
    """One instruction of a replacement. Its offset counts from the original's address, or from the spare scratch."""

    instruction: Instruction
    pointer: str | None = None
    offset: int = 0
    content: bytes = bytes(VECTOR_BYTES)
    """What it loads, if that is a constant."""


def exchange(numbers: Sequence[int]) -> Iterator[Piece]:
    """Swaps these registers of X with the same registers of Y."""
    for number in numbers:
        yield Piece(FORMS["stx"](register=number), SCRATCH, VECTOR_BYTES * (1 + number))
        yield Piece(FORMS["extrx"](target=number, source=number))
        yield Piece(FORMS["ldy"](register=number), SCRATCH, VECTOR_BYTES * (1 + number))


def has_enable(fields: Mapping[str, int], *patterns: Pattern) -> bool:
    return fields["enable_mode"] == EnableMode.PATTERN and fields["enable"] in patterns


def enable_for(lanes: Sequence[int], count: int) -> dict[str, int]:
    """The enable fields that select these lanes, which must be all, the odd, the even, the first or the last ones."""
    options = [(EnableMode.PATTERN, pattern) for pattern in (Pattern.ALL, Pattern.ODD, Pattern.EVEN)]
    mode, value = next(
        (mode, value)
        for mode, value in (*options, (EnableMode.FIRST, len(lanes)), (EnableMode.LAST, len(lanes)))
        if list(enabled_lanes(mode, value, count, long=True)) == list(lanes)
    )
    return {"enable_mode": mode, "enable": value}


def written_lanes(decoded: Decoded, row: int) -> list[int]:
    width, written = decoded.effects.widths.z, decoded.effects.written_bytes >> Z + VECTOR_BYTES * row
    return [lane for lane in range(VECTOR_BYTES // width) if written >> lane * width & 1]
