"""Tests how instruction forms are declared, encoded, decoded and written as text."""

from dataclasses import replace

import pytest

from amxgen.codegen.schedule.fusion import Rule
from amxgen.errors import InputError
from amxgen.isa import (
    FORMS,
    EnableMode,
    Generation,
    Instruction,
    Kind,
    Opcode,
    Operation,
    Pattern,
    UnsupportedInstruction,
    decode,
    same_on,
)

M1, M2, M3, M4 = Generation


def effects(name, **fields):
    return decode(FORMS[name](**fields), M3).effects


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_fields_do_not_overlap(form):
    masks = [field.mask for field in form.layout.values()]
    assert sum(mask.bit_count() for mask in masks) == sum(masks).bit_count()
    assert sum(masks) < 2**64


def test_encodings():
    assert FORMS["mac16"].encode(x=62, y=128, z=1, drop_z=1) == 0x0810_F880
    assert FORMS["ldy_x2"](register=7, address=0x80) == (1, 0x4700_0000_0000_0080)
    assert Opcode.SET_CLR.word(1) == 0x00201221


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("mac16", {"x": 512}, r"x = 512 is outside 0\.\.511"),
        ("ldz", {"register": -1}, "outside"),
        ("mac16", {"row": 1}, "has no field 'row'"),
        ("vecint", {"op": Operation.MULTIPLY}, "another form"),
    ],
)
def test_encode_refuses(name, fields, cause):
    with pytest.raises(ValueError, match=cause):
        FORMS[name].encode(**fields)


def test_a_misspelt_field_is_an_error_wherever_it_stands():
    vecint, decoded = FORMS["vecint"], decode(FORMS["vecint"](), M3)
    with pytest.raises(AttributeError, match="no field 'enabel'"):
        str(replace(decoded, form=replace(vecint, text=lambda v: str(v.enabel))))
    with pytest.raises(AttributeError, match="no field 'x_enable'"):
        decoded.values["x_enable"]  # mac16 has it, but no relative of vecint
    with pytest.raises(AttributeError, match="no field 'x_shufle'"):
        decoded.get("x_shufle")
    with pytest.raises(ValueError, match="fixes 'indxed'"):
        replace(vecint, fixed={"indxed": 0})
    with pytest.raises(ValueError, match="no field 'varient'"):
        Rule(vecint, FORMS["vecint_x2"], 2, {"z": 32}, sets={"varient": 1})
    assert (decoded.values.variant, decoded.get("x_enable")) == (0, 0)


def test_a_window_touches_one_register_or_two():
    assert effects("mac16", x=64, y=510).reads == ((1,), (0, 7), tuple(range(0, 64, 2)))


def test_dropped_and_zeroed_inputs_are_not_read():
    assert effects("mac16_vector", drop_y=1, drop_z=1, z=5).reads == ((0,), (), ())
    assert effects("vecint", enable=Pattern.ZERO_X, z=5).reads == ((), (0,), (5,))
    assert effects("matint", enable=Pattern.ZERO_RESULT).reads == ((), (), ())


def test_partial_writes_are_told_from_whole_ones():
    assert effects("extrh", offset=64).partial == ((), (), ())
    assert effects("extrh", offset=66).partial.x == (1, 2)
    repeated = effects("extrh_copy_x2", offset=66)
    assert (repeated.writes.x, repeated.partial.x) == ((1, 2, 3), (1, 3))
    masked = effects("mac16", z=1, y_enable_mode=EnableMode.FIRST, y_enable=2)
    assert (masked.writes.z, masked.partial.z) == ((1, 3), ())


def test_passes_blocks_and_widths():
    load = effects("ldx_x4_strided", register=1)
    assert (load.writes.x, load.passes) == ((1, 3, 5, 7), 4)
    assert (load.kind, load.memory_bytes) == (Kind.LOAD_XY, 256)
    assert effects("vecint_x2", z=3).writes.z == (3, 35)
    assert effects("matint", op=Operation.BYTES_MULTIPLY_ADD, widths=10).widths == (1, 1, 4)


@pytest.mark.parametrize(
    ("name", "fields", "text"),
    [
        ("mac16", {"x": 62, "y": 128}, "mac16 z[0::2] += x[62] (*) y[128]"),
        ("mac16", {"z": 1, "drop_z": 1, "y_enable_mode": 2, "y_enable": 8}, "mac16 z[1::2] = x[0] (*) y[0]{:8}"),
        ("vecint", {"op": Operation.SUM_SUBTRACT, "z": 9, "y": 64}, "vecint z[9] -= x[0] + y[64]"),
        ("extrv", {"offset": 64, "z": 7, "lane_type": 2}, "extrv y[64] = z[1::2, 3]"),
        ("fma32", {"z": 1, "x_half": 1}, "fma32 z[1::4].f32 += x[0].f16 (*) y[0]"),
        ("fms64_vector", {"z": 9, "drop_z": 1, "drop_y": 1}, "fms64 z[9].f64 = -x[0]"),
        ("vecfp", {"widths": 4, "op": 7, "enable": Pattern.ZERO_X}, "vecfp z[0].f32 = max(z, 0)"),
        ("matfp", {"widths": 3, "y_enable_mode": 2, "y_enable": 8}, "matfp z[:].f32 += x[0].f16 (*) y[0].f16{:8}"),
        ("ldz_x2", {"register": 63}, "ldz z63,z0"),
        ("genlut_search", {"mode": 6, "table": 7, "target": 1}, "genlut x1 = search(x7, x[0].u16)"),
    ],
)
def test_text(name, fields, text):
    assert str(decode(FORMS[name](**fields), M1)) == text


def test_bits_that_a_later_chip_reads():
    four = FORMS["ldx_x4"]()
    assert (decode(four, M1).form.name, decode(four, M1).ignored) == ("ldx_x2", 1 << 60)
    assert (same_on(four, M1), same_on(four, M3)) == ({M1}, {M2, M3, M4})
    assert same_on(FORMS["mac16"](), M1) == set(Generation)
    assert decode(FORMS["vecint_binary"](op=Operation.ADD_X), M1).effects.kind is Kind.NOTHING
    unaligned = FORMS["vecint_x2"](x=2)
    assert (same_on(unaligned, M3), decode(unaligned, M4).ignored) == ({M2, M3}, 2 << 10)


@pytest.mark.parametrize(("opcode", "operand"), [(17, 2), (23, 0)])
def test_what_no_chip_is_known_to_have_is_refused(opcode, operand):
    with pytest.raises(UnsupportedInstruction, match="not a known"):
        decode(Instruction(opcode, operand), M2)


def test_an_m1_reads_bf16_as_f16_and_rounding_as_a_copy():
    product, rounding = FORMS["matfp_bf16"](), FORMS["extrh_round"](lane_type=9, bf16=1)
    assert [str(decode(product, chip)).split()[1] for chip in (M1, M2)] == ["z[0::2].f16", "z[0::2].bf16"]
    assert [str(decode(rounding, chip)) for chip in (M1, M2)] == ["extrh x[0] = z[0]", "extrh x[0] = z[0].f32 to bf16"]
    assert same_on(product, M3) == same_on(rounding, M3) == {M2, M3, M4}
    assert same_on(FORMS["matfp"](widths=2), M1) == set(Generation)


def test_generations_by_name():
    assert Generation.parse(" M3") is M3
    with pytest.raises(InputError, match="did you mean 'm1'"):
        Generation.parse("m1max")
