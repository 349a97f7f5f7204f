"""An instruction and a generation in; its form, fields, effects and text out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from amxgen.errors import InputError
from amxgen.isa import extracts, genlut, integer, mac16, transfers
from amxgen.isa.effects import Effects
from amxgen.isa.form import Form, Values
from amxgen.isa.instruction import Generation, Instruction, Opcode

FORMS: Mapping[str, Form] = {
    form.name: form
    for module in (transfers, extracts, mac16, integer, genlut)
    for name, form in vars(module).items()
    if isinstance(form, Form) and not name.startswith("_")
}
"""Every form, by name."""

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

    @cached_property
    def effects(self) -> Effects:
        return self.form.effects(Values(self.form.fixed, **self.fields))

    @cached_property
    def ignored(self) -> int:
        """The operand bits that are set although they lie in none of the form's fields, or are rounded away."""
        return self.instruction.operand ^ self.form.encode(**self.fields)

    def __str__(self) -> str:
        return self.form.text(Values(self.form.fixed, **self.fields))


@lru_cache(maxsize=1 << 15)
def decode(instruction: Instruction, generation: Generation) -> Decoded:
    """Raises UnsupportedInstruction, with the instruction's name, for all but the integer forms."""
    opcode, operand = map(int, instruction)
    if name := _floating_point_name(opcode, operand, generation):
        raise UnsupportedInstruction(f"{name} is a floating-point instruction; only the integer ones are supported")
    for form in _CANDIDATES.get(opcode, ()):
        if form.since <= generation and (values := form.match(operand)) is not None:
            if generation is Generation.M4:
                values.update(form.on_m4(values))
            return Decoded(Instruction(form.opcode, operand), form, {name: values[name] for name in form.fields})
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


def _floating_point_name(opcode: int, operand: int, generation: Generation) -> str | None:
    if opcode in _CANDIDATES and not _CANDIDATES[opcode]:
        return Opcode(opcode).name.lower()
    if opcode in (Opcode.EXTRH, Opcode.EXTRV) and generation >= Generation.M2:
        copy = extracts.EXTRH_COPY.match(operand)
        if copy is not None and copy.wide and copy.lane_type in (9, 10):
            return f"{Opcode(opcode).name.lower()} narrowing f32"
    if opcode == Opcode.GENLUT:
        mode = genlut.GENLUT_SEARCH.fields["mode"]
        if lane_type := {0: "f32", 1: "f16", 2: "f64"}.get((operand & mode.mask) >> mode.low):
            return f"genlut searching {lane_type}"
    return None
