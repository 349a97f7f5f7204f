"""The KEMs' modelled AMX cycles, and the time of a full known-answer run. Run it with `python benchmarks/kat.py`.

Target: all 100 records of all 19 parameter sets, for one SoC, in under 10 minutes on 2 cores.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen import native
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import SUFFIX, read_record
from amxgen.machine import kem_library

SOCS = ("m1", "m3")
DOCS = Path(__file__).resolve().parents[1] / "docs/kem.md"
TARGET_SECONDS = 600

# Thousands of cycles for whole operations on AMX, as (M1, M3), in the order keypair, enc, dec, enc4, dec4.
# NTRU: Gazzoni Filho, Brandão and López, IACR Communications in Cryptology 1(1), table 6, with mmap.
# Saber and FrodoKEM-AES: Gazzoni Filho et al., "PQC-AMX", tables I (the Toeplitz method), II and III.
MEASURED: dict[str, list[tuple[float, float]]] = {
    "ntruhps2048509": [(170.2, 163.9), (12.5, 11.8), (18.8, 17.1)],
    "ntruhps2048677": [(282.9, 266.0), (17.2, 16.0), (26.3, 23.9)],
    "ntruhps4096821": [(384.3, 371.1), (19.4, 18.1), (30.8, 28.0)],
    "ntruhrss701": [(287.2, 268.8), (11.5, 10.5), (28.9, 26.3)],
    "lightsaber": [(17.2, 17.2), (23.5, 23.4), (22.1, 21.9)],
    "saber": [(28.3, 28.2), (35.1, 35.1), (34.1, 33.8)],
    "firesaber": [(42.8, 42.7), (51.6, 51.4), (49.9, 49.6)],
    "efrodokem640aes": [(481, 415), (582, 494), (541, 449), (1028, 906), (994, 902)],
    "efrodokem976aes": [(935, 843), (999, 928), (928, 846), (1622, 1555), (1466, 1380)],
    "efrodokem1344aes": [(1551, 1393), (1611, 1505), (1528, 1387), (2479, 2354), (2259, 2103)],
}
OPERATIONS = ("keypair", "enc", "dec", "enc4", "dec4")


def counting_library(soc: str) -> ctypes.CDLL:
    """The library on kernels that only count their calls, which is enough since no branch depends on a result."""
    names = kem_library.kernel_names()
    counters = "".join(f"void amx_{name}_{soc}(void) {{ calls[{i}]++; }}\n" for i, name in enumerate(names))
    with TemporaryDirectory() as folder:
        source = Path(folder, "counters.c")
        source.write_text(f"int calls[{len(names)}];\n{counters}", encoding="utf-8")
        flags = *kem_library.INCLUDES, *kem_library.EMULATED, *kem_library.kernel_flags(SHIPPED, [soc])
        library = native.load_library("counting", [*kem_library.library_sources(), source], flags)
    library.amxkem_scheme_named.restype = ctypes.c_void_p
    return library


def modelled(soc: str) -> dict[tuple[str, str], tuple[int, float]]:
    """For each scheme and operation, its kernel calls and the sum of their modelled cycles."""
    library, names = counting_library(soc), kem_library.kernel_names()
    cycles = [read_record(SHIPPED / soc / f"{name}{SUFFIX}").figures.cycles for name in names]
    calls = (ctypes.c_int * len(names)).in_dll(library, "calls")
    buffers = [ctypes.create_string_buffer(1 << 17) for _ in range(3)]
    totals = {}
    for scheme, figures in MEASURED.items():
        for operation in OPERATIONS[: len(figures)]:
            calls[:] = [0] * len(names)
            handle = ctypes.c_void_p(library.amxkem_scheme_named(scheme.encode()))
            if library[f"amxkem_{operation}"](handle, *buffers):
                sys.exit(f"{scheme} {operation} failed")
            totals[scheme, operation] = sum(calls), sum(n * each for n, each in zip(calls, cycles, strict=True))
    return totals


def cycles_table() -> str:
    m1, m3 = map(modelled, SOCS)
    lines = [
        "| Scheme | Operation | Kernel calls | AMX part, modelled, M1 / M3 | Whole, measured by the papers, M1 / M3 |",
        "|---|---|--:|--:|--:|",
    ]
    for scheme, figures in MEASURED.items():
        for operation, measured in zip(OPERATIONS, figures, strict=False):
            (calls, on_m1), (_, on_m3) = m1[scheme, operation], m3[scheme, operation]
            name = f"`{scheme}`" if operation == OPERATIONS[0] else ""
            ours = f"{on_m1 / 1000:.1f} / {on_m3 / 1000:.1f}"
            lines.append(f"| {name} | {operation} | {calls} | {ours} | {measured[0]} / {measured[1]} |")
    return "\n".join(lines) + "\n"


def time_full_run(soc: str) -> bool:
    """As a user's first run: with an empty cache, so that compiling counts."""
    with TemporaryDirectory() as cache:
        command = [
            sys.executable,
            "-m",
            "amxgen",
            "kat",
            "--verify",
            "--soc",
            soc,
            "--jobs",
            "2",
            "--dir",
            str(SHIPPED),
        ]
        started, before = time.perf_counter(), os.times()
        run = subprocess.run(
            command, env=os.environ | {"XDG_CACHE_HOME": cache}, capture_output=True, text=True, check=False
        )
        wall, after = time.perf_counter() - started, os.times()
    if run.returncode:
        sys.exit(run.stdout + run.stderr)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{soc}: {wall:.0f} s wall, {cpu:.0f} s CPU (target {TARGET_SECONDS} s wall). {run.stdout.splitlines()[-1]}")
    return wall < TARGET_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soc", choices=kem_library.PATHS, default="m1", help="the path whose full run is timed")
    parser.add_argument("--docs", action="store_true", help="only put the table of cycles into docs/kem.md")
    options = parser.parse_args()
    table = cycles_table()
    if options.docs:
        DOCS.write_text(re.sub(r"\| Scheme \| Operation .*\n(\|.*\n)*", table, DOCS.read_text("utf-8")), "utf-8")
        return
    print(f"Thousands of cycles\n\n{table}")
    sys.exit(not time_full_run(options.soc))


if __name__ == "__main__":
    main()
