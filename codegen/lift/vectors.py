"""Tracks the contents of X and Y as IR vectors while code is lifted, and builds shuffles and masks of them."""

from collections.abc import Container, Iterator
from typing import TypeVar

import numpy as np

from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import RING_BYTES, ElementType
from amxgen.isa.elements import integer_type

_Op = TypeVar("_Op", bound=ops.Op)
_WIDEST_SHUFFLE = 3
U8, U16 = ElementType.u8, ElementType.u16


class NotInIrError(Exception):
    """The IR has no operation for what an instruction does."""


def element(width: int, signed: int = 0) -> ElementType:
    if width > 4:
        raise NotInIrError("has 64-bit lanes")
    return integer_type(width, signed)


class Vectors:
    """Collects a straight block. `at` is the line being lifted."""

    def __init__(self, at: Source) -> None:
        self.at = at
        self.block: list[ops.Op] = []
        self._constants: dict[tuple[bytes, ElementType], ops.Vector] = {}
        # Each byte of a ring is a byte of one of `_held`, counted end to end. What was never written reads as zeros.
        self._held = [self.zeros]
        self._rings = {file: list(range(VECTOR_BYTES)) * (RING_BYTES // VECTOR_BYTES) for file in "xy"}

    def add(self, op: _Op) -> _Op:
        self.block.append(op)
        return op

    def constant(self, data: bytes, dtype: ElementType = U16) -> ops.Vector:
        if (data, dtype) not in self._constants:
            self._constants[data, dtype] = self.add(ops.Constant(self.at, dtype, data))
        return self._constants[data, dtype]

    def filled(self, value: int, dtype: ElementType = U16) -> ops.Vector:
        return self.constant(np.full(dtype.lanes, value, dtype.numpy).tobytes(), dtype)

    @property
    def zeros(self) -> ops.Vector:
        return self.constant(bytes(VECTOR_BYTES))

    def typed(self, value: ops.Vector, dtype: ElementType) -> ops.Vector:
        return value if value.dtype is dtype else self.add(ops.Reinterpret(self.at, dtype, value))

    def total(self, *terms: ops.Term, dtype: ElementType = U16) -> ops.Vector:
        return self.add(ops.Sum(self.at, dtype, terms))

    def masked(self, value: ops.Vector, lanes: Container[int]) -> ops.Vector:
        """Keeps these lanes, and has zeros in the others."""
        dtype = value.dtype
        if lanes == range(dtype.lanes):
            return value
        kept = lanes if isinstance(lanes, range) else [lane for lane in range(dtype.lanes) if lane in lanes]
        if not kept:
            return self.filled(0, dtype)
        if kept[-1] - kept[0] + 1 != len(kept):
            flags = np.isin(np.arange(dtype.lanes), kept).astype(dtype.numpy)
            return self.total(ops.Term(False, value, self.constant(flags.tobytes(), dtype)), dtype=dtype)
        if kept[0]:
            value = self.add(ops.Mask(self.at, dtype, value, "last", Affine(dtype.lanes - kept[0])))
        if kept[-1] + 1 < dtype.lanes:
            value = self.add(ops.Mask(self.at, dtype, value, "first", Affine(kept[-1] + 1)))
        return value

    def shuffled(self, value: ops.Vector, shuffle: int) -> ops.Vector:
        """A shuffle rotates the bits of each lane's number, so a negative one undoes it."""
        shuffle %= value.dtype.lanes.bit_length() - 1
        while shuffle:
            step = min(shuffle, _WIDEST_SHUFFLE)
            value, shuffle = self.add(ops.Interleave(self.at, value.dtype, value, 1 << step)), shuffle - step
        return value

    def write(self, file: str, offset: int, value: ops.Vector, chosen: Container[int] | None = None) -> None:
        """Writes the chosen bytes of the value, by default all, to X or Y at a byte offset."""
        ring, first = self._rings[file], VECTOR_BYTES * len(self._held)
        self._held.append(value)
        if chosen is None and offset + VECTOR_BYTES <= RING_BYTES:
            ring[offset : offset + VECTOR_BYTES] = range(first, first + VECTOR_BYTES)
            return
        for byte in range(VECTOR_BYTES):
            if chosen is None or byte in chosen:
                ring[(offset + byte) % RING_BYTES] = first + byte

    def read(self, file: str, offset: int) -> ops.Vector:
        ring = self._rings[file]
        window = ring[offset : offset + VECTOR_BYTES] + ring[: max(0, offset + VECTOR_BYTES - RING_BYTES)]
        first, skipped = divmod(window[0], VECTOR_BYTES)
        second = window[-1] // VECTOR_BYTES
        head = range(window[0], VECTOR_BYTES * (first + 1))
        if window == [*head, *range(VECTOR_BYTES * second, VECTOR_BYTES * second + skipped)]:
            return self._window(self._held[first], self._held[second], skipped)
        return self._patchwork(window)

    def _window(self, first: ops.Vector, second: ops.Vector, skipped: int) -> ops.Vector:
        if not skipped:
            return first
        dtype = U8 if skipped % 2 else U16
        return self.add(ops.Window(self.at, dtype, (first, second), Affine(skipped // dtype.width)))

    def _patchwork(self, window: list[int]) -> ops.Vector:
        """What masked or overlapping writes leave: a sum of pieces, each rotated into place and masked."""
        pieces: dict[tuple[int, int], set[int]] = {}
        for byte, source in enumerate(window):
            if source >= VECTOR_BYTES:
                pieces.setdefault((source // VECTOR_BYTES, (source - byte) % VECTOR_BYTES), set()).add(byte)
        whole_lanes = all(byte ^ 1 in chosen for chosen in pieces.values() for byte in chosen)
        dtype = U16 if whole_lanes else U8

        def terms() -> Iterator[ops.Term]:
            for (number, skipped), chosen in pieces.items():
                rotated = self.typed(self._window(self._held[number], self._held[number], skipped), dtype)
                yield ops.Term(False, self.masked(rotated, {byte // dtype.width for byte in chosen}))

        return self.total(*terms(), dtype=dtype) if pieces else self.zeros
