"""Tests the public header as a C program uses it."""

import ctypes
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import pytest

from amxgen import native
from amxgen.machine import kem_library
from amxgen.machine.kem_library import INCLUDES, PATHS, ROOT
from kem.support import (
    HERE,
    NAMES,
    NO_MEMORY,
    NO_RANDOMNESS,
    OK,
    PATH_NUMBERS,
    UNSUPPORTED,
    Kem,
    flip,
    on_path,
    randomness,
    write_stand_in_headers,
)


def rejection_secret(name, ct, sk, size):
    """As each specification defines it."""
    if name.startswith("ntru"):
        return hashlib.sha3_256(sk[-32:] + ct).digest()
    if name.endswith("saber"):
        return hashlib.sha3_256(sk[-32:] + hashlib.sha3_256(ct).digest()).digest()
    return (hashlib.shake_128 if "640" in name else hashlib.shake_256)(ct + sk[:size]).digest(size)


@pytest.mark.parametrize("name", NAMES)
def test_a_tampered_ciphertext_gives_the_rejection_secret(portable, name):
    kem = Kem(portable, name)
    with randomness(portable, name):
        pk, sk = kem.keypair()
        ct, ss = kem.enc(pk)
    assert kem.dec(ct, sk) == ss
    last = 8 * len(ct) - 1  # in NTRU's padding, and in FrodoKEM's salt
    bits = [0, last - 8 * 70, last] if "frodo" in name else [*range(0, last, 97), *range(last - 8, last + 1)]
    for tampered in (flip(ct, bit) for bit in bits):
        assert kem.dec(tampered, sk) == rejection_secret(name, tampered, sk, len(ss))


@pytest.mark.parametrize("name", ["ntruhps2048509", "ntruhps2048677", "ntruhps4096821"])
def test_ntru_hps_rejects_a_message_of_the_wrong_weight(portable, name):
    kem = Kem(portable, name)
    _, sk = kem.keypair()
    zero = bytes(kem.sizes.ct)  # r = m = 0, so the weight is all that is wrong
    assert kem.dec(zero, sk) == rejection_secret(name, zero, sk, 32)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", ["frodokem640aes", "efrodokem976shake", "frodokem1344shake"])
def test_a_batch_equals_four_single_calls(library, portable, name, path):
    single, batched = Kem(portable, name), Kem(library, name)
    with randomness(portable, 1):
        pk, sk = single.keypair()
    with randomness(portable, 2):
        cts, secrets = map(list, zip(*(single.enc(pk) for _ in range(4)), strict=True))
    with on_path(library, path), randomness(library, 2):
        assert batched.enc4(pk) == [b"".join(cts), b"".join(secrets)]
        for way in 1, 2:
            cts[way] = flip(cts[way], way)
            secrets[way] = rejection_secret(name, cts[way], sk, len(secrets[way]))
        assert batched.dec4(b"".join(cts), sk) == b"".join(secrets)


@pytest.mark.parametrize("name", NAMES)
def test_nists_names_lead_to_their_own_parameter_set(portable, name):
    kem = Kem(portable, name)
    pk, sk, ct, ss = (ctypes.create_string_buffer(size) for size in astuple(kem.sizes)[1:])
    received = ctypes.create_string_buffer(kem.sizes.ss)
    assert portable[f"amxkem_{name}_keypair"](pk, sk) == portable[f"amxkem_{name}_enc"](ct, ss, pk) == OK
    assert portable[f"amxkem_{name}_dec"](received, ct, sk) == OK
    assert ss.raw == received.raw == kem.dec(ct.raw, sk.raw)


def test_randomness_comes_from_the_system_unless_it_is_replaced(portable):
    kem = Kem(portable, "lightsaber")

    def seeded():
        with randomness(portable, 0):
            return kem.keypair()

    assert seeded() == seeded()
    assert kem.keypair() != kem.keypair()


@pytest.mark.parametrize(
    ("name", "operation", "draws"),
    [
        ("ntruhrss701", "keypair", 2),
        ("ntruhps2048509", "enc", 1),
        ("saber", "keypair", 3),
        ("saber", "enc", 1),
        ("frodokem640aes", "keypair", 1),
        ("frodokem640aes", "enc4", 4),
    ],
)
def test_nothing_is_written_if_randomness_fails(portable, name, operation, draws):
    first, second, pk = (ctypes.create_string_buffer(1 << 16) for _ in range(3))
    for granted in range(draws):
        with randomness(portable, 0, granted):
            assert portable[f"amxkem_{operation}"](Kem(portable, name).scheme, first, second, pk) == NO_RANDOMNESS
        assert first.raw == second.raw == bytes(1 << 16)


