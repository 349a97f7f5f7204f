"""The KEMs' core instructions and modelled AMX cycles, and the time of a full known-answer run.

Run it with `python benchmarks/kat.py`. Targets: the counts of NTRU's key generation below, and all 100 records of all
19 parameter sets, for one SoC, in under 10 minutes on 2 cores.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import kem_library
from amxgen.workflows.kem_profile import Profile, profile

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
KEYPAIR_PRODUCTS = 31
KEYPAIR_INSTRUCTIONS = {
    "ntruhps2048509": 130_000,
    "ntruhps2048677": 225_000,
    "ntruhrss701": 225_000,
    "ntruhps4096821": 300_000,
}

Profiles = dict[str, list[Profile]]
"""For each scheme, on the M1, the M3 and the portable path."""


def counts_table(profiles: Profiles) -> str:
    lines = [
        "| Scheme | Operation | Kernel calls | Core instructions, M1 / M3 / portable | AMX cycles, modelled, M1 / M3 "
        "| Cycles of the whole operation, measured by the papers, M1 / M3 |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for scheme, figures in MEASURED.items():
        for operation, measured in zip(profiles[scheme][0].operations, figures, strict=True):
            paths = [one.operations[operation] for one in profiles[scheme]]
            cells = (
                f"`{scheme}`" * (operation == "keypair"),
                operation,
                sum(paths[0].kernel_calls.values()),
                " / ".join(f"{one.core_instructions / 1000:.0f}" for one in paths),
                " / ".join(f"{one.amx_cycles / 1000:.1f}" for one in paths[:2]),
                f"{measured[0]} / {measured[1]}",
            )
            lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines) + "\n"


def keypairs_meet_their_targets(profiles: Profiles) -> bool:
    met = True
    for scheme, most in KEYPAIR_INSTRUCTIONS.items():
        for one in profiles[scheme][:2]:
            keypair = one.operations["keypair"]
            products = sum(keypair.kernel_calls.values())
            print(
                f"{scheme} keypair on {one.path}: {keypair.core_instructions:,} core instructions (target {most:,}), "
                f"{products} products (target {KEYPAIR_PRODUCTS})"
            )
            met &= keypair.core_instructions <= most and products <= KEYPAIR_PRODUCTS
    return met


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
    parser.add_argument("--docs", action="store_true", help="only put the table into docs/kem.md")
    options = parser.parse_args()
    profiles = {
        name: [profile(kem_library.find_scheme(name), path, SHIPPED) for path in kem_library.PATHS] for name in MEASURED
    }
    table = counts_table(profiles)
    if options.docs:
        DOCS.write_text(re.sub(r"\| Scheme \| Operation .*\n(\|.*\n)*", table, DOCS.read_text("utf-8")), "utf-8")
        return
    print(f"In thousands\n\n{table}")
    met = keypairs_meet_their_targets(profiles)
    sys.exit(not (time_full_run(options.soc) and met))


if __name__ == "__main__":
    main()
