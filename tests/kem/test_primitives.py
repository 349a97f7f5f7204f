"""Compares each part of the schemes with an independent definition."""

import ctypes
import hashlib
from ctypes import c_size_t

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from amxgen.workflows.catalogue import find_kernel

HASHES = [hashlib.shake_128, hashlib.shake_256, hashlib.sha3_256, hashlib.sha3_512]
NTRU_SIZES = [509, 677, 701, 821]
seeds = st.integers(0, 2**32)


def padded(values, dtype=np.uint16):
    """A copy, aligned and with slack."""
    values = np.ravel(values)
    memory = np.full(len(values) + 256, 0x5A, dtype)
    start = -memory.ctypes.data % 128 // memory.itemsize
    memory[start : start + len(values)] = values
    return memory[start : start + len(values)]


def call(function, *arguments):
    function(*(one.ctypes if isinstance(one, np.ndarray) else c_size_t(one) for one in arguments))


@given(st.integers(0, 3), st.lists(st.integers(0, 200), max_size=4), st.lists(st.integers(0, 200), max_size=4), seeds)
@example(0, [168], [168, 1], 0)
@example(1, [135], [136], 0)
def test_both_ways_of_a_sponge_match_hashlib_however_they_are_cut(portable, kind, taken, given_out, seed):
    messages = np.random.default_rng(seed).integers(256, size=(2, sum(taken)), dtype=np.uint8)
    references = [HASHES[kind](message.tobytes()) for message in messages]
    given_out = given_out if kind < 2 else [references[0].digest_size]
    sponge, outputs = padded(np.zeros(512), np.uint8), np.zeros((2, sum(given_out)), np.uint8)
    call(portable.amxkem_sponge_start, sponge, kind)
    for function, data, cuts in (
        (portable.amxkem_absorb, messages, taken),
        (portable.amxkem_squeeze, outputs, given_out),
    ):
        for end, size in zip(np.cumsum(cuts), cuts, strict=True):
            call(function, sponge, data[0, end - size :], data[1, end - size :], size)
    for output, reference in zip(outputs, references, strict=True):
        assert output.tobytes() == (reference.digest(len(output)) if kind < 2 else reference.digest())


@given(st.integers(1, 210), st.sampled_from([2, 2**31]), seeds)
def test_the_network_sorts(portable, vectors, bound, seed):
    values = padded(np.random.default_rng(seed).integers(-bound, bound, 4 * vectors), np.int32)
    expected = np.sort(values)
    call(portable.amxkem_sort, values, vectors)
    assert np.array_equal(values, expected)


def test_the_network_sorts_every_input_of_zeros_and_ones(portable):
    for bits in range(1 << 12):
        values = padded([bits >> i & 1 for i in range(12)], np.int32)
        call(portable.amxkem_sort, values, 3)
        assert values.tolist() == [0] * (12 - bits.bit_count()) + [1] * bits.bit_count()


@pytest.mark.parametrize("n", NTRU_SIZES)
@pytest.mark.parametrize("prime", [2, 3])
def test_inverses(portable, n, prime):
    extremes = [np.eye(n - 1, dtype=int)[0], np.eye(n - 1, dtype=int)[-1] * (prime - 1), np.full(n - 1, prime - 1)]
    for coefficients in [*extremes, *np.random.default_rng(n).integers(prime, size=(20, n - 1))]:
        a, inverse = padded([*coefficients, 0]), padded(np.zeros(n))
        call(portable[f"amxkem_invert_mod{prime}"], inverse, a, n)
        product = np.append(np.convolve(a.astype(int), inverse), 0).reshape(2, n).sum(axis=0)
        assert ((product - product[-1]) % prime).tolist() == [1] + [0] * (n - 1)


@given(st.integers(1, 15), st.integers(0, 200), st.booleans(), seeds)
def test_packing(portable, bits, count, msb, seed):
    count, bits, suffix, order = (count // 8 * 8, 15 + bits % 2, "_msb", "big") if msb else (count, bits, "", "little")
    values = padded(np.random.default_rng(seed).integers(1 << 16, size=count))
    stream = values[:, None] >> np.arange(bits)[:: -1 if msb else 1] & 1
    expected = np.packbits(stream.ravel(), bitorder=order)
    packed, unpacked = padded(np.full(len(expected) + 1, 77), np.uint8), padded(np.zeros(count))
    call(portable[f"amxkem_pack{suffix}"], packed, values, count, bits)
    call(portable[f"amxkem_unpack{suffix}"], unpacked, packed, count, bits)
    assert packed.tolist() == [*expected, 77]
    assert np.array_equal(unpacked, values & (1 << bits) - 1)


def test_every_byte_unpacks_to_its_digits_in_base_three(portable):
    trits = padded(np.zeros(5 * 256 + 1))
    call(portable.amxkem_unpack_trits, trits, np.arange(256, dtype=np.uint8), len(trits))
    assert trits.tolist() == [byte // 3**place % 3 for byte in range(256) for place in range(5)] + [0]


BASELINES = [
    *(f"ntru_mul_{n}" for n in NTRU_SIZES),
    *(f"saber_{kind}_{rank}" for kind in ("matvec", "matvec_t", "inner") for rank in (2, 3, 4)),
    *(f"frodo_{kind}_{n}" for kind in ("as", "sa", "sa4", "sample") for n in (640, 976, 1344)),
]


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_meets_the_specification_of_its_kernel(portable, name):
    kernel, generator = find_kernel(name).trace({}), np.random.default_rng(0)
    given = {one.name: generator.integers(1 << 16, size=one.shape, dtype=np.uint16) for one in kernel.arguments}
    expected = kernel.expected({one.name: given[one.name] for one in kernel.inputs})
    buffers = {name: padded(values) for name, values in given.items()}
    call(portable[f"amxkem_portable_{name}"], *buffers.values(), padded(np.zeros(12288), np.uint8))
    (output,) = kernel.outputs
    difference = buffers[output.name] ^ np.ravel(expected[output.name])
    assert not np.any(difference & (1 << output.bits) - 1)


def test_the_system_fills_a_long_request_with_fresh_bytes(portable):
    first, second = (ctypes.create_string_buffer(1000) for _ in range(2))
    assert [portable.amxkem_system_random(None, buffer, c_size_t(1000)) for buffer in (first, second)] == [0, 0]
    assert all(first.raw[at : at + 20] != second.raw[at : at + 20] for at in range(0, 1000, 20))
