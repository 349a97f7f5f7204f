"""Turns each integer instruction of A64 into a function that updates the registers, as values.py models them.

Whatever is not listed here, such as SIMD, atomics and system registers, gives None.
"""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from amxgen.audit.values import (
    WORD,
    Opaque,
    Value,
    add,
    bitwise,
    blend,
    computed,
    flags,
    inserted,
    multiply,
    narrowed,
    signed,
    subtract,
)
from amxgen.isa import Opcode

ZERO, SP, DISCARD, FLAGS = 31, 32, 33, 34
"""The places in the list of registers after x0 to x30."""
LINK = 30


class Machine(Protocol):
    def here(self) -> int: ...
    def decide(self, condition: Value) -> int: ...
    def jump(self, target: Value) -> int: ...
    def load(self, address: Value, size: int) -> Value: ...
    def store(self, address: Value, size: int, value: Value) -> None: ...
    def amx(self, opcode: int, operand: Value) -> None: ...


Step = Callable[[list[Value], Machine], int | None]
"""Returns the distance to the next instruction, if it is a branch."""
Operand = Callable[[list[Value]], Value]

_LOGICAL = (operator.and_, operator.or_, operator.xor, operator.and_)
_HARMLESS_HINTS = (0x00, 0x14, 0x20, 0x22, 0x24, 0x26)  # nop, csdb and bti


class _Word:
    def __init__(self, word: int) -> None:
        self.word = word
        self.bits = 64 if word >> 31 else 32
        self.d, self.n, self.a, self.m = self(0, 5), self(5, 5), self(10, 5), self(16, 5)

    def __call__(self, low: int, width: int = 1) -> int:
        return self.word >> low & (1 << width) - 1

    def offset(self, low: int, width: int) -> int:
        return signed(self(low, width), width)

    def result(self, value: Operand, *, to_sp: bool = False) -> Step:
        target, bits = _target(self.d, to_sp), self.bits

        def step(r: list[Value], _: Machine) -> None:
            r[target] = value(r) if bits == 64 else narrowed(value(r), bits)

        return step


def _target(number: int, to_sp: bool = False) -> int:
    return number if number != 31 else SP if to_sp else DISCARD


def _or_sp(number: int) -> int:
    return SP if number == 31 else number


def _rotated(value: int, amount: int, bits: int) -> int:
    return (value >> amount | value << bits - amount) & (1 << bits) - 1


def _shifted(value: Value, kind: int, amount: int, bits: int) -> Value:
    if not amount:
        return value
    if kind == 0:
        return multiply(value, 1 << amount)
    shifts = (lambda v: v >> amount, lambda v: signed(v, bits) >> amount, lambda v: _rotated(v, amount, bits))
    return computed(shifts[kind - 1], narrowed(value, bits))


def _extended(value: Value, option: int, amount: int) -> Value:
    bits = 8 << (option & 3)
    if bits < 64:
        value = computed(lambda v: signed(v, bits), value) if option & 4 else narrowed(value, bits)
    return _shifted(value, 0, amount, 64)


def _holds(condition: int, nzcv: Value) -> Value:
    def test(known: int) -> int:
        n, z, c, v = (known >> bit & 1 for bit in (3, 2, 1, 0))
        return (z, c, n, v, c and not z, n == v, n == v and not z)[condition >> 1] ^ condition & 1

    return 1 if condition >= 14 else computed(test, nzcv)


def _arithmetic(w: _Word, first: int, second: Operand, *, to_sp: bool) -> Step:
    subtracting = bool(w(30))
    combine = subtract if subtracting else add
    plain = w.result(lambda r: combine(r[first], second(r)), to_sp=to_sp and not w(29))

    def with_flags(r: list[Value], machine: Machine) -> None:
        r[FLAGS] = flags(r[first], second(r), w.bits, subtracting=subtracting)
        plain(r, machine)

    return with_flags if w(29) else plain


def _add_immediate(w: _Word) -> Step:
    immediate = w(10, 12) << 12 * w(22)
    return _arithmetic(w, _or_sp(w.n), lambda _: immediate, to_sp=True)


def _add_shifted(w: _Word) -> Step | None:
    m, kind, amount = w.m, w(22, 2), w(10, 6)
    if kind == 3 or amount >= w.bits:
        return None
    second = (lambda r: _shifted(r[m], kind, amount, w.bits)) if amount else operator.itemgetter(m)
    return _arithmetic(w, w.n, second, to_sp=False)


def _add_extended(w: _Word) -> Step | None:
    if w(10, 3) > 4:
        return None
    return _arithmetic(w, _or_sp(w.n), lambda r: _extended(r[w.m], w(13, 3), w(10, 3)), to_sp=True)


def _logical(w: _Word, second: Operand, *, to_sp: bool) -> Step:
    function, sets_flags = _LOGICAL[w(29, 2)], w(29, 2) == 3
    if function is operator.or_ and w.n == ZERO:  # mov, which keeps even an opaque value's identity
        return w.result(second, to_sp=to_sp)
    plain = w.result(lambda r: bitwise(function, r[w.n], second(r)), to_sp=to_sp and not sets_flags)

    def with_flags(r: list[Value], machine: Machine) -> None:
        r[FLAGS] = flags(bitwise(function, r[w.n], second(r)), 0, w.bits, subtracting=False)
        plain(r, machine)

    return with_flags if sets_flags else plain


