"""A fused instruction does what its members do, and is used only where the chip and the dependencies allow it."""

import random
from dataclasses import replace

import numpy as np
import pytest

from amxgen.codegen.program import Instr
from amxgen.codegen.schedule.fusion import RULES, fuse
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Source
from amxgen.isa import FORMS, Generation, Instruction, Trace
from amxgen.machine import Emulator


def final_state(instructions, generation):
    generator, emulator = np.random.default_rng(1), Emulator(generation)
    emulator.registers[:] = generator.integers(0, 256, emulator.registers.size, np.uint8)
    memory = generator.integers(0, 256, 1024, np.uint8)
    emulator.run(Trace.of(instructions), memory)
    return emulator.registers.tobytes() + memory.tobytes()


def examples(rule, count):
    """Random first members that the rule accepts, each with the fused instruction."""
    draw = random.Random(rule.fused.name)
    while count:
        shared = {name: field.width for name, field in rule.fused.fields.items() if name in rule.single.fields}
        first = {name: draw.getrandbits(width) for name, width in shared.items()} | dict(rule.requires)
        first |= {name: 0 for name in ("widths", "wide") if name in first}
        first |= {"address": 128 * draw.randrange(4)} if "address" in first else {}
        first |= {"op": draw.randrange(4)} if "op" in first else {}
        try:
            rule.single.encode(**first)
        except ValueError:
            continue
        count -= 1
        yield first, Instruction(rule.fused.opcode, rule.fuse(first))


def agrees(rule, first, fused):
    members = [rule.single(**fields) for fields in rule.members(first)]
    return final_state(members, Generation.M3) == final_state([fused], Generation.M3)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.single.name}-{rule.fused.name}-{dict(rule.sets)}")
def test_a_fused_instruction_equals_its_members(rule):
    assert all(agrees(rule, *example) for example in examples(rule, 20))


def test_that_comparison_catches_a_wrong_rule():
    wrong = replace(RULES[0], steps={"address": 64, "register": 2})
    assert not any(agrees(wrong, *example) for example in examples(wrong, 5))


def transfer(form, register, address):
    instruction = FORMS[form](register=register, address=address)
    return Instr(instruction.opcode, Affine(instruction.operand), "a", Source("test.py", 1))


def forms(run, generation):
    return [instr.decoded.form.name for instr in fuse(run, generation)]


def test_each_chip_gets_the_widest_form_that_it_has():
    loads = [transfer("ldx", n, 64 * n) for n in range(4)]
    assert forms(loads, Generation.M1) == ["ldx_x2", "ldx_x2"]
    assert forms(loads, Generation.M3) == ["ldx_x4"]


def test_nothing_fuses_out_of_alignment_or_across_a_dependency():
    assert forms([transfer("ldx", 0, 64), transfer("ldx", 1, 128)], Generation.M3) == ["ldx", "ldx"]
    copy = [transfer("ldx", 0, 0), transfer("stx", 0, 64), transfer("ldx", 1, 64)]
    assert forms(copy, Generation.M3) == ["ldx", "stx", "ldx"]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.single.name}-{rule.fused.name}-{dict(rule.sets)}")
def test_a_rule_leaves_the_fields_of_x_and_y_where_renaming_expects_them(rule):
    shared = {"register", "offset", "x", "y", "z"} & set(rule.single.fields)
    assert shared
    assert all(rule.single.fields[name] == rule.fused.fields[name] for name in shared - {"z"})
