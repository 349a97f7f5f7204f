"""Defines how an instruction's meaning is written down.

An instruction makes one or more passes. Each pass names the bytes that it replaces, the bytes that it reads, and a
formula from one to the other. The formula is given no other bytes, so the reads and writes that the scheduler sees
cannot differ from what the instruction does.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from amxgen.isa.domain import Bytes, Domain
from amxgen.isa.state import Places, Widths


class Kind(Enum):
    """The classes of instruction that are counted and timed apart."""

    OUTER = "outer"
    VECTOR = "vector"
    EXTRH = "extrh"
    EXTRV = "extrv"
    MOVE = "move"
    GENLUT = "genlut"
    LOAD_XY = "ldxy"
    LOAD_Z = "ldz"
    STORE_XY = "stxy"
    STORE_Z = "stz"
    SET = "set"
    CLR = "clr"
    NOTHING = "nothing"


LOADS, STORES = (Kind.LOAD_XY, Kind.LOAD_Z), (Kind.STORE_XY, Kind.STORE_Z)


def zero(domain: Domain) -> Bytes:
    return np.zeros((), domain.entry_type)


def copy(domain: Domain, content: Bytes) -> Bytes:
    return content


class Pass(NamedTuple):
    """`target` becomes `formula(domain, *bytes at each source)`.

    A pass of a load or a store is the next 64 bytes of memory, which are its source or its target.
    """

    target: Places
    sources: tuple[Places, ...] = ()
    formula: Callable[..., Bytes] = zero


class Meaning(NamedTuple):
    kind: Kind
    passes: Sequence[Pass]
    widths: Widths = Widths(1, 1, 1)
    floating: bool = False
    """Whether it goes through the floating-point arithmetic, even if only to move bits."""
