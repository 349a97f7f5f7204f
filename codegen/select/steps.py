"""Defines steps, which are instructions that refer to values and tiles where machine code refers to registers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import Access, Z
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import Z_ROWS, Form, Instruction


@dataclass(frozen=True, eq=False)
class Value:
    """64 bytes in the X or the Y file, made by one step."""

    file: int


class Use(NamedTuple):
    """Values that must sit in consecutive registers, named by a field as a byte offset or a register number."""

    field: str
    values: tuple[Value, ...]
    offset: Affine | None = None  # from the first value's first byte; None where the field is a register number


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of Z that are placed together: a tile, an accumulator, or the temporary of one sum."""

    bases: range  # where row 0 may go
    at: Source
    temporary: bool = False


class ZUse(NamedTuple):
    owner: Rows
    field: str
    value: Affine  # of the field, with the owner at row 0
    rows: int  # a bit for each row touched, likewise
    read: bool
    written: bool
    span: Span  # the same rows, exact for each trip of a loop

    @staticmethod
    def whole(owner: Rows, value: Affine, rows: int, *, read: bool = False, written: bool = False) -> "ZUse":
        return ZUse(owner, "z", value, rows, read, written, Span(owner, Affine(), Z_ROWS))


class Home(NamedTuple):
    """Where one vector sits in Z: a row, or two for a sum of bytes, which the hardware widens."""

    owner: Rows
    row: Affine
    height: int = 1

    def use(self, field: str, *, read: bool = False, written: bool = False) -> ZUse:
        rows = sum((1 << self.height) - 1 << row for row in self.row.values())
        return ZUse(self.owner, field, self.row, rows, read, written, Span(self.owner, self.row, self.height))


def temporary(at: Source, height: int = 1) -> Home:
    return Home(Rows(range(0, Z_ROWS, height), at, temporary=True), Affine(), height)


@dataclass(frozen=True, eq=False)
class Step:
    form: Form
    at: Source
    fields: Mapping[str, Affine | int] = field(default_factory=dict)
    pointer: str | None = None
    uses: tuple[Use, ...] = ()
    result: Use | None = None
    z: ZUse | None = None
    size: int = VECTOR_BYTES  # of the memory that it touches, if any

    @property
    def uses_and_result(self) -> tuple[Use, ...]:
        return (*self.uses, self.result) if self.result else self.uses

    @cached_property
    def operand(self) -> Affine:
        """The encoded operand, with 0 for every register of X and Y."""
        fields = {**self.fields, **{use.field: use.offset or 0 for use in self.uses}}
        if self.z and self.z.field in self.form.fields:  # a form that always fills Z may have no field for it
            fields[self.z.field] = self.z.value
        constants = {name: value if isinstance(value, int) else value.constant for name, value in fields.items()}
        operand = Affine(self.form.encode(**constants))
        for name, value in fields.items():
            if isinstance(value, Affine) and value.terms:
                operand += Affine(0, value.terms) * (1 << self.form.fields[name].low)
        return operand

    @property
    def sample(self) -> Instruction:
        """An instruction with this step's timing."""
        address = self.fields.get("address", Affine())
        assert isinstance(address, Affine)
        return Instruction(self.form.opcode, self.operand.constant - address.constant)

    @cached_property
    def access(self) -> Access:
        """Covers only Z and memory, and is meaningful only once Z is allocated."""
        rows = self.z.rows << Z if self.z else 0
        reads, writes = (rows * self.z.read, rows * self.z.written) if self.z else (0, 0)
        address = self.fields.get("address")
        if not isinstance(address, Affine):
            return Access(reads, writes)
        return Access(reads, writes, Span(self.pointer, address, self.size), self.form.name.startswith("st"))
