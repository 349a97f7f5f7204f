"""Runs whole operations as AArch64 machine code in Unicorn, with the `.S` kernels and the crypto instructions."""

import ctypes
import random
from functools import cache

import numpy as np
import pytest
import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from amxgen import native
from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import kem_library, kem_machine
from amxgen.machine.kem_library import PORTABLE
from amxgen.selftest import known_answers as kat
from building import WARNINGS
from kem.support import HERE, NAMES, PATH_NUMBERS

SMALL = [name for name in NAMES if "frodo" not in name]
WITHOUT_CRYPTO = ("-O2", "-mcpu=generic")
LEAKS = "leak_by_branch", "leak_by_address", "leak_on_stack"


@cache
def image(path, flags):
    return kem_machine.build(SHIPPED, path, (*WARNINGS, *flags), [HERE / "leaks.c"], LEAKS)


class Machine(kem_machine.Machine):
    def __init__(self, name, path, flags=("-O2",)):
        super().__init__(image(path, flags), kem_library.find_scheme(name), path)
        assert self.cpu.call("amxkem_path_in_use").result == PATH_NUMBERS[path]
        self.runs = []

    def run(self, operation):
        self.runs.append(super().run(operation, record=True))
        return self.runs[-1]

    def randomise(self, seed, part=slice(None)):
        self.random.data[part] = np.frombuffer(random.Random(seed).randbytes(8192), np.uint8)[part]

    def watch(self):
        """A number that from now on takes in every branch taken and every address that the core touches."""
        hooks, self.digest = native.load_library("trace_digest", [HERE / "trace_digest.c"]), ctypes.c_uint64()
        kinds = {"on_block": unicorn.UC_HOOK_BLOCK, "on_access": unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE}
        for name, kind in kinds.items():
            callback, handle = ctypes.cast(hooks[name], ctypes.c_void_p), ctypes.byref(ctypes.c_size_t())
            everywhere = ctypes.c_uint64(1), ctypes.c_uint64(0)
            assert not uclib.uc_hook_add(
                self.cpu.engine._uch, handle, kind, callback, ctypes.byref(self.digest), *everywhere
            )
        self.cpu.engine.ctl_flush_tb()
        return self

    def observe(self, action):
        self.digest.value = 0
        run = action()
        return self.digest.value, run.instructions, run.trace.operands.tobytes()

    def leftovers(self, action):
        self.cpu.stack.data[:] = self.arena.data[:] = 0
        action()
        return self.cpu.stack.data.tobytes() + self.arena.data.tobytes()


@pytest.mark.parametrize("path", kem_library.PATHS)
@pytest.mark.parametrize("name", [*SMALL, "frodokem640aes", "efrodokem640shake"])
def test_the_first_record(name, path):
    machine = Machine(name, path)
    assert kat.judge(machine.sizes, path, machine.first_record()).matches
    assert [len(run.trace) > 0 for run in machine.runs] == [path != PORTABLE] * 3


@pytest.mark.parametrize("name", ["ntruhps2048509", "lightsaber", "frodokem640aes"])
def test_the_first_record_without_the_crypto_instructions(name):
    machine = Machine(name, PORTABLE, WITHOUT_CRYPTO)
    assert kat.judge(machine.sizes, PORTABLE, machine.first_record()).matches


def words_of(built, symbol=None):
    """The instructions of one function, or all of them."""
    (code,) = (segment for segment in built.segments if segment.executable)
    words = np.frombuffer(code.content, np.uint32)
    if symbol is None:
        return words
    start = built.address(symbol)
    end = min(address for address in (*built.symbols.values(), code.address + code.size) if address > start)
    return words[(start - code.address) // 4 : (end - code.address) // 4]


def test_the_crypto_instructions_are_used_where_present():
    encodings = {
        "aese": (0xFFFFFC00, 0x4E284800),
        "eor3": (0xFFE08000, 0xCE000000),
        "bcax": (0xFFE08000, 0xCE200000),
        "rax1": (0xFFE0FC00, 0xCE608C00),
        "xar": (0xFFE00000, 0xCE800000),
    }

    def used(flags):
        words = words_of(image(PORTABLE, flags))
        return {name for name, (mask, value) in encodings.items() if np.any(words & mask == value)}

    assert used(("-O2",)) == set(encodings)
    assert used(WITHOUT_CRYPTO) == set()


@pytest.mark.parametrize("function", ["toeplitz", "amxkem_rows_times_s", "amxkem_add_s_times_rows"])
def test_the_portable_products_use_neon_multiply_accumulate(function):
    words = words_of(image(PORTABLE, ("-O2",)), function)
    by_vector, by_lane = words & 0xFFE0FC00 == 0x4E609400, words & 0xFFC0F400 == 0x6F400000
    assert np.count_nonzero(by_vector | by_lane) >= 14


SECRET_CASES = [
    *((name, path) for name in ("ntruhps2048509", "ntruhrss701", "saber") for path in ("m1", PORTABLE)),
    ("frodokem640aes", "m3"),
    ("frodokem640aes", PORTABLE),
]


@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize(("name", "path"), SECRET_CASES)
def test_branches_and_addresses_are_the_same_for_any_secret_and_for_a_forgery(name, path, level):
    machine = Machine(name, path, (level,)).watch()

    def exchange(seed, forge):
        machine.randomise(seed)
        seen = [machine.observe(lambda: machine.run("keypair")), machine.observe(lambda: machine.run("enc"))]
        sent = machine.ss.data.copy()
        machine.ct.data[0] ^= forge
        seen.append(machine.observe(lambda: machine.run("dec")))
        assert np.array_equal(sent, machine.ss.data) != forge
        return seen

    assert exchange(1, False) == exchange(2, True)


@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize(("name", "path"), SECRET_CASES)
def test_no_secret_is_left_in_memory(name, path, level):
    """With the public values the same, two secrets must leave the same stack and the same arena."""
    machine = Machine(name, path, (level,))
    not_the_seed_of_a = slice(32, None) if name == "saber" else slice(0, 48) if "frodo" in name else slice(None)
    before_the_public_key = slice(0, 16) if "frodo" in name else slice(0, 100)
    batch = "4" if "frodo" in name and path != PORTABLE else ""

    def after(operation, seed):
        if operation == "dec":
            machine.sk.data[before_the_public_key] ^= seed
            machine.sk.data[-200:-100] ^= seed * ("frodo" in name)
        machine.randomise(seed, not_the_seed_of_a if operation == "keypair" else slice(None))
        return machine.leftovers(lambda: machine.run(operation + batch * (operation != "keypair")))

    for operation in "keypair", "enc", "dec":
        same = after(operation, 0) == after(operation, 1)
        assert same, operation


@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_leak_is_found(leak):
    machine = Machine("saber", PORTABLE).watch()
    measure = machine.leftovers if leak == "leak_on_stack" else lambda action: machine.observe(action)[0]

    def with_secret(byte):
        machine.sk.data[0] = byte
        return hash(measure(lambda: machine.cpu.call(leak, machine.sk)))

    assert with_secret(0) == with_secret(0) != with_secret(1)
