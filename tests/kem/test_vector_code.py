"""Compares each function that works on whole vectors with its definition, built for the host and for AArch64."""

import ctypes

import numpy as np
import pytest

from amxgen.isa import Generation
from amxgen.machine import kem_library
from amxgen.machine.cpu import Cpu
from amxgen.machine.toolchain import ELF, build_image
from building import WARNINGS

ROOM, ARRAYS, UNTOUCHED = 1 << 14, 3, 0x5A
SLACK = 7
"""The values after a ternary polynomial that may be read and overwritten."""
SIZES = [*range(2, 43), 509, 677, 701, 821]


class Machine:
    """Calls a function on copies of the arrays, and copies them back.

    Each copy ends where its room does, so the strict AArch64 core faults on a read of even one byte more.
    """

    def __init__(self, call, rooms):
        self.call, self.rooms = call, rooms

    def __call__(self, function, *arguments):
        numbers, copies, rooms = [], [], iter(self.rooms)
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                address, memory = next(rooms)
                memory[:], place = UNTOUCHED, slice(ROOM - argument.nbytes, ROOM)
                memory[place] = argument.view(np.uint8)
                copies.append((argument, memory, place))
            numbers.append(address + place.start if isinstance(argument, np.ndarray) else argument)
        self.call(f"amxkem_{function}", *numbers)
        for argument, memory, place in copies:
            argument.view(np.uint8)[:], memory[place] = memory[place], UNTOUCHED
            assert (memory == UNTOUCHED).all(), f"{function} writes outside an array"


@pytest.fixture(scope="module")
def host(portable):
    memories = [np.zeros(ROOM + 256, np.uint8) for _ in range(ARRAYS)]
    return Machine(
        lambda function, *numbers: portable[function](*map(ctypes.c_size_t, numbers)),
        [(memory.ctypes.data, memory) for memory in memories],
    )


@pytest.fixture(scope="module")
def aarch64():
    sources = [kem_library.ROOT / f"src/{name}.c" for name in ("packing", "sort", "ntru_ternary", "aes")]
    objects = kem_library.objects(sources, (*ELF, "-std=c11", *kem_library.INCLUDES, *WARNINGS, "-O2"))
    cpu = Cpu(build_image(objects), Generation.M1, strict=True)
    regions = [cpu.allocate(f"array {number}", ROOM) for number in range(ARRAYS)]
    machine = Machine(cpu.call, [(region.address, region.data) for region in regions])
    machine.cpu = cpu
    return machine


