"""Compares the audit's reading of A64 with Unicorn's, on constants and on pointers whose bases it does not know."""

import random

import pytest
import unicorn
from unicorn import arm64_const as arm64

from amxgen.audit import a64
from amxgen.audit.values import SLOT_BITS, WORD, Opaque, add, base

CODE, DATA, DATA_BYTES = 0x4000_0000, 0x10_0000, 0x2_0000
REGISTERS = {n: getattr(arm64, f"UC_ARM64_REG_X{n}") for n in range(31)} | {a64.SP: arm64.UC_ARM64_REG_SP}
CLASSES = [(mask, bits) for mask, bits, _ in a64._CLASSES[1:]]
MEMORY_CLASSES, BRANCH_TO_REGISTER = (0x38000000, 0x28000000), 0xD61F0000


class Recorder:
    def __init__(self, memory):
        self.memory, self.decided = memory, True

    def here(self):
        return CODE

    def decide(self, condition):
        self.decided = not isinstance(condition, Opaque)
        return self.decided and condition

    def jump(self, target):
        return target - CODE

    def load(self, address, size):
        return int.from_bytes(self.memory[self._offset(address) :][:size], "little")

    def store(self, address, size, value):
        self.memory[self._offset(address) : self._offset(address) + size] = value.to_bytes(size, "little")

    def _offset(self, address):
        if not DATA <= address < DATA + DATA_BYTES - 8:
            raise IndexError
        return address - DATA


def concrete(value, bases):
    return sum((value >> SLOT_BITS * slot & WORD) * factor for slot, factor in enumerate([1, *bases])) & WORD


def some_value(rng, bits, with_pointers):
    if bits in MEMORY_CLASSES:
        return DATA + 0x8000 + 16 * rng.randrange(64) if rng.random() < 0.7 else rng.randrange(64)
    if bits == BRANCH_TO_REGISTER:
        return CODE + 4 * rng.randrange(1, 64)
    if with_pointers and rng.random() < 0.6:
        return add(
            base(rng.randrange(2)), rng.choice([0, 0, rng.getrandbits(16) << 48]) + rng.randrange(-99, 999) & WORD
        )
    return rng.choice([rng.getrandbits(64), rng.getrandbits(5), WORD, 1 << 63, 1 << 31, 0, rng.getrandbits(8) << 56])


@pytest.mark.parametrize("with_pointers", [False, True])
@pytest.mark.parametrize(("mask", "bits"), CLASSES, ids=lambda number: f"{number:08x}")
def test_whatever_is_known_is_what_unicorn_computes(mask, bits, with_pointers):
    rng, compared = random.Random(bits), 0
    engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    engine.ctl_set_cpu_model(arm64.UC_CPU_ARM64_MAX)
    engine.mem_map(CODE - (1 << 27), 1 << 28)
    engine.mem_map(DATA, DATA_BYTES)
    memory = bytearray(rng.randbytes(DATA_BYTES))
    engine.mem_write(DATA, bytes(memory))
    for _ in range(300):
        word = rng.getrandbits(32) & ~mask | bits
        word &= rng.choice([-1, -1, mask | ~0xFC00])  # unshifted operands are the ones that keep a pointer known
        if (step := a64.step_for(word)) is None or (bits == BRANCH_TO_REGISTER and word >> 5 & 31 == 31):
            continue
        bases = [rng.randrange(1 << 32, 1 << 47, 128) for _ in range(2)]
        before = [some_value(rng, bits, with_pointers) for _ in range(34)] + [rng.getrandbits(4)]
        before[a64.ZERO] = 0
        registers, machine = list(before), Recorder(memory)
        try:
            distance = step(registers, machine)
        except IndexError:
            continue
        for number, name in REGISTERS.items():
            engine.reg_write(name, concrete(before[number], bases))
        engine.reg_write(arm64.UC_ARM64_REG_NZCV, before[a64.FLAGS] << 28)
        engine.mem_write(CODE, word.to_bytes(4, "little"))
        engine.ctl_remove_cache(CODE, CODE + 4)
        engine.emu_start(CODE, 0, count=1)

        for number, name in REGISTERS.items():
            if not isinstance(registers[number], Opaque):
                assert concrete(registers[number], bases) == engine.reg_read(name), f"{word:#x}: register {number}"
        if not isinstance(registers[a64.FLAGS], Opaque):
            assert registers[a64.FLAGS] == engine.reg_read(arm64.UC_ARM64_REG_NZCV) >> 28, f"{word:#x}: flags"
        if machine.decided:
            assert CODE + (4 if distance is None else distance) == engine.reg_read(arm64.UC_ARM64_REG_PC), hex(word)
        if not with_pointers and word & 0x9F000000 != 0x90000000:  # adrp's page is the linker's to choose
            assert not any(isinstance(value, Opaque) for value in registers), hex(word)
        compared += 1
    assert compared >= 5
    assert engine.mem_read(DATA, DATA_BYTES) == memory
