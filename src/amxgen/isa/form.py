"""How an instruction form is declared: named operand fields in, an encoder and a matcher out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from amxgen.isa.effects import Z_ROWS, Effects, union
from amxgen.isa.instruction import Generation, Instruction, Opcode


class Field(NamedTuple):
    low: int
    width: int = 1

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.low


class Values(dict[str, int]):
    """Field values as attributes. Related forms share their descriptions, so a field that one lacks reads as 0."""

    def __getattr__(self, name: str) -> int:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """One shape of operand for one opcode. Forms are singletons: compare them with `is`."""

    name: str
    opcode: Opcode
    layout: Mapping[str, Field]
    fixed: Mapping[str, int]
    """The fields of the layout whose values select this form."""
    effects: Callable[[Values], Effects]
    text: Callable[[Values], str]
    since: Generation = Generation.M1
    when: Callable[[Values], bool] = lambda _: True
    """What else the fields must satisfy."""
    on_m4: Callable[[Values], Mapping[str, int]] = lambda _: {}
    """The fields that the M4 rounds before it uses them."""

    def __repr__(self) -> str:
        return f"<form {self.name}>"

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """The fields that `encode` takes."""
        return {name: field for name, field in self.layout.items() if name not in self.fixed}

    @cached_property
    def fixed_bits(self) -> int:
        return union(value << self.layout[name].low for name, value in self.fixed.items())

    @cached_property
    def fixed_mask(self) -> int:
        return union(self.layout[name].mask for name in self.fixed)

    def encode(self, **fields: int) -> int:
        """The operand with these fields, and zero in the others. ValueError if the form cannot hold them."""
        operand = self.fixed_bits
        for name, value in fields.items():
            if name not in self.fields:
                raise ValueError(f"{self.name} has no field {name!r}; it has {', '.join(self.fields) or 'none'}")
            low, width = self.fields[name]
            if not 0 <= value < 1 << width:
                raise ValueError(f"{self.name}: {name} = {value} is outside 0..{(1 << width) - 1}")
            operand |= int(value) << low
        if not self.when(Values(self.fixed, **fields)):
            raise ValueError(f"{self.name}: {fields} belongs to another form")
        return operand

    def __call__(self, **fields: int) -> Instruction:
        return Instruction(self.opcode, self.encode(**fields))

    def match(self, operand: int) -> Values | None:
        """Every field of the layout, if the operand has this form."""
        if operand & self.fixed_mask != self.fixed_bits:
            return None
        values = Values({name: operand >> low & (1 << width) - 1 for name, (low, width) in self.layout.items()})
        return values if self.when(values) else None


def repeated(
    form: Form, passes: int, on_m4: Callable[[Values], Mapping[str, int]] | None = None, **extra: Field
) -> Form:
    """The M2's ×2 or ×4 version of a form. It has no lane enable, and `z` names the first pass's row."""
    layout = {name: field for name, field in form.layout.items() if not name.startswith("enable")}
    layout |= {"z": Field(20, 5 if passes == 2 else 4), "repeat": Field(31), "four": Field(25), **extra}
    fixed = {**form.fixed, "repeat": 1, "four": int(passes == 4)}
    name = f"{form.name}_x{passes}"
    return replace(form, name=name, layout=layout, fixed=fixed, since=Generation.M2, on_m4=on_m4 or form.on_m4)


def pass_rows(v: Values) -> range:
    """The value of `z` in each pass."""
    return range(v.z, Z_ROWS, Z_ROWS // (2 << v.four if v.repeat else 1))


def times(v: Values) -> str:
    return f".x{len(pass_rows(v))}" if v.repeat else ""


def align(value: int, multiple: int) -> int:
    return value - value % multiple
