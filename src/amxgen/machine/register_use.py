"""Works out which registers an A64 instruction reads and writes, and where a load or a store puts each byte.

Registers are numbered x0 to x30, sp, v0 to v31, and then the flags. A register that is written in part is also read.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

SP, V, FLAGS, MEMORY = 31, 32, 64, 65
LINK = 30

Routes = Mapping[int, tuple[tuple[int, int] | None, ...]]
"""For each byte of each register written, or of MEMORY: the register and byte that it copies, or None if neither."""


class Use(NamedTuple):
    reads: tuple[int, ...] = ()
    """The registers that it reads as data."""
    writes: tuple[int, ...] = ()
    steers: tuple[int, ...] = ()
    """The registers that decide a branch or an address."""
    size: int = 0
    """How many bytes it loads or stores."""
    routes: Routes | None = None
    """Where each byte goes, if it is a load or a store that only moves bytes."""
    advance: int | None = 0
    """What a load or a store adds to its base register. None if that is another register."""
    known: bool = True
    """False if it is not fully decoded, as an atomic is not. It must then never touch a buffer's data."""


def is_amx(word: int) -> bool:
    return word >> 10 == 0x00201000 >> 10


def register_name(register: int) -> str:
    return (
        "nzcv"
        if register == FLAGS
        else "sp"
        if register == SP
        else f"x{register}"
        if register < V
        else f"q{register - V}"
    )


def register_bytes(register: int) -> int:
    return 16 if V <= register < FLAGS else 8


class _Word:
    def __init__(self, word: int) -> None:
        self.word = word
        self.d, self.n, self.a, self.m = self(0, 5), self(5, 5), self(10, 5), self(16, 5)

    def __call__(self, low: int, width: int = 1) -> int:
        return self.word >> low & (1 << width) - 1

    def signed(self, low: int, width: int) -> int:
        return self(low, width) - (self(low + width - 1) << width)


def _x(*numbers: int) -> tuple[int, ...]:
    """Without the zero register."""
    return tuple(number for number in numbers if number != 31)


def _v(*numbers: int) -> tuple[int, ...]:
    return tuple(V + number for number in numbers)


def _flags(used: object = True) -> tuple[int, ...]:
    return (FLAGS,) if used else ()


@lru_cache(maxsize=1 << 16)
def use_of(word: int) -> Use:
    w = _Word(word)
    if is_amx(word):
        return Use(steers=() if w.n == 17 else _x(w.d))
    if w(26, 3) == 4:
        return _immediate(w)
    if w(26, 3) == 5:
        return _branch_or_system(w)
    if w(27) and not w(25):
        return _transfer(w)
    if w(25, 3) == 5:
        return _registers(w)
    if w(25, 3) == 7:
        return _floating_point(w) if w(28) and not w(30) else _simd(w)
    return _unknown(w)


def _unknown(w: _Word) -> Use:
    return Use((*_x(w.d, w.n, w.a, w.m), *_v(w.d, w.n, w.a, w.m), FLAGS), known=False)


def _immediate(w: _Word) -> Use:
    match w(23, 3), w(29, 2):
        case ((0 | 1), _):
            return Use((), _x(w.d))
        case 2, _:
            return Use((w.n,), _x(w.d) + _flags() if w(29) else (w.d,))
        case 4, operation:
            return Use(_x(w.n), _x(w.d) + _flags() if operation == 3 else (w.d,))
        case 5, operation:
            return Use(_x(w.d) * (operation == 3), _x(w.d))
        case 6, operation:
            return Use(_x(w.n) + _x(w.d) * (operation == 1), _x(w.d))
        case 7, _:
            return Use(_x(w.n, w.m), _x(w.d))
    return _unknown(w)


def _branch_or_system(w: _Word) -> Use:
    if w(29, 2) == 0:
        return Use(writes=(LINK,) * w(31))
    if w(29, 2) == 1:
        return Use(steers=_x(w.d))
    if w(24, 8) == 0x54:
        return Use(steers=_flags())
    if w(25, 7) == 0x6B:
        return Use(writes=(LINK,) * w(21), steers=_x(w.n) or (LINK,))
    if w(5, 27) in (0xD53B4200 >> 5, 0xD51B4200 >> 5):  # to and from the flags
        return Use(_flags(), _x(w.d)) if w(21) else Use(_x(w.d), _flags())
    if w(20, 12) == 0xD53:  # any other system register, of which only the thread's address is always the same
        return Use(writes=_x(w.d), known=w.word & ~63 == 0xD53BD040)
    if w(19, 13) == 0xD500 >> 3 and w(12, 4) != 4:  # hints and barriers
        return Use()
    return Use(_x(w.d) + _flags(w(12, 4) == 4 and w(5, 3) < 3 and not w(16, 3)), known=False)