@pytest.fixture(params=["host", "aarch64"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def with_slack(coefficients):
    return np.array([*coefficients, *[0xA5A5] * SLACK], np.uint16)


def stale(count, dtype):
    return np.full(count, 0xA5, dtype)


@pytest.mark.parametrize(("suffix", "bits"), [*(("", bits) for bits in range(1, 16)), ("_msb", 15), ("_msb", 16)])
def test_packing_at_every_width(run, generator, suffix, bits):
    order, places = ("big", np.arange(bits)[::-1]) if suffix else ("little", np.arange(bits))
    first_window = 120 // bits + 1
    for count in range(0, 96, 8) if suffix else [0, 1, *range(first_window - 1, first_window + 9), 203, 256]:
        values = generator.integers(1 << 16, size=count, dtype=np.uint16)
        expected = np.packbits((values[:, None] >> places & 1).ravel(), bitorder=order)
        packed, unpacked = stale(len(expected), np.uint8), stale(count, np.uint16)
        run(f"pack{suffix}", packed, values, count, bits)
        assert np.array_equal(packed, expected)

        packed[-1:] |= 0xFF00 >> -count * bits % 8 & 0xFF  # the spare bits
        run(f"unpack{suffix}", unpacked, packed, count, bits)
        assert np.array_equal(unpacked, values & (1 << bits) - 1)


def test_sorting_at_every_length(run, generator):
    for vectors in [*range(70), 127, 169, 205, 258] if hasattr(run, "cpu") else range(300):
        for choices in generator.integers(-(2**31), 2**31, 4096), [-(2**31), 0, 2**31 - 1]:
            values = generator.choice(choices, 4 * (vectors + vectors % 2)).astype(np.int32)
            expected = np.sort(values[: 4 * vectors])
            run("sort", values, vectors)
            assert np.array_equal(values[: 4 * vectors], expected)


def test_sampling_trits(run, generator):
    for random in [np.arange(256), *(generator.integers(256, size=n - 1) for n in SIZES)]:
        n, expected = len(random) + 1, np.append(random % 3, 0)
        trits = stale(n + SLACK, np.uint16)
        run("sample_trits", trits, random.astype(np.uint8), n)
        assert np.array_equal(trits[:n], expected)

        signed = (expected + 1) % 3 - 1
        signed[::2] *= -1 if signed[:-1] @ signed[1:] < 0 else 1
        trits = stale(n + SLACK, np.uint16)
        run("sample_correlated_trits", trits, random.astype(np.uint8), n)
        assert np.array_equal(trits[:n], signed % 3)


@pytest.mark.parametrize(("n", "weight"), [(5, 2), (9, 8), (13, 0), (37, 10), (509, 254), (677, 254), (821, 510)])
def test_sampling_a_fixed_weight(run, generator, n, weight):
    random = generator.integers(256, size=(n - 1) * 30 // 8, dtype=np.uint8)
    keys = np.unpackbits(random, bitorder="little").reshape(-1, 30) @ (4 << np.arange(30))
    keys[: weight // 2] += 1
    keys[weight // 2 : weight] += 2
    trits = stale(n + SLACK, np.uint16)
    run("sample_fixed_weight", trits, random, n, weight, stale(n + 3, np.int32))
    assert trits[:n].tolist() == [*np.sort(keys.astype(np.int32)) & 3, 0]


@pytest.mark.parametrize("last", [0, 1, 2**14 - 2, 2**14 - 1])
def test_every_coefficient_reduces_to_its_trit(run, last):
    for coefficients in np.arange(2**14).reshape(4, -1):
        a = with_slack([*coefficients, last])
        run("reduce_to_trits", a, len(a) - SLACK)
        assert a[:-SLACK].tolist() == [*(coefficients - last) % 3, 0]


def test_trits_to_signed_to_bytes_and_back(run, generator):
    every_five = (np.arange(243)[:, None] // 3 ** np.arange(5) % 3).ravel()
    for given in [every_five, *(generator.integers(3, size=n - 1) for n in SIZES)]:
        n, trits = len(given) + 1, with_slack([*given, 0])
        expected = np.pad(given, (0, -len(given) % 5)).reshape(-1, 5) @ 3 ** np.arange(5)
        signed, unpacked = stale(n + SLACK, np.int16), stale(n + SLACK, np.uint16)
        packed = stale(len(expected), np.uint8)
        run("trits_to_signed", signed, trits, n)
        run("pack_trits", packed, trits, n)
        run("unpack_trits", unpacked, packed, n)
        assert signed[:n].tolist() == [*(given + 1) % 3 - 1, 0]
        assert np.array_equal(packed, expected)
        assert np.array_equal(unpacked[:n], trits[:n])


@pytest.mark.parametrize(
    ("key_bytes", "known"), [(16, "69c4e0d86a7b0430d8cdb78070b4c55a"), (32, "8ea2b7ca516745bfeafc49904b496089")]
)
def test_a_run_of_counters_is_its_blocks_one_by_one(aarch64, key_bytes, known):
    """The first block is the example in appendix C of FIPS 197."""
    first, step = np.frombuffer(bytes(range(0, 256, 17)), np.uint32), np.array([1, 2**31, 0, 2**32 - 3], np.uint32)
    schedule = stale(2048, np.uint8)
    aarch64("aes_start", schedule, np.arange(key_bytes, dtype=np.uint8), key_bytes)

    def encrypt(start, blocks):
        out = stale(16 * blocks, np.uint8)
        aarch64.cpu["q0"], aarch64.cpu["q1"] = (int.from_bytes(one.tobytes(), "little") for one in (start, step))
        aarch64("aes_counters", schedule, out, blocks)
        return out.tobytes()

    singly = b"".join(encrypt(first + step * np.uint32(block), 1) for block in range(25))
    assert singly[:16].hex() == known
    for blocks in range(26):
        assert encrypt(first, blocks) == singly[: 16 * blocks]
