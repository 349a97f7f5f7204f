"""Loads the KEM library through ctypes, with and without the generated kernels."""

import ctypes

import pytest

from amxgen import native
from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import kem_library
from kem.support import SOCS


def _load(socs):
    return ctypes.CDLL(native.build_program("libamxkem.so", kem_library.emulated_library(SHIPPED, socs), ["-shared"]))


@pytest.fixture(scope="session")
def library():
    """With the generated kernels of both SoCs, on the emulator."""
    return _load(SOCS)


@pytest.fixture(scope="session")
def portable():
    return _load(())