def test_what_is_missing_is_unsupported(portable):
    saber, unknown = Kem(portable, "saber").scheme, portable.amxkem_scheme_named(b"kyber")
    assert unknown is None
    assert portable.amxkem_keypair(unknown, None, None) == UNSUPPORTED
    assert portable.amxkem_enc4(saber, None, None, None) == portable.amxkem_dec4(saber, None, None, None) == UNSUPPORTED
    assert [portable.amxkem_use_path(path) for path in (PATH_NUMBERS["m1"], 99)] == [UNSUPPORTED] * 2
    assert portable.amxkem_path_in_use() == PATH_NUMBERS["portable"]


def test_each_thread_has_its_own_path_and_randomness(library):
    def exchange(task):
        name, path = task
        kem = Kem(library, name)
        with on_path(library, path), randomness(library, name):
            pk, sk = kem.keypair()
            results = [kem.dec(kem.enc(pk)[0], sk) for _ in range(5)]
            assert library.amxkem_path_in_use() == PATH_NUMBERS[path]
        return results

    names = ["saber", "ntruhrss701"] * 2
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(exchange, [(name, path) for name in names for path in PATHS]))
    assert results == [exchange((name, "portable")) for name in names for _ in PATHS]


def bare_library(folder, valid_on):
    """Built as for a real chip, but with stand-ins for the kernels and the system."""
    table = ROOT / "src/kernels.c"
    rest = [source for source in kem_library.library_sources() if source.name not in ("system.c", table.name)]
    objects = kem_library.host_objects([*rest, kem_library.BARE_SYSTEM, HERE / "stand_in_kernels.c"], INCLUDES)
    flags = *INCLUDES, *write_stand_in_headers(folder, valid_on)
    native.zig("cc", *native.HOST, "-shared", *flags, table, *objects, "-o", folder / "bare.so")
    return ctypes.CDLL(folder / "bare.so")


M1, M2, M3, M3_PRO, M3_MAX, M4, M4_PRO = (
    0x1B588BB3,
    0xDA33D83D,
    0xFA33415E,
    0x5F4DEA93,
    0x72015832,
    0x6F5129AC,
    0x17D5B93A,
)


@pytest.mark.parametrize(
    ("valid_on", "best"),
    [
        (
            lambda name, soc: 0b1111 if soc == "m1" else 0b1100,
            {M1: "m1", M2: "m1", M3: "m3", M3_PRO: "m3", M3_MAX: "m3", M4: "m3", M4_PRO: "m3", 0: "portable"},
        ),
        (
            lambda name, soc: {("frodo_sb4_976", "m3"): 0b0100, ("saber_inner_3", "m1"): 0b1001}.get(
                (name, soc), 0b1100 | (soc == "m1") * 3
            ),
            {M1: "m1", M2: "portable", M3: "m3", M4: "m1", 0x12345678: "portable"},
        ),
    ],
)
def test_a_path_is_taken_only_if_all_its_kernels_are_valid_on_the_chip(tmp_path, valid_on, best):
    library = bare_library(tmp_path, valid_on)
    for family, path in best.items():
        library.pretend_chip(ctypes.c_uint32(family), False)
        assert library.amxkem_path_in_use() == PATH_NUMBERS[path]
        assert library.amxkem_use_path(PATH_NUMBERS["m3"]) == (OK if path == "m3" else UNSUPPORTED)
        library.amxkem_use_path(PATH_NUMBERS["best"])
        library.pretend_chip(ctypes.c_uint32(family), True)
        assert library.amxkem_path_in_use() == PATH_NUMBERS["portable"]


def test_an_operation_without_memory_says_so(tmp_path):
    assert bare_library(tmp_path, lambda name, soc: 0).amxkem_saber_keypair(None, None) == NO_MEMORY


def test_the_list_of_kernels_is_what_the_library_includes():
    assert (
        re.findall(r"#include HEADER\((\w+)\)", (ROOT / "src/kernels_amx.inc").read_text())
        == kem_library.kernel_names()
    )
