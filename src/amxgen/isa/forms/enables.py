"""Defines the fields that several instructions share: lane enables, and requantisation (shift, round, saturate)."""

from enum import IntEnum

from amxgen.isa.domain import Bytes, Domain, requantised
from amxgen.isa.elements import integer_type
from amxgen.isa.form import Field, Values

LONG_ENABLE = {"enable": Field(32, 6), "enable_mode": Field(38, 3)}


class EnableMode(IntEnum):
    """How an enable's value N picks lanes. The basic extracts and mac16 have the first four."""

    PATTERN = 0
    ONE = 1
    """Lane N. In vecint: every lane, with lane N of Y broadcast."""
    FIRST = 2
    """The first N lanes, or all if N is 0."""
    LAST = 3
    FIRST_OR_NONE = 4
    LAST_OR_NONE = 5


class Pattern(IntEnum):
    """The values of `EnableMode.PATTERN`. In mac16 and the basic extracts, those after EVEN enable nothing."""

    ALL = 0
    ODD = 1
    EVEN = 2
    ZERO_RESULT = 3
    ZERO_X = 4
    ZERO_Y = 5


def enabled_lanes(mode: int, value: int, lanes: int, *, long: bool) -> range:
    n = value % lanes
    match mode:
        case EnableMode.PATTERN if value in (Pattern.ODD, Pattern.EVEN):
            return range(value % 2, lanes, 2)
        case EnableMode.PATTERN:
            return range(lanes if value <= (Pattern.ZERO_Y if long else Pattern.ALL) else 0)
        case EnableMode.ONE:
            return range(n, n + 1)
        case EnableMode.FIRST:
            return range(n or lanes)
        case EnableMode.LAST:
            return range(lanes - (n or lanes), lanes)
        case EnableMode.FIRST_OR_NONE:
            return range(n)
        case EnableMode.LAST_OR_NONE:
            return range(lanes - n, lanes)
    return range(0)


def has_pattern(v: Values, *patterns: Pattern) -> bool:
    return v.enable_mode == EnableMode.PATTERN and v.enable in patterns


def lanes_text(chosen: range, lanes: int) -> str:
    """A Python slice in braces, or nothing when every lane is enabled."""
    if len(chosen) == lanes:
        return ""
    if len(chosen) <= 1:
        return f"{{{chosen.start}}}" if chosen else "{}"
    if chosen.step > 1:
        return f"{{{chosen.start}::{chosen.step}}}"
    return f"{{{chosen.start}:}}" if chosen.start else f"{{:{chosen.stop}}}"


def requantise(v: Values, saturated_width: int, width: int, domain: Domain, content: Bytes) -> Bytes:
    """The formula that takes each lane, whose bytes lie along the last axis, to one of `width` bytes."""
    lanes = domain.read(content, integer_type(content.shape[-1], v.signed_in))
    limits = integer_type(saturated_width, v.signed_out) if v.saturate else None
    return domain.write(requantised(domain, lanes, v.shift, v.round, limits), width)


def requantise_text(v: Values, from_width: int, to_width: int, *, narrows: bool = False) -> str:
    shift = f" >> {v.shift}{' round' if v.round else ''}" if v.shift else ""
    result = f"sat {integer_type(to_width, v.signed_out)}" if v.saturate else f"{8 * to_width}b"
    return f".{integer_type(from_width, v.signed_in)}{shift}" + (f" {result}" if v.saturate or narrows else "")
