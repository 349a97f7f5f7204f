"""Measures the simulator's speed. Run it with `python benchmarks/simulator.py`, and add `--refit` to time the fit too.

Targets: at least 200,000 instructions a second, in time linear in their number; a refit in under 10 minutes.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen.isa import Trace
from amxgen.machine.amx_code import load_code
from amxgen.models import BUILT_IN, M1, simulate
from amxgen.models.calibration import refit
from amxgen.models.programs import build_program
from amxgen.workflows.analyze import analyze

PROGRAMS = [("full_mul", 32), ("cyclic_mul", 509), ("cyclic_mul", 2048), ("cyclic_mul", 8192), ("frodo_as", 1344)]


def report(name: str, job: Callable[[], object], instructions: int = 0, repeats: int = 1) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        job()
    wall, cpu = (time.perf_counter() - wall) / repeats, (time.process_time() - cpu) / repeats
    rate = f"{instructions:>12,}{instructions / cpu:>14,.0f}" if instructions else ""
    print(f"{name:<34}{1000 * wall:>12,.2f}{1000 * cpu:>12,.2f}{rate}")


def simulate_afresh(trace: Trace) -> float:
    """A new Trace has to find its distinct instructions again, as one from the scheduler does."""
    return simulate(Trace(trace.opcodes, trace.operands), M1)


def main() -> None:
    print(f"{'':<34}{'wall ms':>12}{'CPU ms':>12}{'instructions':>12}{'a CPU second':>14}")
    traces = {f"{name} {size}": build_program(name, size, M1.generation).trace for name, size in PROGRAMS}
    long = traces["cyclic_mul 8192"]
    traces["cyclic_mul 8192, 23 times over"] = sum([long] * 22, long)
    for name, trace in traces.items():
        simulate(trace, M1)
        report(name, partial(simulate_afresh, trace), len(trace), repeats=max(1, 200_000 // len(trace)))
    with TemporaryDirectory() as folder:
        path = Path(folder, "trace.txt")
        for copies in 1, 10:
            path.write_text("".join(f"{opcode} {operand:x}\n" for opcode, operand in long) * copies)
            report(
                "analyze, from a text trace", lambda: analyze(load_code(path, M1.generation), M1), copies * len(long)
            )
    if "--refit" in sys.argv:
        for model in BUILT_IN.values():
            report(f"refit {model.name}", partial(refit, model))


if __name__ == "__main__":
    main()