def _registers(w: _Word) -> Use:
    if not w(28):
        sets = w(29) if w(24) else w(29, 2) == 3
        if w(24) and w(21):  # extended, which may name sp
            return Use((w.n, *_x(w.m)), _x(w.d) + _flags() if sets else (w.d,))
        return Use(_x(w.n, w.m), _x(w.d) + _flags(sets))
    if w(24):
        return Use(_x(w.n, w.m, w.a), _x(w.d))
    match w(21, 3):
        case 0 if not w(10, 6):
            return Use(_x(w.n, w.m) + _flags(), _x(w.d) + _flags(w(29)))
        case 2:
            return Use(_x(w.n) + _x(w.m) * (not w(11)) + _flags(), _flags())
        case 4:
            return Use(_x(w.n, w.m) + _flags(), _x(w.d))
        case 6 if not (w(30) and w.m):
            return Use(_x(w.n) + _x(w.m) * (not w(30)), _x(w.d))
    return _unknown(w)


def _floating_point(w: _Word) -> Use:
    if w(24):
        return Use(_v(w.n, w.m, w.a), _v(w.d))
    if not w(21) or not w(10, 6):  # to or from a general register
        if w(16, 3) in (2, 3, 7):
            return Use(_x(w.n) + _v(w.d) * (w(16, 6) == 0b101111), _v(w.d))
        return Use(_v(w.n), _x(w.d) + _flags(w(16, 6) == 0b111110))
    if w(10, 2):
        return Use(_v(w.n, w.m) + _flags(w(10)), _flags() if w(10, 2) == 1 else _v(w.d))
    if w(12):
        return Use((), _v(w.d))
    return Use(_v(w.n) + _v(w.m) * (not w(3)), _flags()) if w(13) else Use(_v(w.n), _v(w.d))


def _simd(w: _Word) -> Use:
    def vectors(*sources: int, keeps: object) -> Use:
        return Use(_v(*sources) + _v(w.d) * bool(keeps), _v(w.d))

    upper, u = w(30) and not w(28), w(29)
    if w(31):  # SHA-3 and SHA-512
        return (
            vectors(w.n, w.m, w.a, keeps=False) if not w(23) and not w(15) else vectors(w.n, w.m, keeps=w(21, 3) != 4)
        )
    if w(24) and w(10):
        if not w(19, 4):  # an immediate, which orr and bic merge
            return vectors(keeps=w(12) and w(12, 4) < 12)
        operation = w(11, 5)
        return vectors(
            w.n, keeps=operation in (2, 6) or (u and operation in (8, 10)) or (upper and operation >> 2 == 4)
        )
    if w(24):  # by element
        if w(12, 4) in ((9, 10) if u else range(8, 14)):
            return vectors(w.n, w.m if w(23) else w.m & 15, keeps=False)
        return vectors(w.n, w.m, w.m & 15, keeps=True)
    if not w(21):
        if w(10) and not w(15) and not w(22, 2):
            return _lane_copy(w)
        if not (w(28) or w(10) or w(11) or w(15) or u):  # tbl and tbx
            return vectors(w.m, *((w.n + k) % 32 for k in range(w(13, 2) + 1)), keeps=w(12))
        return vectors(w.n, w.m, keeps=w(28) or w(10) or w(15))  # ext and the permutes replace
    if w(10):
        operation = w(11, 5)
        return vectors(w.n, w.m, keeps=operation in (15, 18, 25, 29) or (operation == 3 and u and w(22, 2)))
    if not w(11):
        return vectors(w.n, w.m, keeps=w(12, 4) in (5, 8, 9, 10, 11) or (upper and w(12, 4) in (4, 6)))
    operation = w(12, 5)
    if w(17, 4) in (0, 8):
        return vectors(w.n, keeps=not w(20) and (operation in (3, 6) or (upper and operation in (18, 20, 22))))
    return vectors(w.n, keeps=True)


def _lane_copy(w: _Word) -> Use:
    if w(29):
        return Use(_v(w.n, w.d), _v(w.d))
    if w(11, 4) in (5, 7):
        return Use(_v(w.n), _x(w.d))
    return Use((_x(w.n) if w(11) else _v(w.n)) + _v(w.d) * (w(11, 4) == 3), _v(w.d))


