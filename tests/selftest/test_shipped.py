"""The committed catalogue builds for a Mac, and is what `selftest` reads where there is no ./generated."""

import pytest

from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import MACOS, compile_object
from building import WARNINGS

MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")


@pytest.mark.catalogue
@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*/*.[Sc]")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_builds_for_macos(path):
    built = compile_object(path, (*MACOS, *WARNINGS, "-g0"))
    assert built.startswith(MACH_O_ARM64)
    for suffix in "", "_raw":
        assert f"_amx_{path.stem}_{path.parent.name}{suffix}\0".encode() in built


def test_the_shipped_catalogue_is_the_default(amxgen):
    result = amxgen("selftest", "saber_matvec_2", "--soc", "m3")
    assert result.returncode == 0
    assert "1 of 1 passed" in result.stdout
