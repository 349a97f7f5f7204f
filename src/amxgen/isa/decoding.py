"""Finds the form and the fields that an instruction has on one generation, and with them its meaning and text."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from pkgutil import iter_modules

from amxgen.errors import InputError
from amxgen.isa import forms
from amxgen.isa.effects import Effects
from amxgen.isa.form import Form, Values, zeros
from amxgen.isa.forms import extracts, genlut
from amxgen.isa.instruction import Generation, Instruction, Opcode
from amxgen.isa.meaning import Meaning

FORMS: Mapping[str, Form] = {
    form.name: form
    for module in iter_modules(forms.__path__, f"{forms.__name__}.")
    for name, form in vars(import_module(module.name)).items()
    if isinstance(form, Form) and not name.startswith("_")
}
"""Every form, by name."""
_ANY_FIELD = Values(zeros(*(form.layout for form in FORMS.values())))

# Later chips gave meanings to bits that earlier ones ignore, so the form that fixes the most bits is tried first.
_CANDIDATES = {
    opcode.value: sorted(
        (form for form in FORMS.values() if form.opcode == opcode),
        key=lambda form: (form.fixed_mask.bit_count(), form.since),
        reverse=True,
    )
    for opcode in Opcode
}


class UnsupportedInstruction(InputError):
    """Floating point, or an encoding whose behaviour is not established."""


@dataclass(frozen=True)
class Decoded:
    """What an instruction means on one generation. `str` gives its one-line text."""

    instruction: Instruction
    form: Form
    fields: Mapping[str, int]
    """As the chip uses them: the M4's rounding of offsets is applied."""

    @property
    def values(self) -> Values:
        return self.form.values(self.fields)

    def get(self, name: str) -> int:
        """A field, or 0 if only other forms have it."""
        return getattr(self.values, name, _ANY_FIELD[name])

    @property
    def meaning(self) -> Meaning:
        return self.form.meaning(self.values)

    @cached_property
    def effects(self) -> Effects:
        return Effects.of(self.meaning)

    @cached_property
    def ignored(self) -> int:
        """The operand bits that are set although they lie in none of the form's fields, or are rounded away."""
        return self.instruction.operand ^ self.form.encode(**self.fields)

    def __str__(self) -> str:
        return self.form.text(self.values)


@lru_cache(maxsize=1 << 15)
def decode(instruction: Instruction, generation: Generation) -> Decoded:
    """Raises UnsupportedInstruction, with the instruction's name, for all but the integer forms."""
    opcode, operand = map(int, instruction)
    if name := _floating_point_name(opcode, operand, generation):
        raise _floating_point(name)
    for form in _CANDIDATES.get(opcode, ()):
        if form.since <= generation and (fields := form.match(operand)) is not None:
            if generation is Generation.M4:
                fields.update(form.on_m4(form.values(fields)))
            return Decoded(Instruction(form.opcode, operand), form, fields)
    if opcode in _CANDIDATES and Opcode(opcode).name.startswith(("FM", "VECFP", "MATFP")):
        raise _floating_point(Opcode(opcode).name.lower())
    raise UnsupportedInstruction(f"opcode {opcode} with operand {operand:#x} is not a known AMX instruction")


def same_on(instruction: Instruction, generation: Generation) -> frozenset[Generation]:
    """The generations on which the instruction means what it means on this one."""
    meant = decode(instruction, generation)

    def agrees(other: Generation) -> bool:
        try:
            there = decode(instruction, other)
        except UnsupportedInstruction:
            return False
        return there.form is meant.form and there.fields == meant.fields

    return frozenset(filter(agrees, Generation))


def _floating_point(name: str) -> UnsupportedInstruction:
    return UnsupportedInstruction(f"{name} is a floating-point instruction; only the integer ones are supported")


def _floating_point_name(opcode: int, operand: int, generation: Generation) -> str | None:
    """For the opcodes that also have integer forms."""
    if opcode in (Opcode.EXTRH, Opcode.EXTRV) and generation >= Generation.M2:
        copy = extracts.EXTRH_COPY.match(operand)
        if copy is not None and copy["wide"] and copy["lane_type"] in (9, 10):
            return f"{Opcode(opcode).name.lower()} narrowing f32"
    if opcode == Opcode.GENLUT:
        mode = genlut.GENLUT_SEARCH.fields["mode"]
        if lane_type := {0: "f32", 1: "f16", 2: "f64"}.get((operand & mode.mask) >> mode.low):
            return f"genlut searching {lane_type}"
    return None
