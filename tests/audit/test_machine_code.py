"""Breaks each of the audit's rules in turn, in a small piece of assembly."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from amxgen.audit import Check, Status
from amxgen.audit.auditor import Auditor
from amxgen.dsl import f32, fma, kernel
from amxgen.isa import FORMS, Opcode
from amxgen.report.audit import as_json, as_text
from amxgen.workflows.audit import Summary

EQUIVALENCE, CORRECTNESS, CONSTANT_TIME, MEMORY = Check
SET, CLR = (f".inst {Opcode.SET_CLR.word(n):#x}" for n in range(2))
TEMPLATE = """\
#ifdef __APPLE__
#define NAME(name) _##name
#else
#define NAME(name) name
#endif
.text
.globl NAME(amx_product_chip), NAME(amx_product_chip_raw)
NAME(amx_product_chip):
mov x17, x30
{set}
bl 0f
{clr}
ret x17
NAME(amx_product_chip_raw):
0:
{before}
{body}
{after}
ret
"""


def definition(specification=lambda a, b: a * b, bits=16):
    @kernel
    def product(k):
        out, a, b = k.output("out", 32, bits=bits), k.input("a", 32), k.input("b", 32)
        k.spec(specification)
        out[:] = a[:] * b[:]

    return product()


def amx(form, pointer="xzr", *, extra=0, **fields):
    opcode, operand = FORMS[form](**fields)
    moves = [f"mov{'k' if at else 'z'} x9, #{(operand | extra) >> at & 0xFFFF}, lsl #{at}" for at in range(0, 64, 16)]
    return "\n".join([*moves, f"add x9, x9, {pointer}", f".inst {opcode.word(9):#x} // source.py:7", ""])


LOADS, PRODUCT, STORE = amx("ldx", "x1") + amx("ldy", "x2"), amx("mac16_vector", drop_z=1), amx("stz", "x0")


@pytest.fixture
def audit(tmp_path):
    def run(clean=None, valid_on=0x1, **parts):
        parts = {"set": SET, "clr": CLR, "before": "", "body": LOADS + PRODUCT + STORE, "after": ""} | parts
        (tmp_path / "product.S").write_text(TEMPLATE.format(**parts))
        (tmp_path / "product.h").write_text(
            f"#define AMX_PRODUCT_CHIP_SCRATCH_BYTES 256\n#define AMX_PRODUCT_CHIP_VALID_ON {valid_on}\n"
        )
        return Auditor((clean or definition()).trace(), "chip").audit(tmp_path, [".S"])

    return run


def test_ordinary_scalar_code_is_followed(audit):
    before = """
        stp x19, x20, [sp, #-32]!
        str x1, [sp, #16]
        sub x19, x2, x0
        add x20, x0, #192
        mov x10, x0
    1:  add x10, x10, #64
        cmp x10, x20
        b.lo 1b
        add x2, x10, x19
        sub x2, x2, #192
        orr x2, x2, #1 << 60
        ubfx x2, x2, #0, #56
        ldr x1, [sp, #16]
        ldp x19, x20, [sp], #32
    """
    certificate = audit(before=before)
    assert certificate.status is Status.PROVED
    assert "degree 2 modulo 2^16" in certificate.findings[CORRECTNESS].detail
    assert (len(certificate.machine_code), len(certificate.traces), certificate.residue.scratch) == (2, 1, ())


BROKEN = {
    "does not build": (EQUIVALENCE, {"before": "frobnicate x0"}),
    "has not returned after": (MEMORY, {"after": "1: b 1b"}),
    "runs off the end": (MEMORY, {"after": "#ifdef __APPLE__\n#define ret nop\n#endif"}),
    "branches out of the code": (MEMORY, {"after": "br x0"}),
    "a branch is computed from data read from a": (CONSTANT_TIME, {"before": "ldrh w9, [x1]\ncbz w9, 1f\nnop\n1:"}),
    "a branch is computed from data read from out": (CONSTANT_TIME, {"after": "ldr x9, [x0]\ntbz x9, #3, 1f\n1:"}),
    "an address is computed from data": (CONSTANT_TIME, {"before": "ldrb w9, [x1]\nand x9, x9, #7\nldrb w9, [x2, x9]"}),
    "an AMX address is computed from data": (CONSTANT_TIME, {"before": "ldrb w9, [x1]\nadd x2, x2, x9, lsr #8"}),
    "an AMX operand is computed from data": (
        CONSTANT_TIME,
        {"before": "ldrh w9, [x1]\nstr x9, [sp, #-16]!\nldr x8, [sp], #16", "after": amx("mac16", "x8")},
    ),
    "what x12 held on entry": (MEMORY, {"after": amx("mac16", "x12")}),
    "the flags on entry": (MEMORY, {"before": "b.eq 1f\n1:"}),
    "what the stack held on entry": (MEMORY, {"before": "sub sp, sp, #16\nldr x9, [sp], #16\ncbz x9, 1f\n1:"}),
    "reads 64 bytes at offset 65 of a": (MEMORY, {"after": amx("ldx", "x1", address=65)}),
    "reads 64 bytes at offset -2 of b": (MEMORY, {"before": "sub x2, x2, #2"}),
    "reads 8 bytes at offset 124 of a": (MEMORY, {"before": "ldur x9, [x1, #124]"}),
    "writes 64 bytes at offset 200 of the scratch": (MEMORY, {"after": amx("stz", "x3", address=200)}),
    "writes to the input b": (MEMORY, {"after": amx("sty", "x2")}),
    "in none of its buffers": (MEMORY, {"after": amx("ldx", address=0x10000000)}),
    "outside its own frame": (MEMORY, {"before": "str x0, [sp]"}),
    "not be a multiple of 128": (MEMORY, {"after": amx("ldx_x2", "x3", address=64)}),
    "without restoring x21": (MEMORY, {"before": "add x21, x21, #1"}),
    "without restoring sp": (MEMORY, {"before": "sub sp, sp, #16"}),
    "changes x18": (MEMORY, {"before": "mov x9, x18\nmov x18, #0\nmov x18, x9"}),
    "set has no clr": (MEMORY, {"clr": ""}),
    "while AMX is off": (MEMORY, {"set": ""}),
    "set while AMX is on": (MEMORY, {"set": f"{SET}\n{SET}"}),
    "must leave set and clr to its caller": (MEMORY, {"after": CLR}),
    "bit 59 set, which the M1 ignores": (MEMORY, {"after": amx("ldx", "x1", extra=1 << 59)}),
    "writable global data": (MEMORY, {"after": "ret\n.data\n.quad 0\n.text"}),
    "out[0] depends on initial AMX Z[0]": (MEMORY, {"body": LOADS + amx("mac16_vector") + STORE}),
    "out[0] depends on initial out[0]": (MEMORY, {"body": LOADS + PRODUCT}),
    "out[0] depends on initial scratch[0]": (MEMORY, {"before": "mov x1, x3"}),
    "out[31] depends on slack of a[0]": (MEMORY, {"before": "add x1, x1, #2"}),
    "but the clean kernel gives": (EQUIVALENCE, {"before": "#ifdef __APPLE__\nmov x1, x2\n#endif"}),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_rule_fails(audit, cause):
    check, parts = BROKEN[cause]
    certificate = audit(**parts)
    assert not certificate.accepted
    assert certificate.findings[check].status is Status.FAILED
    assert cause in certificate.findings[check].detail


@pytest.mark.parametrize(
    ("cause", "before"),
    [
        ("the ordinary integer instructions", "fmov d8, x0"),
        ("where the buffers lie, in a way that the audit cannot follow", "tbz x0, #20, 1f\n1:"),
        ("the core itself writes to a buffer", "str xzr, [x3]"),
    ],
)
def test_what_cannot_be_followed_is_not_accepted(audit, cause, before):
    certificate = audit(before=before)
    assert (certificate.status, certificate.accepted) == (Status.NOT_PROVED, False)
    assert any(cause in finding.detail for finding in certificate.findings.values())


def test_every_generation_that_is_claimed_must_read_the_code_alike(audit):
    assert audit(valid_on=0x2, after=amx("ldx_x4", "x3")).accepted
    certificate = audit(valid_on=0x3, after=amx("ldx_x4", "x3"))
    assert "set, which the M1 ignores" in certificate.findings[MEMORY].detail


def test_a_leak_names_the_branch_and_two_inputs_that_it_tells_apart(audit):
    finding = audit(before="ldrh w9, [x1, #6]\ncmp w9, #1234\nb.ne 1f\nnop\n1:").findings[CONSTANT_TIME]
    assert re.fullmatch(r"product\.S:\d+: `b\.ne 1f`", finding.instruction)
    assert finding.source == "source.py:7"  # as the comment on the next AMX instruction claims
    assert [example.fill for example in finding.examples] == [0, 1234]


def test_bits_that_do_not_count_may_differ_but_not_hold_leftovers(audit):
    top_bit = amx("mac16_vector", drop_y=1, drop_z=1, z=1)
    doubled = (amx("extrh", z=1, lane_type=2) + amx("mac16_vector", drop_y=1, z=1)) * 15
    added = amx("extrh", z=1, lane_type=2) + amx("mac16_vector", drop_y=1) + STORE
    assert audit(definition(bits=15), after=top_bit + doubled + added).status is Status.PROVED
    certificate = audit(definition(bits=15), after=doubled + added)
    assert [finding.status for finding in certificate.findings.values()] == [*[Status.PROVED] * 3, Status.FAILED]


def test_the_residue_is_what_came_from_inputs_and_the_length_to_wipe_spans_its_gaps(audit):
    copies = amx("stz", "x3") + amx("stx", "x3", address=32, register=5) + amx("sty", "x3", address=130)
    certificate = audit(after=copies + amx("stx", "x0", address=64))
    residue = certificate.residue
    assert (residue.scratch, residue.slack) == (((0, 32), (130, 194)), {"out": ((0, 64),)})
    report = as_text(Summary("generated", [certificate], {}))
    assert "  the first 194 bytes (also wipe the slack of out)\n" in report
    assert "bytes 0-193 of scratch (in 2 ranges that total 96 bytes; see --json); bytes 0-63 of the slack" in report


def test_a_wrong_specification_fails_with_an_input(audit):
    findings = audit(definition(lambda a, b: a * b + (a == 31337))).findings
    assert (findings[EQUIVALENCE].status, findings[CORRECTNESS].status) == (Status.PROVED, Status.FAILED)
    assert findings[CORRECTNESS].examples[0].elements == {"a[0]": 31337}


def test_a_specification_out_of_reach_is_not_proved_but_is_still_tested(audit):
    certificate = audit(definition(lambda a, b: np.rint(a * b / 1).astype(int)))
    assert (certificate.status, certificate.accepted) == (Status.NOT_PROVED, True)
    assert "cannot be run symbolically" in certificate.findings[CORRECTNESS].detail
    assert audit(definition(lambda a, b: np.sort(a * b))).findings[CORRECTNESS].status is Status.FAILED


@kernel
def product(k):
    out, a, b = k.output("out", 16, dtype=f32), k.input("a", 32, dtype=f32), k.input("b", 32, dtype=f32)
    k.spec(lambda a, b: a[:16] * b[:16] + a[16:] * b[16:])
    out[:] = fma(a[16:], b[16:], a[:16] * b[:16])


FLOAT_LOADS = amx("ldx_x2", "x1") + amx("ldy_x2", "x2")
FIRST, SECOND = amx("fma32_vector", drop_z=1), amx("fma32_vector", x=64, y=64)
FLOAT_BODY = FLOAT_LOADS + FIRST + SECOND + STORE


def test_floats_have_their_roundings_counted_and_their_residue_found(audit, tmp_path):
    certificate = audit(product(), body=FLOAT_BODY, after=amx("stz", "x3", address=64))
    assert (certificate.status, certificate.residue.scratch) == (Status.PROVED, ((64, 128),))
    assert certificate.findings[CORRECTNESS].detail.endswith("over the reals; at most 2 roundings on any path to out")
    assert json.loads(as_json(Summary(tmp_path, [certificate], {})))["certificates"][0]["roundings"] == {"out": 2}


@pytest.mark.parametrize(
    ("middle", "over_the_reals", "shown"),
    [
        (amx("fma32_vector", x=64, y=64, drop_z=1) + amx("fma32_vector"), Status.PROVED, r"\d"),
        (
            amx("fma32_vector", drop_x=1, drop_y=1, drop_z=1) + amx("fma32_vector") + SECOND,
            Status.PROVED,
            "0.0, .* -0.0",
        ),
        (FIRST + amx("fms32_vector", x=64, y=64), Status.FAILED, r"\d"),
        (FIRST + amx("fma16_vector", x=64, y=64), Status.NOT_PROVED, r"\d"),
    ],
    ids=["a reordered sum", "the other zero", "a wrong sign", "a wrong type"],
)
def test_other_floating_point_code_is_not_equivalent(audit, middle, over_the_reals, shown):
    certificate = audit(product(), body=FLOAT_LOADS + middle + STORE)
    finding = certificate.findings[EQUIVALENCE]
    assert (finding.status, certificate.findings[CORRECTNESS].status) == (Status.FAILED, over_the_reals)
    assert re.match(rf"out\[\d+\] is .*{shown}", finding.detail)
    assert "stz z0" in finding.instruction
    assert finding.examples[0].floats.keys() == finding.examples[0].elements.keys() != set()


def test_a_leftover_float_counts_even_times_zero(audit):
    zero_times_leftover = amx("fma32_vector", z=1, drop_x=1, drop_y=1, drop_z=1) + amx("extrh", z=1, offset=128)
    zero_times_leftover += amx("fma32_vector", x=128, y=128)
    certificate = audit(product(), body=FLOAT_LOADS + FIRST + SECOND + zero_times_leftover + STORE)
    assert "depends on initial AMX Y" in certificate.findings[MEMORY].detail
    assert certificate.findings[CORRECTNESS].status is Status.NOT_PROVED


def test_a_branch_on_a_float_is_not_constant_time(audit):
    certificate = audit(product(), body=FLOAT_BODY, before="ldr w9, [x1]\ntbz w9, #31, 1f\nnop\n1:")
    assert certificate.findings[CONSTANT_TIME].status is Status.FAILED


@pytest.mark.parametrize(
    ("specification", "doubted"), [(np.tanh, True), (lambda c: np.hypot(c, 0) * np.sign(c), False)]
)
def test_a_run_can_only_cast_doubt_on_a_specification_over_the_reals(audit, specification, doubted):
    clean = product().trace()
    changed = replace(clean.specification, function=lambda a, b: specification(clean.specification.function(a, b)))
    certificate = audit(SimpleNamespace(trace=lambda: replace(clean, specification=changed)), body=FLOAT_BODY)
    finding = certificate.findings[CORRECTNESS]
    assert (finding.status, "likely wrong" in finding.detail) == (Status.NOT_PROVED, doubted)
