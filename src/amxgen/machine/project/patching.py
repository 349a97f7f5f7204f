"""Writes an address into the instruction or the data that a relocation names."""

from amxgen.machine.project.object_file import Field, Form

_NOP, _ADRP, _MOVE_ZERO = 0xD503201F, 0x90000000, 1 << 30
# The lowest bit and the width of each offset that counts instructions.
_WORD_OFFSETS = {Field.BRANCH: (0, 26), Field.CONDITIONAL: (5, 19), Field.LITERAL: (5, 19), Field.TEST: (5, 14)}


class UnreachableError(Exception):
    """The address does not fit the field, for the reason in the message."""


def patched(old: int, form: Form, address: int, here: int, table: int) -> int:
    """What replaces `old`, which lies at `here`. The global offset table starts at `table`."""
    value = address - here * form.relative
    match form.field:
        case Field.DATA:
            if form.size < 8 and not -(1 << 8 * form.size - 1) <= value < 1 << 8 * form.size:
                raise UnreachableError("is out of reach")
            return value % (1 << 8 * form.size)
        case Field.ADR:
            return _with_split_offset(old, value)
        case Field.PAGE | Field.NEW_PAGE:
            word = old if form.field is Field.PAGE else _ADRP | old & 0x1F
            return _with_split_offset(word, (value >> 12) - (here >> 12))
        case Field.PAGE_OFFSET:
            return _with(old, 10, 12, _scaled(value & 0xFFF, _access_bytes(old)))
        case Field.TABLE_OFFSET:
            return _with(old, 10, 12, _within(value - (table & ~0xFFF) >> 3, 13))
        case Field.MOVE | Field.SIGNED_MOVE:
            if form.field is Field.SIGNED_MOVE and not old >> 29 & 1:  # movz or movn, by the sign
                old, value = (old & ~_MOVE_ZERO, ~value) if value < 0 else (old | _MOVE_ZERO, value)
            return _with(old, 5, 16, value >> 16 * (old >> 21 & 3))
        case Field.NOP:
            return _NOP
    low, width = _WORD_OFFSETS[form.field]
    return _with(old, low, width, _within(_scaled(value, 4), width))


def _with(word: int, low: int, width: int, value: int) -> int:
    mask = (1 << width) - 1
    return word & ~(mask << low) | (value & mask) << low


def _with_split_offset(word: int, offset: int) -> int:
    return _with(_with(word, 29, 2, offset), 5, 19, _within(offset, 21) >> 2)


def _within(value: int, width: int) -> int:
    if not -(1 << width - 1) <= value < 1 << width - 1:
        raise UnreachableError("is out of reach")
    return value


def _scaled(value: int, unit: int) -> int:
    if value % unit:
        raise UnreachableError(f"is not aligned to {unit} bytes, as the instruction needs")
    return value // unit


def _access_bytes(word: int) -> int:
    """The unit of the instruction's offset: 1 for an add."""
    if word & 0x3B000000 != 0x39000000:
        return 1
    return 16 if word & 0x04800000 == 0x04800000 else 1 << (word >> 30)
