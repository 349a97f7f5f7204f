"""Runs a kernel in any domain, and hands over each claim that it reaches, with the values that the claim is about."""

from collections import Counter
from collections.abc import Callable, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.ir.meaning import Evaluation
from amxgen.ir.storage import Source, Tile, View, element_name
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes, Domain, Lanes


class FalseClaim(NamedTuple):
    at: Source
    detail: str

    def __str__(self) -> str:
        return f"{self.at}: {self.detail}"


class Occasion(NamedTuple):
    """One time that a claim is reached."""

    claim: ops.Claim
    number: int  # how often its line was reached before
    value: Lanes
    formula: Callable[..., Any]
    given: list[Lanes]

    def paired(self, result: Lanes) -> tuple[Lanes, Lanes]:
        """Gives the value and the formula's result one shape. A smaller result claims only the first elements."""
        value, claim = self.value, self.claim
        if not result.ndim:
            return value, np.broadcast_to(result, value.shape)
        corner = value[tuple(map(slice, result.shape))] if result.ndim == value.ndim else None
        if corner is None or corner.shape != result.shape or not result.size:
            raise InputError(f"{claim.at}: {claim.title} gives shape {result.shape}, for a value of {value.shape}")
        return corner, result

    def falsity(self, shape: tuple[int, ...], position: int, got: Any, wanted: Any) -> str:
        claim, element = self.claim, element_name("element ", shape, position)
        when = f" on pass {self.number + 1} through this line" if self.number else ""
        bits = f" in its low {claim.bits} bits" if claim.bits < claim.value.dtype.bits else ""
        complaint = claim.promise.complaint(got, wanted, "the formula")
        return f"{claim.title} is false{when}: {element} is {got}{bits}, {complaint}"


class Claiming(Evaluation):
    """Runs a kernel and calls `check`, which a subclass defines, at each claim."""

    def __init__(self, domain: Domain, kernel: Kernel, inputs: Mapping[str, Bytes]) -> None:
        super().__init__(domain, kernel, inputs)
        self._inputs = inputs
        self._snapshots: dict[ops.Snapshot, Bytes] = {}
        self._reached: Counter[Source] = Counter()

    def check(self, occasion: Occasion) -> None:
        raise NotImplementedError

    def numbers(self, content: Bytes, dtype: ElementType, bits: int = 64) -> Lanes:
        """Elements as a formula sees them."""
        return self.domain.read(content, dtype, bits)

    def perform(self, op: ops.Op) -> None:
        if isinstance(op, ops.Snapshot):
            self._snapshots[op] = self._content(op.subject)
        elif isinstance(op, ops.Claim):
            value = self._elements(op.value, op.bits)
            self.check(Occasion(op, self._reached[op.at], value, op.formula(self.trips), self._given(op)))
            self._reached[op.at] += 1
        else:
            super().perform(op)

    def _content(self, subject: tuple[ops.Vector, ...] | Tile | View) -> Bytes:
        if isinstance(subject, Tile):
            return self.tile(subject).flatten()
        if not isinstance(subject, View):
            return np.concatenate([self.values[vector] for vector in subject])
        steps = (np.arange(size) * stride for size, stride in zip(subject.shape, subject.strides, strict=True))
        elements = self.memory[subject.buffer].reshape(-1, subject.buffer.dtype.width)
        return elements[sum(np.ix_(*steps), subject.origin.at(self.trips))].ravel()

    def _elements(self, snapshot: ops.Snapshot, bits: int = 64) -> Lanes:
        content = self._snapshots[snapshot][: prod(snapshot.shape) * snapshot.dtype.width]
        return self.numbers(content, snapshot.dtype, bits).reshape(snapshot.shape)

    def _given(self, claim: ops.Claim) -> list[Lanes]:
        if claim.given is not None:
            return [self._elements(snapshot) for snapshot in claim.given]
        return [self.numbers(self._inputs[one.name], one.dtype).reshape(one.shape) for one in self.kernel.inputs]