def _moving(
    places: Iterable[tuple[int, int]],
    steers: tuple[int, ...],
    advance: int | None,
    *,
    loads: object,
    merges: bool = False,
) -> Use:
    """`places` has a register and its byte for each byte of memory. With `merges`, a load leaves the other bytes."""
    places = list(places)
    registers = tuple(dict.fromkeys(register for register, _ in places if register != SP))
    if not loads:
        stored = tuple(None if register == SP else (register, byte) for register, byte in places)
        return Use(registers, (), steers, len(places), {MEMORY: stored}, advance)
    sources = {place: (MEMORY, number) for number, place in enumerate(places)}
    routes = {
        one: tuple(sources.get((one, byte), (one, byte) if merges else None) for byte in range(register_bytes(one)))
        for one in registers
    }
    return Use(registers * merges, registers, steers, len(places), routes, advance)


def _whole(w: _Word, size: int, *numbers: int) -> Iterable[tuple[int, int]]:
    return ((number + V * w(26), byte) for number in numbers for byte in range(size))


def _transfer(w: _Word) -> Use:
    match w(28, 2):
        case 0 if w(26):
            return _structures(w)
        case 0 if w(21, 4) in (2, 4, 6):  # ldxr, stlr and ldar
            return _moving(_whole(w, 1 << w(30, 2), w.d), (w.n,), 0, loads=w(22))
        case 1 if not w(24):  # a literal
            size = 4 << w(30, 2) if w(26) or not w(31) else 4
            return Use() if w(30, 2) == 3 else _moving(_whole(w, size, w.d), (), 0, loads=True)._replace(known=False)
        case 2 if w(26) or w(22) or not w(30):
            size = 4 << w(30, 2) if w(26) else 4 << w(31)
            pair = _moving(_whole(w, size, w.d, w.a), (w.n,), w.signed(15, 7) * size * w(23), loads=w(22))
            return pair._replace(routes=None) if w(30) and not w(26) else pair
        case 3 if w(24) or not w(21) or w(10, 2) == 2 or w(10, 12) == 0xFF0:
            return _single(w)
    return _unknown(w)._replace(reads=_x(w.d, w.a, w.m), steers=(w.n,))


def _single(w: _Word) -> Use:
    indexed = not w(24) and w(21) and w(10, 2) == 2
    steers, advance = (w.n, *_x(w.m) * indexed), w.signed(12, 9) * (not w(24) and not w(21) and w(10))
    if not w(24) and w(21) and not indexed:  # ldapr
        return _moving(_whole(w, 1 << w(30, 2), w.d), steers, 0, loads=True)
    if w(26):
        return _moving(_whole(w, 1 << w(30, 2) + 4 * w(23), w.d), steers, advance, loads=w(22))
    if w(30, 2) == 3 and w(23):  # a prefetch
        return Use(steers=steers)
    use = _moving(_whole(w, 1 << w(30, 2), w.d), steers, advance, loads=w(22, 2))
    return use._replace(routes=None) if w(23) else use  # extending a sign is computing


def _structures(w: _Word) -> Use:
    """ld1 to ld4 and st1 to st4."""
    steers, length = (w.n, *_x(w.m) * w(23)), 8 << w(30)
    if not w(24):
        shape = {0: (4, 4), 2: (4, 1), 4: (3, 3), 6: (3, 1), 7: (1, 1), 8: (2, 2), 10: (2, 1)}
        count, dealt = shape.get(w(12, 4), (1, 1))
        width = 1 << w(10, 2)
        order = [
            (first + k, lane)
            for first in range(0, count, dealt)
            for lane in range(length // width)
            for k in range(dealt)
        ]
    else:
        count, scale = (w(13) << 1 | w(21)) + 1, w(14, 2)
        width = 1 << w(10, 2) if scale == 3 else 8 if scale == 2 and w(10) else 1 << scale
        order = [(k, 0 if scale == 3 else (w(30) << 3 | w(10, 3)) // width) for k in range(count)]
    places = [(V + (w.d + k) % 32, lane * width + byte) for k, lane in order for byte in range(width)]
    advance = 0 if not w(23) else len(places) if w.m == 31 else None
    replicates = w(24) and w(14, 2) == 3
    use = _moving(places, steers, advance, loads=w(22), merges=bool(w(24)) and not replicates)
    if replicates and use.routes:
        filled = {one: (*route[:width] * (length // width), *route[length:]) for one, route in use.routes.items()}
        return use._replace(routes=filled)
    return use
