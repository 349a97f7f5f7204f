"""Measures the audit's time and memory. Run it with `python benchmarks/audit.py [--dir DIR] [KERNEL ...]`.

Targets on 2 cores: an NTRU or Saber kernel in under 30 s, the whole catalogue in under 15 minutes, under 4 GB.
A kernel modulo a prime has 60 s and 2 GB, and gemm_f32_256 has 3 minutes and 4 GB.
"""

import argparse
import os
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from targets import MODULAR

from amxgen.audit import Status
from amxgen.codegen.outputs import Output, generated_folder, outputs_in
from amxgen.parallel import Workers
from amxgen.report.table import table
from amxgen.workflows.audit import audit_output
from amxgen.workflows.catalogue import find_kernel

JOBS = 2
KINDS = {
    "NTRU or Saber kernel": ("ntru", "saber"),
    "kernel modulo a prime": tuple(MODULAR),
    "floating-point kernel": ("gemm",),
}


@dataclass(frozen=True)
class Timing:
    output: Output
    status: Status
    wall: float
    cpu: float
    peak_megabytes: float
    """Of the worker, so far."""


def cpu_time() -> float:
    """Includes child processes, such as the compiler."""
    return sum(os.times()[:4])


def measure(output: Output) -> Timing:
    wall, cpu = time.perf_counter(), cpu_time()
    status = audit_output(find_kernel(output.name), output).status
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Timing(output, status, time.perf_counter() - wall, cpu_time() - cpu, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*")
    parser.add_argument("--dir", type=Path)
    arguments = parser.parse_args()
    outputs = outputs_in(generated_folder(arguments.dir))
    start = time.perf_counter()
    with Workers(JOBS) as workers:
        chosen = [one for one in outputs if one.name in arguments.kernels or not arguments.kernels]
        timings = workers.map("auditing", measure, chosen)
    rows = ([one.output.name, one.output.soc, one.status, f"{one.wall:.1f}", f"{one.cpu:.1f}"] for one in timings)
    print(table(["kernel", "soc", "verdict", "wall s", "CPU s"], rows, "<<<>>"), end="\n\n")
    for kind, names in KINDS.items():
        if own := [one for one in timings if one.output.name.startswith(names)]:
            slowest = max(own, key=lambda one: one.cpu)
            print(f"slowest {kind}: {slowest.output.name}, {slowest.wall:.1f} s, {slowest.cpu:.1f} s of CPU")
    proved, cpu = sum(one.status is Status.PROVED for one in timings), sum(one.cpu for one in timings)
    print(f"{proved} of {len(timings)} proved in {time.perf_counter() - start:.0f} s, {cpu:.0f} s of CPU")
    print(f"peak memory: {max(one.peak_megabytes for one in timings):.0f} MB in each of {JOBS} processes at most")
    sys.exit(proved < len(timings))


if __name__ == "__main__":
    main()
