"""Defines `Form`, which declares one layout of an instruction's operand, and encodes and matches operands by it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from amxgen.isa.instruction import Generation, Instruction, Opcode
from amxgen.isa.meaning import Meaning
from amxgen.isa.state import Z_ROWS


class Field(NamedTuple):
    low: int
    width: int = 1

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.low


class Values:
    """An instruction's fields as attributes. A name that its form does not declare is an error."""

    def __init__(self, fields: Mapping[str, int]) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> int:
        raise AttributeError(f"this form has no field {name!r}; it has {', '.join(vars(self))}")

    def __getitem__(self, name: str) -> int:
        return int(getattr(self, name))


def zeros(*names: Iterable[str]) -> dict[str, int]:
    return {name: 0 for some in names for name in some}


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """One shape of operand for one opcode. Forms are singletons: compare them with `is`."""

    name: str
    opcode: Opcode
    layout: Mapping[str, Field]
    fixed: Mapping[str, int]
    """The fields of the layout whose values select this form."""
    meaning: Callable[[Values], Meaning]
    text: Callable[[Values], str]
    implied: Mapping[str, int] = field(default_factory=dict)
    """Related forms share a meaning and a text. These are the values of their fields that this one has no bits for."""
    since: Generation = Generation.M1
    when: Callable[[Values], bool] | None = None
    """What else the fields must satisfy."""
    on_m4: Callable[[Values], Mapping[str, int]] = lambda _: {}
    """The fields that the M4 rounds before it uses them."""
    redefines: bool = False
    """Whether code for earlier chips may have this very operand on purpose, with its old meaning."""

    def __post_init__(self) -> None:
        if strays := self.fixed.keys() - self.layout.keys():
            raise ValueError(f"{self.name} fixes {min(strays)!r}, which is not in its layout")

    def __repr__(self) -> str:
        return f"<form {self.name}>"

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """The fields that `encode` takes."""
        return {name: field for name, field in self.layout.items() if name not in self.fixed}

    @cached_property
    def fixed_bits(self) -> int:
        return sum(value << self.layout[name].low for name, value in self.fixed.items())

    @cached_property
    def fixed_mask(self) -> int:
        return sum(self.layout[name].mask for name in self.fixed)

    @cached_property
    def _defaults(self) -> dict[str, int]:
        return {**self.implied, **zeros(self.layout), **self.fixed}

    def values(self, fields: Mapping[str, int]) -> Values:
        return Values({**self._defaults, **fields})

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.fields:
                raise ValueError(f"{self.name} has no field {name!r}; it has {', '.join(self.fields) or 'none'}")

    def encode(self, **fields: int) -> int:
        """The operand with these fields, and zero in the others. ValueError if the form cannot hold them."""
        self.check_names(fields)
        operand = self.fixed_bits
        for name, value in fields.items():
            low, width = self.fields[name]
            if not 0 <= value < 1 << width:
                raise ValueError(f"{self.name}: {name} = {value} is outside 0..{(1 << width) - 1}")
            operand |= int(value) << low
        if self.when and not self.when(self.values(fields)):
            raise ValueError(f"{self.name}: {fields} belongs to another form")
        return operand

    def __call__(self, **fields: int) -> Instruction:
        return Instruction(self.opcode, self.encode(**fields))

    def match(self, operand: int) -> dict[str, int] | None:
        """The fields that `encode` takes, if the operand has this form."""
        if operand & self.fixed_mask != self.fixed_bits:
            return None
        fields = {name: operand >> low & (1 << width) - 1 for name, (low, width) in self.fields.items()}
        return None if self.when and not self.when(self.values(fields)) else fields


REPETITION = {"repeat": Field(31), "four": Field(25)}


def repeated(
    form: Form, passes: int, on_m4: Callable[[Values], Mapping[str, int]] | None = None, **extra: Field
) -> Form:
    """The M2's ×2 or ×4 version of a form. It has no lane enable, and `z` names the first pass's row."""
    layout = {name: field for name, field in form.layout.items() if not name.startswith("enable")}
    layout |= {"z": Field(20, 5 if passes == 2 else 4), **REPETITION, **extra}
    fixed = {**form.fixed, "repeat": 1, "four": int(passes == 4)}
    name = f"{form.name}_x{passes}"
    return replace(form, name=name, layout=layout, fixed=fixed, since=Generation.M2, on_m4=on_m4 or form.on_m4)


def pass_rows(v: Values) -> range:
    """The value of `z` in each pass."""
    return range(v.z, Z_ROWS, Z_ROWS // (2 << v.four if v.repeat else 1))


def times(v: Values) -> str:
    return f".x{len(pass_rows(v))}" if v.repeat else ""
