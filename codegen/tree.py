"""Defines the shape that code has at every stage: straight runs of items, and loops around more of the same."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from amxgen.ir.affine import Index

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Loop(Generic[T]):
    """Its index is numbered by depth, so that equal loops in different places compare equal."""

    index: Index
    body: "Tree[T]"

    @property
    def only_run(self) -> tuple[T, ...] | None:
        """The body of an innermost loop."""
        return self.body[0] if len(self.body) == 1 and isinstance(self.body[0], tuple) else None


Tree: TypeAlias = tuple[tuple[T, ...] | Loop[T], ...]


def runs(tree: Tree[T], repeats: int = 1) -> Iterator[tuple[tuple[T, ...], int]]:
    """Each straight run, with the number of times that it executes."""
    for node in tree:
        if isinstance(node, Loop):
            yield from runs(node.body, repeats * node.index.trips)
        else:
            yield node, repeats


def loops(tree: Tree[T]) -> Iterator[Loop[T]]:
    """Yields each loop before the loops inside it."""
    for node in tree:
        if isinstance(node, Loop):
            yield node
            yield from loops(node.body)


def items(tree: Tree[T]) -> Iterator[T]:
    return (item for run, _ in runs(tree) for item in run)


def map_runs(tree: Tree[T], change: Callable[[tuple[T, ...]], Iterable[U]]) -> Tree[U]:
    """Changes each run, in program order."""
    return tuple(
        Loop(node.index, map_runs(node.body, change)) if isinstance(node, Loop) else tuple(change(node))
        for node in tree
    )


def map_innermost(tree: Tree[T], change: Callable[[Index, tuple[T, ...]], Tree[T]]) -> Tree[T]:
    """Replaces each innermost loop, given as its index and body."""
    result: list[tuple[T, ...] | Loop[T]] = []
    for node in tree:
        if not isinstance(node, Loop):
            result.append(node)
        elif node.only_run is None:
            result.append(Loop(node.index, map_innermost(node.body, change)))
        else:
            result += change(node.index, node.only_run)
    return tuple(result)


def joined(tree: Tree[T], longest: int) -> Tree[T]:
    """Drops empty runs and loops, and joins neighbouring runs as long as they stay within `longest`."""
    result: list[tuple[T, ...] | Loop[T]] = []
    for node in tree:
        if isinstance(node, Loop):
            if body := joined(node.body, longest):
                result.append(Loop(node.index, body))
        elif result and isinstance(result[-1], tuple) and len(result[-1]) + len(node) <= longest:
            result[-1] += node
        elif node:
            result.append(node)
    return tuple(result)
