"""Compares NTRU's inversion by the norm, on the emulator, with the portable path's inversion."""

import ctypes
import shutil
from ctypes import c_size_t, c_void_p

import numpy as np
import pytest

from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import kem_library
from amxgen.selftest import known_answers as kat
from kem.support import PATH_NUMBERS, RANDOM_SOURCE, SOCS, Kem, on_path

SETS = {509: "ntruhps2048509", 677: "ntruhps2048677", 701: "ntruhrss701", 821: "ntruhps4096821"}


class Parameters(ctypes.Structure):
    _fields_ = ("kernels", c_size_t), ("n", c_size_t), ("q_bits", ctypes.c_uint), ("is_hrss", ctypes.c_bool)


def by_norm(library, path, a, f):
    n, job = len(a), ctypes.create_string_buffer(4096)
    library.amxkem_kernels.restype = library.amxkem_take.restype = c_void_p
    assert library.amxkem_start(job, c_void_p(library.amxkem_kernels(PATH_NUMBERS[path]))) & 1

    def take(count):
        start = ctypes.cast(library.amxkem_take(job, c_size_t(2 * count)), ctypes.POINTER(ctypes.c_uint16))
        memory = np.ctypeslib.as_array(start, (count + 32,))
        memory[:] = 0xA5A5
        return memory[:count]

    scratch, *buffers = take(1 << 14), *(take(n) for _ in range(4))
    buffers[1][:], buffers[3][:] = a, f
    with on_path(library, path):
        parameters = Parameters(list(SETS).index(n), n)
        library.amxkem_invert_by_norm(job, parameters, scratch.ctypes, *(one.ctypes for one in buffers))
    inverses = buffers[0].astype(int), buffers[2].astype(int)
    library.amxkem_finish(job)
    return inverses


def times(a, b):
    return np.append(np.convolve(a, b), 0).reshape(2, len(a)).sum(axis=0)


def reduced(a, modulus):
    return (a - a[-1]) % modulus


def by_division_steps(library, a, prime):
    given, inverse = np.zeros((2, len(a) + 32), np.uint16)
    given[: len(a)] = reduced(a, prime)
    library[f"amxkem_invert_mod{prime}"](inverse.ctypes, given.ctypes, c_size_t(len(a)))
    return inverse[: len(a)].astype(int)


def by_newton(library, a):
    inverse = by_division_steps(library, a, 2)
    for _ in range(4):
        inverse = (2 * inverse - times(times(a, inverse) % 2**16, inverse)) % 2**16
    return inverse


def inputs(n, modulus):
    """Those with no inverse come first."""
    one, top, generator = np.eye(n, dtype=int), modulus - 1, np.random.default_rng(n)
    multiples = generator.integers(modulus, size=n) * (2 if modulus > 3 else 0) % modulus
    yield from (np.zeros(n, int), np.full(n, top), multiples)
    yield from (one[0], top * one[0], top * one[-2], one[-1], top * (1 - one[-1]), one[0] + top * one[1])
    yield top * (np.arange(n) % 2)
    yield from generator.integers(modulus, size=(6, n))


@pytest.mark.parametrize("n", SETS)
def test_the_inverses_are_the_portable_ones(library, n):
    unit = [1] + [0] * (n - 1)
    for number, (a, f) in enumerate(zip(inputs(n, 2**16), inputs(n, 3), strict=True)):
        expected = reduced(by_newton(library, a), 2**16), reduced(by_division_steps(library, f, 3), 3)
        products = reduced(times(a, expected[0]), 2**16).tolist(), reduced(times(f, expected[1]), 3).tolist()
        assert products == (unit if number >= 3 else [0] * n,) * 2, number
        for path in SOCS:
            a_inverse, f_inverse = by_norm(library, path, a, f)
            assert np.array_equal((reduced(a_inverse, 2**16), reduced(f_inverse, 3)), expected), (number, path)


@pytest.mark.parametrize("byte", [0, 1, 2, 0xFF])
@pytest.mark.parametrize("name", SETS.values())
def test_every_path_makes_the_same_keys_from_stuck_randomness(library, name, byte):
    source = RANDOM_SOURCE(lambda _, out, size: not ctypes.memset(out, byte, size))
    library.amxkem_use_random(source, None)
    keys = []
    try:
        for path in kem_library.PATHS:
            with on_path(library, path):
                keys.append(Kem(library, name).keypair())
    finally:
        library.amxkem_use_random(None, None)
    assert keys[0] == keys[1] == keys[2]


def test_a_folder_without_the_kernels_for_trits_still_gives_the_known_answers(tmp_path):
    (tmp_path / "m1").mkdir()
    for name in kem_library.kernel_names():
        for suffix in (".c", ".h") * (name != "ntru_mul_trits_701"):
            shutil.copy(SHIPPED / "m1" / f"{name}{suffix}", tmp_path / "m1")
    program = kat.Program("m1", tmp_path)
    assert b"amx_ntru_mul_trits" not in program._file.read_bytes()
    for scheme in map(kem_library.find_scheme, SETS.values()):
        assert kat.judge(scheme, "m1", program.response_text(scheme, 1)).matches
