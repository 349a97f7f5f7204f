"""Makes seeded random AMX code, as `Written` lines over an input `a` and an output `out`."""

from amxgen.codegen.lift.written import Line, Written
from amxgen.ir.storage import Buffer, Source
from amxgen.isa import FORMS, STATE_BYTES, ElementType, Generation, UnsupportedInstruction, decode

AT = Source("random.txt", 1)
OUT = Buffer("out", "inout", ElementType.u16, (STATE_BYTES // 2,), 16, AT)
A = Buffer("a", "input", ElementType.u16, (STATE_BYTES // 2,), 16, AT)
_REGISTERS = [("x", n) for n in range(8)] + [("y", n) for n in range(8)] + [("z", n) for n in range(64)]
_OFTEN_ZERO = ("enable", "shuffle", "shift", "widths", "bytes", "wide", "saturate", "drop", "variant")
_USUAL = {
    "op": (0, 1, 2, 3, 5, 6, 8, 9, 10, 11, 12),
    "widths": (3, 4, 10, 11, 12, 13),
    "enable": (1, 2, 3, 4, 5, 9, 40),
}
_USUAL_FOR_FLOATS = {"op": (0, 1, 4, 5, 7, 10, 11, 12), "widths": (1, 2, 3, 4, 7), "enable": (1, 2, 3, 4, 5, 9)}


def random_line(random, form, plainness=0.5):
    """An instruction of the form. `plainness` is the chance that each optional field is left at zero."""
    while True:
        fields = {name: random.getrandbits(field.width) for name, field in form.fields.items() if name != "address"}
        usual = _USUAL_FOR_FLOATS if form.name.startswith(("vecfp", "matfp")) else _USUAL
        fields |= {name: random.choice(values) for name, values in usual.items() if name in fields}
        for name in fields:
            if name == "widths" and usual is _USUAL_FOR_FLOATS:
                continue
            if any(word in name for word in _OFTEN_ZERO) and random.random() < plainness:
                fields[name] = 0
            elif name in ("x", "y", "offset") and random.random() < plainness:
                fields[name] &= random.choice((~1, ~63))
        try:
            decoded = decode(form(**fields), Generation.M3)
        except (ValueError, UnsupportedInstruction):
            continue
        if decoded.form is form:
            break
    if "address" not in form.fields:
        return Line(decoded.instruction, AT)
    offset = random.randrange(0, 1024, 128 if decoded.effects.passes > 1 else 2)
    return Line(decoded.instruction, AT, "out" if form.name.startswith("st") else random.choice(("a", "out")), offset)


def framed(lines, kept=_REGISTERS):
    """The lines, between loads of every register and stores of some."""
    loads = [Line(FORMS[f"ld{file}"](register=n), AT, "a", 64 * at) for at, (file, n) in enumerate(_REGISTERS)]
    stores = [Line(FORMS[f"st{file}"](register=n), AT, "out", 64 * at) for at, (file, n) in enumerate(kept[::-1], 0)]
    return Written([*loads, *lines, *stores], b"", 0)


def some_registers(random):
    return random.sample(_REGISTERS[:16], 6) + random.sample(_REGISTERS[16:], random.choice((2, 6, 40)))
