"""Stops tracing a kernel whose plain Python loops are far too long.

A timer interrupts the tracing every few seconds and works out the lengths of the loops that are running. That gives an
error much sooner than the limit on operations would.
"""

import ast
import linecache
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from types import CodeType, FrameType

from amxgen.errors import InputError

MAX_PLAIN_STEPS = 10_000_000
_LOOK_EVERY = 2.0  # seconds of CPU; nearly every kernel is traced before the first look


@contextmanager
def watching_loops(function: CodeType) -> Iterator[None]:
    """Only the main thread can be interrupted. In any other, the limit on operations still holds."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def look(_: int, frame: FrameType | None) -> None:
        try:
            _look(frame, function)
        finally:  # also after a refusal, which Python swallows if it lands in a finaliser
            signal.setitimer(signal.ITIMER_VIRTUAL, _LOOK_EVERY)  # only now, so that no look interrupts another

    handler = signal.signal(signal.SIGVTALRM, look)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, _LOOK_EVERY)
    try:
        yield
    finally:
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)  # or a last look could set the timer again
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)


def _look(frame: FrameType | None, function: CodeType) -> None:
    """Multiplies the lengths of the loops that are running, from the kernel's function inwards."""
    lengths: dict[tuple[str, int, int], int] = {}
    while frame:
        lengths |= _running_loops(frame)
        if frame.f_code is function:
            break
        frame = frame.f_back
    if frame and (steps := prod(lengths.values())) > MAX_PLAIN_STEPS:
        path, line, _ = max(lengths, key=lengths.__getitem__)
        raise InputError(
            f"{path}:{line}: plain loops would take {steps:,} steps here, and the limit is {MAX_PLAIN_STEPS:,}; "
            "use k.loop instead of range"
        )


def _running_loops(frame: FrameType) -> dict[tuple[str, int, int], int]:
    """The lengths of the frame's running loops over a `range`, leaving out any that may end early.

    Python cannot show which loops are running, so this reads the source.
    """
    path, lengths = frame.f_code.co_filename, {}
    linecache.checkcache(path)
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(path)))):
            for iterable in _iterables(node, frame.f_lineno or 0):
                if length := _length(iterable, frame):
                    lengths[path, iterable.lineno, iterable.col_offset] = length
    return lengths


def _iterables(node: ast.AST, line: int) -> list[ast.expr]:
    if isinstance(node, ast.For) and node.lineno <= line <= (node.body[-1].end_lineno or 0):
        return [] if any(isinstance(one, ast.Break | ast.Return | ast.Yield) for one in ast.walk(node)) else [node.iter]
    if isinstance(node, ast.ListComp | ast.GeneratorExp) and node.lineno <= line <= (node.end_lineno or 0):
        return [generator.iter for generator in node.generators]
    return []


def _length(iterable: ast.expr, frame: FrameType) -> int | None:
    calls = [node for node in ast.walk(iterable) if isinstance(node, ast.Call)]
    if calls != [iterable] or ast.unparse(calls[0].func) != "range":  # another call might change something
        return None
    with suppress(Exception):  # such as a name that has gone
        steps = eval(ast.unparse(iterable), frame.f_globals, dict(frame.f_locals))
        return len(steps[: sys.maxsize])
    return None
