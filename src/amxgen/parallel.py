"""Runs independent tasks in worker processes, with a progress display, leaving none behind on Ctrl-C."""

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event, Thread
from types import TracebackType
from typing import Self, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from amxgen.errors import ToolError

_COLLECT_EVERY = 200_000  # allocations; at the default, much of the time goes on looking for cycles

_ending = Event()
_dropped_exits: SimpleQueue[object] = SimpleQueue()

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def _start_worker() -> None:
    """Makes a worker ignore Ctrl-C. The parent sends it SIGTERM instead, which lets it end its own children."""
    gc.set_threshold(_COLLECT_EVERY)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_repeat_dropped_exits, daemon=True).start()
    signal.signal(signal.SIGTERM, _end_worker)


def _end_worker(*_: object) -> None:
    _ending.set()
    sys.unraisablehook = _dropped_exits.put  # not Python code, so a second signal cannot raise inside it
    sys.exit(1)


def _repeat_dropped_exits() -> None:
    """Sends SIGTERM again whenever Python swallows the exit, as it does if a finaliser was running."""
    while _dropped_exits.get():
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGTERM)


def _run(function: Callable[[_Task], _Result], task: _Task) -> _Result:
    try:
        return function(task)
    finally:
        if _ending.is_set():  # the pool would report the exit, or whatever it became, and take the next task
            os._exit(1)


class Workers:
    """A pool of processes. They start at the first `map` with several tasks, and serve every later one."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs or os.cpu_count() or 1
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        self._thresholds, self._had_safe_path = gc.get_threshold(), "PYTHONSAFEPATH" in os.environ
        gc.set_threshold(_COLLECT_EVERY)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        gc.set_threshold(*self._thresholds)
        if not self._had_safe_path:
            os.environ.pop("PYTHONSAFEPATH", None)
        if self._pool:
            for child in multiprocessing.active_children() if kind else ():
                child.terminate()
            self._pool.shutdown(cancel_futures=True)

    def map(self, label: str, function: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> list[_Result]:
        """The results in the order of the tasks. `function` and the tasks must pickle."""
        with _progress(label, len(tasks)) as advance:
            if self._jobs == 1 or len(tasks) <= 1:
                results = []
                for task in tasks:
                    results.append(function(task))
                    advance()
                return results
            # Or a kernel file such as signal.py in the current folder would replace a module that workers start with.
            os.environ["PYTHONSAFEPATH"] = "1"
            context = multiprocessing.get_context("spawn")
            self._pool = self._pool or ProcessPoolExecutor(self._jobs, context, _start_worker)
            # A worker inherits the mask, so Ctrl-C cannot reach it before it is ready to ignore it.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                futures = [self._pool.submit(_run, function, task) for task in tasks]
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            try:
                for future in as_completed(futures):
                    future.result()
                    advance()
            except BrokenProcessPool:
                raise ToolError("a worker process died, perhaps for lack of memory; try --jobs 1") from None
            return [future.result() for future in futures]


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[], object]]:
    console = Console(stderr=True)
    if total > 2 and not console.is_terminal:
        console.print(f"{label}: {total} tasks", markup=False, highlight=False)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not (total and console.is_terminal)) as progress:
        bar = progress.add_task(label, total=total)
        yield lambda: progress.advance(bar)
