"""Measures the time and memory of `amxgen generate`, through the command line as a user runs it.

Usage: generate.py [first] [scale] [check] [modular] [floating] [catalogue]. Without arguments, the first three.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tables import markdown_table
from targets import FLOATING, MODULAR

HERE = Path(__file__).parent
FIRST = ("saber_matvec_2", "ntru_mul_821_paper", "frodo_sample_1344", "frodo_sa_1344")


def resident_bytes(session: int) -> int:
    """The memory of the command and all its children together."""
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,rss="], capture_output=True, text=True, check=True).stdout
    return sum(1024 * int(rss) for group, rss in map(str.split, listing.splitlines()) if int(group) == session)


def run(label: str, *arguments: object) -> list[str]:
    command = [sys.executable, "-m", "amxgen", *map(str, arguments)]
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    while True:
        try:
            if process.wait(0.5):
                sys.exit(f"{' '.join(command)} failed")
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, resident_bytes(process.pid))
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
    return [label, f"{wall:.1f}", f"{cpu:.1f}", f"{peak / 2**20:.0f}" if wall > 2 else "-"]


def rows(parts: list[str], out: str) -> Iterator[list[str]]:
    if "first" in parts:
        yield run("`--help`", "--help")
        for name in FIRST:
            yield run(f"`{name}`, both SoCs", "generate", name, "--out", out, "--no-cache")
        yield run(f"`{FIRST[0]}` again, unchanged", "generate", FIRST[0], "--out", out)
    if "scale" in parts:
        for n in (10_000, 100_000):
            reference = f"{HERE / 'hard_kernels.py'}:straight_{n}"
            yield run(f"{n:,} straight instructions", "generate", reference, "--soc", "m1", "--out", out, "--no-cache")
    if "check" in parts:
        yield run("`--check` of the catalogue", "generate", "--check", "--out", HERE.parent / "generated")
    for name in (*(MODULAR if "modular" in parts else ()), *(FLOATING if "floating" in parts else ())):
        yield run(f"`{name}`, both SoCs", "generate", name, "--out", out, "--no-cache")
    if "catalogue" in parts:
        yield run("The whole catalogue", "generate", "--out", out, "--no-cache")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measured = list(rows(sys.argv[1:] or ["first", "scale", "check"], folder))
    print(markdown_table(["Job", "Wall s", "CPU s", "Peak MB"], measured, "<>>>"))
