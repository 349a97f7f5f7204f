"""Fuses two or four similar instructions into one wider instruction, by rules that can also be run backwards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from amxgen.codegen.program import Instr, Slot, Z
from amxgen.codegen.schedule.dependencies import dependencies
from amxgen.ir.affine import Affine
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES
from amxgen.isa import FORMS, Form, Generation, Operation, Pattern, Variant

_REACH = 40  # how far apart the members of a group may stand


@dataclass(frozen=True)
class Rule:
    """`count` instructions of one form, each with its fields moved on by `steps` from the last, equal one `fused`."""

    single: Form
    fused: Form
    count: int
    steps: Mapping[str, int]
    requires: Mapping[str, int] = field(default_factory=dict)  # of the single form's fields that the fused one lacks
    sets: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.single.check_names([*self.steps, *self.requires])
        self.fused.check_names(self.sets)

    def members(self, first: Mapping[str, int]) -> list[dict[str, int]]:
        """The fields of each single instruction, from those of the first."""
        widths = {name: self.single.fields[name].width for name in self.steps}
        return [
            {**first, **{name: (first[name] + n * step) % (1 << widths[name]) for name, step in self.steps.items()}}
            for n in range(self.count)
        ]

    def fuse(self, first: Mapping[str, int]) -> int | None:
        """The fused operand, or None if that form cannot say it."""
        lacking = {name: value for name, value in first.items() if name not in self.fused.fields and value}
        if lacking != self.requires:
            return None
        try:
            return self.fused.encode(
                **{name: first[name] for name in first if name in self.fused.fields} | {**self.sets}
            )
        except ValueError:
            return None


def _rules() -> Iterator[Rule]:
    for count in (4, 2):
        rows = 64 // count
        for name in ("ldx", "ldy", "stx", "sty", "ldz", "stz"):
            if fused := FORMS.get(f"{name}_x{count}"):
                yield Rule(FORMS[name], fused, count, {"address": VECTOR_BYTES, "register": 1})
            if fused := FORMS.get(f"{name}_x{count}_strided"):
                yield Rule(FORMS[name], fused, count, {"address": VECTOR_BYTES, "register": 8 // count})
        for name in ("extrh_copy", "extrv_copy", "extrh_narrow", "extrh_round"):
            yield Rule(FORMS[name], FORMS[f"{name}_x{count}"], count, {"z": rows, "offset": VECTOR_BYTES})
        yield Rule(FORMS["vecint_requantise"], FORMS[f"vecint_requantise_x{count}"], count, {"z": rows})
        for variant, moving in ((Variant.PLAIN, "xy"), (Variant.HOLD_X, "y"), (Variant.HOLD_Y, "x")):
            steps = {"z": rows} | dict.fromkeys(moving, VECTOR_BYTES)
            product = {"variant": variant, "op": Operation.MULTIPLY, "x_signed": 1, "y_signed": 1}
            yield Rule(FORMS["mac16_vector"], FORMS[f"vecint_x{count}"], count, steps, {"drop_z": 1}, product)
        for variant, moving, pattern in (
            (Variant.PLAIN, "xy", Pattern.ALL),
            (Variant.HOLD_X, "y", Pattern.ALL),
            (Variant.HOLD_Y, "x", Pattern.ALL),
            (Variant.ZERO_X, "y", Pattern.ZERO_X),
            (Variant.ZERO_Y, "x", Pattern.ZERO_Y),
            (Variant.ZERO_RESULT, "", Pattern.ZERO_RESULT),
        ):
            steps = {"z": rows} | dict.fromkeys(moving, VECTOR_BYTES)
            requires = {"enable": pattern} if pattern else {}
            for name, fused_name in (("vecint", "vecint"), ("vecfp", "vecfp"), ("vecfp_bf16", "vecfp")):
                yield Rule(FORMS[name], FORMS[f"{fused_name}_x{count}"], count, steps, requires, {"variant": variant})


RULES = tuple(_rules())


@cache
def _rules_for(form: Form, generation: Generation) -> list[Rule]:
    return [rule for rule in RULES if rule.single is form and rule.fused.since <= generation]


def fuse(run: Sequence[Instr], generation: Generation) -> list[Instr]:
    """Each fused instruction goes to the earliest position of its members that the dependencies allow."""
    edges = dependencies([instr.access for instr in run])
    sources = [{edge.source for edge in own} for own in edges]
    followers: list[set[int]] = [set() for _ in run]
    positions: dict[tuple[int, Affine, str | None], list[int]] = {}
    for position, instr in enumerate(run):
        positions.setdefault((instr.opcode, instr.operand, instr.pointer), []).append(position)
        for source in sources[position]:
            followers[source].add(position)
    place = list(range(len(run)))
    result: list[Instr | None] = list(run)
    taken: set[int] = set()

    def try_rule(position: int, rule: Rule) -> bool:
        instr = run[position]
        first = {**instr.decoded.fields, **({"address": instr.address.constant} if instr.pointer else {})}
        fused, varying = rule.fuse(first), Affine(0, instr.operand.terms)
        if fused is None or not _may_fuse(instr, generation):
            return False
        group = []
        for fields in rule.members(first):
            found = positions.get((instr.opcode, varying + rule.single.encode(**fields), instr.pointer), ())
            near = [other for other in found if abs(other - position) <= _REACH and other not in taken]
            if not near:
                return False
            group.append(min(near, key=lambda other: abs(other - position)))
        after = max((place[source] for member in group for source in sources[member]), default=-1)
        before = min((place[follower] for member in group for follower in followers[member]), default=len(run))
        target = next((member for member in sorted(group) if after < member < before), None)
        if target is None:
            return False
        for member in group:
            place[member], result[member] = target, None
        slots = _fused_slots([run[member] for member in group])
        result[target] = Instr(rule.fused.opcode, varying + fused, instr.pointer, instr.at, slots)
        taken.update(group)
        return True

    for count in (4, 2):
        for position, instr in enumerate(run):
            rules = [rule for rule in _rules_for(instr.decoded.form, generation) if rule.count == count]
            any(position not in taken and try_rule(position, rule) for rule in rules)
    return [instr for instr in result if instr]


def _fused_slots(group: Sequence[Instr]) -> tuple[Slot, ...]:
    """Merges the members' slots in X and Y. Every rule keeps those fields at the same bits of the operand."""
    by_field: dict[int, list[Slot]] = {}
    for slot in (slot for instr in group for slot in instr.slots if slot.registers[0] < Z):
        by_field.setdefault(slot.unit, []).append(slot)
    return tuple(
        same[0]._replace(registers=tuple(dict.fromkeys(one for slot in same for one in slot.registers)), fused=True)
        for same in by_field.values()
        if len(same) == len(group)
    )


def _may_fuse(instr: Instr, generation: Generation) -> bool:
    if instr.pointer:
        return instr.address.multiple_of(BUFFER_ALIGNMENT) and not instr.shape.terms
    # The M4 rounds a repeated instruction's offsets down to whole registers.
    offsets = map(instr.decoded.get, ("x", "y", "offset") if generation is Generation.M4 else ())
    return not instr.operand.terms and all(offset % VECTOR_BYTES == 0 for offset in offsets)
