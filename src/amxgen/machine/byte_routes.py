"""Finds out whether an A64 instruction only moves whole bytes between registers, and which goes where.

The kinds of instruction listed here route bits in a way that no data can change. So running one on a few random
registers shows its routing for all of them.
"""

from functools import cache, lru_cache
from random import Random

import unicorn
from unicorn import arm64_const as arm64

from amxgen.machine.register_use import Routes, register_bytes, register_name, use_of

_TRIALS = 8
_ROUTING = (
    (0x7F2003E0, 0x2A0003E0),  # mov, with any shift
    (0x7F800000, 0x12000000),  # and with an immediate
    (0x7F800000, 0x72800000),  # movk
    (0x7F800000, 0x33000000),  # bfm
    (0x7F800000, 0x53000000),  # ubfm
    (0x7FA00000, 0x13800000),  # extr
    (0x7FFFF000, 0x5AC00000),  # rev
    (0x7F36FC00, 0x1E260000),  # fmov, to or from a general register
    (0xFF3FFC00, 0x1E204000),  # fmov
    (0x8FE08400, 0x0E000400),  # dup, ins, umov and smov
    (0xBF208C00, 0x0E000800),  # zip, uzp and trn
    (0xBFE08400, 0x2E000000),  # ext
    (0x9F3FEC00, 0x0E200800),  # rev of a vector
    (0xBF3FFC00, 0x0E212800),  # xtn
    (0xBF80FC00, 0x2F00A400),  # ushll
)
_ORR = (0xBFE0FC00, 0x0EA01C00)  # of a vector with itself, it is mov


@lru_cache(maxsize=1 << 14)
def routes_of(word: int) -> Routes | None:
    """None if the instruction computes."""
    use = use_of(word)
    if use.size:
        return use.routes
    is_mov = word & _ORR[0] == _ORR[1] and len(set(use.reads)) == 1
    if not use.writes or not (is_mov or any(word & mask == bits for mask, bits in _ROUTING)):
        return None
    random, (target,) = Random(0), use.writes
    trials = [{one: random.randbytes(register_bytes(one)) for one in use.reads} for _ in range(_TRIALS)]
    histories: dict[tuple[int, ...], tuple[int, int] | None] = {(value,) * _TRIALS: None for value in range(256)}
    for one in use.reads:
        histories |= {tuple(trial[one][byte] for trial in trials): (one, byte) for byte in range(register_bytes(one))}
    results = list(zip(*(execute(word, trial, (target,))[target] for trial in trials), strict=True))
    return {target: tuple(histories[one] for one in results)} if all(one in histories for one in results) else None


@cache
def _engine() -> unicorn.Uc:
    engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    engine.ctl_set_tcg_buffer_size(1 << 20)
    engine.ctl_set_cpu_model(arm64.UC_CPU_ARM64_MAX)
    engine.mem_map(0, 1 << 14)
    return engine


def execute(word: int, registers: dict[int, bytes], wanted: tuple[int, ...]) -> dict[int, bytes]:
    """What some registers hold after one instruction. Raises UcError if it is none."""
    engine = _engine()

    def number(register: int) -> int:
        return int(getattr(arm64, f"UC_ARM64_REG_{register_name(register).upper()}"))

    engine.mem_write(0, word.to_bytes(4, "little"))
    engine.ctl_remove_cache(0, 4)
    for register, content in registers.items():
        engine.reg_write(number(register), int.from_bytes(content, "little"))
    engine.emu_start(0, 4)
    return {one: engine.reg_read(number(one)).to_bytes(register_bytes(one), "little") for one in wanted}
