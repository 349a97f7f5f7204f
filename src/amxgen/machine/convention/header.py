"""Reads a kernel's scratch size and valid chips from its header, by compiling it in every configuration."""

import struct
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen.errors import InputError
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import SCRATCH_LIMIT
from amxgen.isa import Generation
from amxgen.machine import compile_object
from amxgen.machine.convention.conditions import Source
from amxgen.machine.convention.configurations import CONFIGURATIONS
from amxgen.native import BuildError

_MARK = 0x414D5847454E2121
_NUMBERS = "the header's numbers"
_UNDEFINED = -1
# A macro without parentheses may mean one thing alone and another in a caller's expression, so both are read.
_READING = """\
#ifdef {scratch}
({scratch}), ({scratch} + 64) - 64, (64 + {scratch}) - 64,
#else
-1, -1, -1,
#endif
#ifdef {valid_on}
({valid_on}), !!({valid_on} & 1) | !!({valid_on} & 2) << 1 | !!({valid_on} & 4) << 2 | !!({valid_on} & 8) << 3,
#else
-1, -1,
#endif
"""
# The header is included twice, as it may be in a program. A prototype that differs from ours is an error.
_PROBE = """\
#include <stdint.h>
#ifdef __cplusplus
#define AMXGEN_LINKAGE extern "C"
#else
#define AMXGEN_LINKAGE
#endif
#include "{header}"
#line 1 "{numbers}"
long long amxgen_first[] = {{{mark},
{reading}}};
#include "{header}"
long long amxgen_second[] = {{{mark},
{reading}}};
#line 1 "the calling convention"
AMXGEN_LINKAGE void {symbol}({parameters});
AMXGEN_LINKAGE void {symbol}_raw({parameters});
"""


@dataclass(frozen=True)
class Promises:
    """What the header promises. If configurations differ, this is the least scratch and every chip that any names."""

    scratch_bytes: int
    generations: tuple[Generation, ...]
    """Empty if the header names none."""
    remark: str
    """Which configuration gives the least scratch, if they differ."""


def read_header(kernel: Kernel, folder: Path, soc: str) -> Promises:
    """Raises BuildError if the header does not compile, or declares the entry points otherwise than the kernel."""
    path, symbol = folder / f"{kernel.name}.h", f"amx_{kernel.name}_{soc}"
    scratch, valid_on = f"{symbol.upper()}_SCRATCH_BYTES", f"{symbol.upper()}_VALID_ON"
    pointers = [f"{'const ' * (one.role == 'input')}{one.dtype.c_name} *" for one in kernel.arguments]
    texts = {
        "header": path.name,
        "mark": _MARK,
        "numbers": _NUMBERS,
        "reading": _READING.format(scratch=scratch, valid_on=valid_on),
        "parameters": ", ".join([*pointers, "void *"]),
    }
    emulations = [(), ("-DAMXGEN_EMULATE",)][: 1 + Source(path, symbol).tests("AMXGEN_EMULATE")]
    sizes: dict[int, str] = {}
    masks: set[int] = set()
    with TemporaryDirectory(prefix="amxgen-") as temporary:
        for configuration, (language, suffix), emulation in product(
            CONFIGURATIONS, (("C", "c"), ("C++", "cpp")), emulations
        ):
            probe = Path(temporary, f"probe.{suffix}")
            probe.write_text(_PROBE.format(symbol=configuration.prefix + symbol, **texts), encoding="utf-8")
            where = f"in {language} for {configuration}" + ", emulated" * bool(emulation)
            try:
                built = compile_object(
                    probe, (*configuration.flags, *emulation, "-w", "-Wno-narrowing", "-iquote", str(folder.absolute()))
                )
            except BuildError as error:
                if str(error).startswith(_NUMBERS):
                    raise InputError(
                        f"{path}: {scratch} and {valid_on} must be defined as numbers, and are not {where}"
                    ) from None
                raise BuildError(f"{where}: {error}") from None
            readings = [struct.unpack_from("<5q", part) for part in built.split(struct.pack("<q", _MARK))[1:]]
            if len(readings) != 2:
                raise InputError(f"{path}: {scratch} and {valid_on} must be defined as constants, and are not {where}")
            for reading in readings:
                sizes = dict.fromkeys(reading[:3], where) | sizes
                masks.update(reading[3:])
    if not all(0 <= size <= SCRATCH_LIMIT for size in sizes):
        raise InputError(f"{path}: {scratch} must be defined as a number of at most {SCRATCH_LIMIT}")
    if masks != {_UNDEFINED} and not all(1 <= mask <= 0xF for mask in masks):
        raise InputError(f"{path}: {valid_on} must be defined as a mask from 0x1 to 0xf")
    claimed = (one for one in Generation if any(mask > 0 and mask >> one - 1 & 1 for mask in masks))
    remark = f"{path.name} gives that size {sizes[min(sizes)]}" if len(sizes) > 1 else ""
    return Promises(min(sizes), tuple(claimed), remark)