def _logical_immediate(w: _Word) -> Step | None:
    size = 1 << (w(22) << 6 | w(10, 6) ^ 63).bit_length() >> 1
    if not 2 <= size <= w.bits or w(10, 6) % size == size - 1:
        return None
    pattern = _rotated((2 << w(10, 6) % size) - 1, w(16, 6) % size, size)
    immediate = sum(pattern << at for at in range(0, w.bits, size))
    return _logical(w, lambda _: immediate, to_sp=True)


def _logical_shifted(w: _Word) -> Step | None:
    m, kind, amount, inverted = w.m, w(22, 2), w(10, 6), w(21)

    def second(r: list[Value]) -> Value:
        value = _shifted(r[m], kind, amount, w.bits)
        return subtract(WORD, value) if inverted else value

    return _logical(w, second, to_sp=False) if amount < w.bits else None


def _move_wide(w: _Word) -> Step | None:
    kind, at = w(29, 2), 16 * w(21, 2)
    immediate = w(5, 16) << at
    if kind == 1 or at >= w.bits:
        return None
    if kind == 3:
        return w.result(lambda r: inserted(r[w.d], immediate, 0xFFFF << at))
    return w.result(lambda _: immediate if kind else immediate ^ WORD)


def _bitfield(w: _Word) -> Step | None:
    kind, rotation, top, bits = w(29, 2), w(16, 6), w(10, 6), w.bits
    if kind == 3 or w(22) != w(31) or max(rotation, top) >= bits:
        return None
    source, count, target = (rotation, top + 1 - rotation, 0) if top >= rotation else (0, top + 1, bits - rotation)

    def value(r: list[Value]) -> Value:
        piece = _shifted(r[w.n], 1, source, bits)
        if kind == 0:
            return computed(lambda v: signed(v, count) << target, piece)
        return inserted(r[w.d] if kind == 1 else 0, _shifted(piece, 0, target, bits), (1 << count) - 1 << target)

    return w.result(value)


def _extract(w: _Word) -> Step | None:
    if w(22) != w(31) or w(10, 6) >= w.bits:
        return None
    return w.result(lambda r: computed(lambda a, b: (a << w.bits | b) >> w(10, 6), r[w.n], narrowed(r[w.m], w.bits)))


def _multiply_add(w: _Word) -> Step | None:
    kind = w(21, 3)
    if kind and not w(31):
        return None
    if kind in (2, 6) and not w(15):
        read = (lambda v: signed(v, 64)) if kind == 2 else int
        return w.result(lambda r: computed(lambda a, b: read(a) * read(b) >> 64, r[w.n], r[w.m]))
    option, combine = {0: 3, 1: 6, 5: 2}.get(kind), subtract if w(15) else add
    if option is None:
        return None
    return w.result(lambda r: combine(r[w.a], multiply(_extended(r[w.n], option, 0), _extended(r[w.m], option, 0))))


def _two_sources(w: _Word) -> Step | None:
    def divided(a: int, b: int) -> int:
        a, b = (signed(v, w.bits) if w(10) else v for v in (a, b))
        return b and abs(a) // abs(b) * (-1 if a * b < 0 else 1)

    def value(r: list[Value]) -> Value:
        a, b = narrowed(r[w.n], w.bits), narrowed(r[w.m], w.bits)
        if w(13):
            return _shifted(a, w(10, 2), b % w.bits, w.bits) if isinstance(b, int) and b <= WORD else blend(a, b)
        return computed(divided, a, b)

    return w.result(value) if w(10, 6) in (2, 3, 8, 9, 10, 11) else None


def _select(w: _Word) -> Step:
    def value(r: list[Value]) -> Value:
        holds = _holds(w(12, 4), r[FLAGS])
        if isinstance(holds, Opaque):
            return blend(holds, r[w.n], r[w.m])
        other = subtract(WORD, r[w.m]) if w(30) else r[w.m]
        return r[w.n] if holds else add(other, 1) if w(10) else other

    return w.result(value)


def _conditional_compare(w: _Word) -> Step:
    def step(r: list[Value], _: Machine) -> None:
        holds = _holds(w(12, 4), r[FLAGS])
        compared = flags(r[w.n], w.m if w(11) else r[w.m], w.bits, subtracting=bool(w(30)))
        r[FLAGS] = blend(holds, compared) if isinstance(holds, Opaque) else compared if holds else w(0, 4)

    return step


def _address(w: _Word) -> Step:
    offset = w.offset(5, 19) << 2 | w(29, 2)

    def step(r: list[Value], machine: Machine) -> None:
        # Which page an adrp gives depends on where in its own page the linker puts it.
        r[_target(w.d)] = blend() if w(31) else add(machine.here(), offset & WORD)

    return step


