"""Runs the solvers in a child process, so that a crash costs only speed.

The child also has a fixed hash seed, without which SLOTHY's results would not repeat.
"""

import importlib
import os
import pickle
import select
import subprocess
import sys
import threading
from collections.abc import Hashable
from queue import SimpleQueue
from typing import Literal, Self, cast

from amxgen.codegen.solve.modulo import problem as modulo
from amxgen.codegen.solve.problem import Problem, Solution
from amxgen.codegen.solve.selection import SidesProblem

Solver = Literal["slothy", "cp-sat"]

_MODULES = {
    "slothy": "with_slothy",
    "cp-sat": "with_cp_sat",
    "selection": "sides",
    "modulo": "modulo.timing",
    "ring allocation": "modulo.rings",
}
PATIENCE = 600.0  # wall-clock seconds; only a hung solver gets here, since its own budget counts steps
COMMAND = (sys.executable, "-P", "-m", __name__)


class SolverFailedError(Exception):
    pass


class SolverProcess:
    """Starts with the first problem, and remembers its answers so that identical code is solved once."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._answers: dict[tuple[str, Hashable, float], object] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None

    def solve(self, solver: Solver, problem: Problem, budget: float) -> Solution | None:
        """None if the budget runs out before any solution is found."""
        return cast(Solution | None, self._answer(solver, problem, budget))

    def sides(self, problem: SidesProblem, budget: float) -> tuple[bool, ...] | None:
        return cast(tuple[bool, ...] | None, self._answer("selection", problem, budget))

    def schedule(self, problem: modulo.Problem, budget: float) -> modulo.Schedule | None:
        return cast(modulo.Schedule | None, self._answer("modulo", problem, budget))

    def registers(self, problem: modulo.RingProblem, budget: float) -> modulo.Registers | None:
        return cast(modulo.Registers | None, self._answer("ring allocation", problem, budget))

    def _answer(self, solver: str, problem: Hashable, budget: float) -> object:
        if (solver, problem, budget) not in self._answers:
            self._answers[solver, problem, budget] = self._ask(solver, problem, budget)
        return self._answers[solver, problem, budget]

    def _ask(self, solver: str, problem: Hashable, budget: float) -> object:
        self._child = self._child or subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONHASHSEED": "0"},
        )
        assert self._child.stdin and self._child.stdout
        answer: object
        try:
            self._child.stdin.write(pickle.dumps((solver, problem, budget)))
            self._child.stdin.flush()
            answered = select.select([self._child.stdout], [], [], PATIENCE)[0]
            reply = pickle.load(self._child.stdout) if answered else None
            answer = reply if answered else f"timed out after {PATIENCE:.0f} s"
        except (OSError, EOFError, pickle.UnpicklingError):
            answer = "crashed"
        if isinstance(answer, str):
            self._stop()
            raise SolverFailedError(f"{solver} {answer}")
        return answer


def _serve() -> None:
    requests: SimpleQueue[tuple[str, Hashable, float]] = SimpleQueue()

    def listen() -> None:
        """Ends the process as soon as the parent has gone, even in the middle of a search."""
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        solver, problem, budget = requests.get()
        try:
            answer = importlib.import_module(f"{__package__}.{_MODULES[solver]}").solve(problem, budget)
        except Exception as error:
            answer = f"failed with {type(error).__name__}: {error}"
        sys.stdout.buffer.write(pickle.dumps(answer))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
