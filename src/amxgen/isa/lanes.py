"""Lane enables and requantisation, which several instructions share: fields in, lanes and text out."""

from enum import IntEnum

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


def type_text(signed: int, width: int) -> str:
    return f"{'i' if signed else 'u'}{8 * width}"


def requantise_text(v: Values, from_width: int, to_width: int) -> str:
    shift = f" >> {v.shift}{' round' if v.round else ''}" if v.shift else ""
    result = f"sat {type_text(v.signed_out, to_width)}" if v.saturate else f"{8 * to_width}b"
    return f".{type_text(v.signed_in, from_width)}{shift}" + (f" {result}" if v.saturate or v.lane_type else "")