def _branch(w: _Word) -> Step:
    def step(r: list[Value], machine: Machine) -> int:
        if w(31):
            r[LINK] = machine.here() + 4
        return 4 * w.offset(0, 26)

    return step


def _branch_if(condition: Operand, distance: int) -> Step:
    return lambda r, machine: 4 * distance if machine.decide(condition(r)) else 4


def _compare_branch(w: _Word) -> Step:
    return _branch_if(lambda r: computed(lambda v: bool(v) == w(24), narrowed(r[w.d], w.bits)), w.offset(5, 19))


def _test_branch(w: _Word) -> Step:
    mask = 1 << (w(31) << 5 | w(19, 5))
    return _branch_if(
        lambda r: computed(lambda v: bool(v) == w(24), bitwise(operator.and_, r[w.d], mask)), w.offset(5, 14)
    )


def _branch_register(w: _Word) -> Step | None:
    def step(r: list[Value], machine: Machine) -> int:
        distance = machine.jump(r[w.n])
        if w(21):
            r[LINK] = machine.here() + 4
        return distance

    return step if w(21, 2) < 3 else None


def _access(w: _Word, registers: tuple[int, ...], size: int, kind: int, offset: Operand, indexing: int) -> Step | None:
    """`kind` is store, load, or load signed to 64 or 32 bits. `indexing` is 1 to step the base after, 3 before."""
    start = _or_sp(w.n)
    if (indexing % 2 and start in registers) or (kind and len(set(registers)) < len(registers)):
        return None  # the architecture leaves these open

    def step(r: list[Value], machine: Machine) -> None:
        moved = add(r[start], offset(r))
        address = r[start] if indexing == 1 else moved
        if indexing == 3:
            r[start] = moved
        for number, register in enumerate(registers):
            if not kind:
                machine.store(add(address, number * size), size, narrowed(r[register], 8 * size))
                continue
            value = machine.load(add(address, number * size), size)
            if kind > 1:
                value = narrowed(computed(lambda v: signed(v, 8 * size), value), 64 if kind == 2 else 32)
            r[_target(register)] = value
        if indexing == 1:
            r[start] = moved

    return step


def _single(w: _Word) -> Step | None:
    scale, kind = w(30, 2), w(22, 2)
    if scale + kind > 4:
        return None
    if w(24):
        return _access(w, (w.d,), 1 << scale, kind, lambda _: w(10, 12) << scale, 0)
    if not w(21) and w(10, 2) != 2:
        return _access(w, (w.d,), 1 << scale, kind, lambda _: w.offset(12, 9) & WORD, w(10, 2))
    if w(21) and w(10, 2) == 2 and w(14):
        return _access(w, (w.d,), 1 << scale, kind, lambda r: _extended(r[w.m], w(13, 3), scale * w(12)), 0)
    return None


def _pair(w: _Word) -> Step | None:
    size = w.bits // 8
    return _access(w, (w.d, w.a), size, w(22), lambda _: w.offset(15, 7) * size & WORD, w(23, 2))


def _amx(w: _Word) -> Step:
    opcode, register = w(5, 5), w.d
    if opcode == Opcode.SET_CLR:
        return lambda _, machine: machine.amx(opcode, register)
    return lambda r, machine: machine.amx(opcode, r[register])


_CLASSES: tuple[tuple[int, int, Callable[[_Word], Step | None]], ...] = (
    (0xFFFFFC00, 0x00201000, _amx),
    (0x1F800000, 0x11000000, _add_immediate),
    (0x1F200000, 0x0B000000, _add_shifted),
    (0x1FE00000, 0x0B200000, _add_extended),
    (0x1F800000, 0x12000000, _logical_immediate),
    (0x1F000000, 0x0A000000, _logical_shifted),
    (0x1F800000, 0x12800000, _move_wide),
    (0x1F800000, 0x13000000, _bitfield),
    (0x7FA00000, 0x13800000, _extract),
    (0x7F000000, 0x1B000000, _multiply_add),
    (0x7FE00000, 0x1AC00000, _two_sources),
    (0x3FE00800, 0x1A800000, _select),
    (0x3FE00410, 0x3A400000, _conditional_compare),
    (0x1F000000, 0x10000000, _address),
    (0x7C000000, 0x14000000, _branch),
    (0xFF000010, 0x54000000, lambda w: _branch_if(lambda r: _holds(w(0, 4), r[FLAGS]), w.offset(5, 19))),
    (0x7E000000, 0x34000000, _compare_branch),
    (0x7E000000, 0x36000000, _test_branch),
    (0xFF9FFC1F, 0xD61F0000, _branch_register),
    (0x3E000000, 0x38000000, _single),
    (0x7E000000, 0x28000000, _pair),
    (0xFFFFF01F, 0xD503201F, lambda w: (lambda _, __: None) if w(5, 7) in _HARMLESS_HINTS else None),
)


@lru_cache(maxsize=1 << 15)
def step_for(word: int) -> Step | None:
    return next((build(_Word(word)) for mask, bits, build in _CLASSES if word & mask == bits), None)
