"""Allocates rows of Z to each tile, accumulator and temporary.

Z is not renamed, so sharing a row orders its users. Each therefore takes the free rows that are furthest in time
from any other use.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from amxgen.codegen.prepare.unroll import EXACT
from amxgen.codegen.program import SCRATCH, members
from amxgen.codegen.select.layout import Layout
from amxgen.codegen.select.steps import Home, Rows, Step
from amxgen.codegen.tree import Loop, Tree, map_runs
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import FORMS, Z_ROWS

_FAR = 400  # steps; beyond this a neighbour in time is no hindrance
_SETTLED = 48  # steps after which a row's last user has surely finished


class ZExhaustedError(Exception):
    def __init__(self, at: Source, alive: list[Source]) -> None:
        self.at = at
        self.alive = alive  # where the tiles in the way were made, the least used first


@dataclass
class _Life:
    """When each row, counted from the owner's base, is first and last in use."""

    first: dict[int, int] = field(default_factory=dict)
    last: dict[int, int] = field(default_factory=dict)
    uses: int = 0
    steps: list[Step] = field(default_factory=list)


class Room(NamedTuple):
    """The rows of Z that are available to a loop that is left to the modulo scheduler."""

    own: tuple[Rows, ...]  # made and finished with in one trip; they are still to be placed, and start at row 0
    free: int  # a bit for each row
    spent: tuple[Rows, ...]  # tiles that nothing reads after the loop


class Placement(NamedTuple):
    steps: Tree[Step]
    borrowers: tuple[Source, ...]  # where a temporary found no row, and so sends one of a tile's through scratch
    rooms: tuple[Room, ...]  # in program order


class _Extent(NamedTuple):
    first: int
    last: int
    repeats: int  # how often the loop as a whole runs


def allocate_z(tree: Tree[Step], made: Mapping[Rows, int], layout: Layout, *, early: bool) -> Placement:
    """A temporary takes the row that will stay free longest, or with `early`, that has been free longest."""
    lives, exact = _lives(tree, made)
    own = [[owner for owner, life in lives.items() if _is_own(life, made.get(owner), loop)] for loop in exact]
    left = {owner for owners in own for owner in owners}
    lives = {owner: life for owner, life in lives.items() if owner not in left}
    taken: list[list[tuple[int, int]]] = [[] for _ in range(Z_ROWS)]
    bases: dict[Rows, int] = {}
    borrowers: dict[Step, Rows] = {}

    def merit(life: _Life, base: int) -> tuple[int, int] | None:
        before, after = 1 << 30, _FAR
        for row, first in life.first.items():
            spans = taken[base + row]
            position = bisect_left(spans, (first, first))
            before = min(before, first - spans[position - 1][1]) if position else before
            after = min(after, spans[position][0] - life.last[row]) if position < len(spans) else after
        if min(before, after) <= 0:
            return None
        return (min(before, _FAR), after) if early else (after + 4 * min(before, _SETTLED), before)

    for owner in sorted(lives, key=lambda owner: (owner.temporary, len(owner.bases) == Z_ROWS)):
        life = lives[owner]
        # Rows 16 apart come first, since those are what a repeated instruction steps through.
        options = [(merit(life, base), base) for base in sorted(owner.bases, key=lambda base: (base % 2, base % 16))]
        free = [(score, base) for score, base in options if score]
        if free:
            bases[owner] = max(free, key=lambda option: option[0])[1]
            for row, first in life.first.items():
                insort(taken[bases[owner] + row], (first, life.last[row]))
        elif owner.temporary:
            bases[owner] = 0
            borrowers |= {life.steps[0]: owner, life.steps[-1]: owner}
        else:
            alive = [other for other in (*bases, owner) if _overlap(lives[other], life)]
            raise ZExhaustedError(owner.at, [other.at for other in sorted(alive, key=lambda one: lives[one].uses)])

    saved_at = layout.reserve(2 * VECTOR_BYTES, next(iter(borrowers)).at) if borrowers else 0

    def lend(owner: Rows, form: str) -> Iterator[Step]:
        """With Z full, a temporary takes the first rows, whose contents wait in scratch."""
        for row in lives[owner].first:
            z = Home(owner, Affine(row)).use("register", read=form == "stz", written=form == "ldz")
            yield Step(FORMS[form], owner.at, {"address": Affine(saved_at + row * VECTOR_BYTES)}, SCRATCH, z=z)

    def placed(run: tuple[Step, ...]) -> Iterator[Step]:
        for step in run:
            if step.z is None or step.z.owner in left:
                yield step
                continue
            owner, base = step.z.owner, bases[step.z.owner]
            if step in borrowers and step is lives[owner].steps[0]:
                yield from lend(owner, "stz")
            yield replace(step, z=step.z._replace(value=step.z.value + base, rows=step.z.rows << base))
            if step in borrowers and step is lives[owner].steps[-1]:
                yield from lend(owner, "ldz")

    def room(loop: _Extent, owners: list[Rows]) -> Room:
        free = [all(last < loop.first or loop.last < first for first, last in spans) for spans in taken]
        ending = (owner for owner, life in lives.items() if max(life.last.values()) == loop.last)
        spent = (owner for owner in ending if made.get(owner) == loop.repeats)
        return Room(tuple(owners), sum(is_free << row for row, is_free in enumerate(free)), tuple(spent))

    stranded = dict.fromkeys(owner.at for owner in borrowers.values())
    return Placement(map_runs(tree, placed), tuple(stranded), tuple(map(room, exact, own)))


def _is_own(life: _Life, times_made: int | None, loop: _Extent) -> bool:
    inside = loop.first <= min(life.first.values()) and max(life.last.values()) <= loop.last
    return inside and (times_made is None or times_made > loop.repeats)


def _overlap(one: _Life, other: _Life) -> bool:
    return min(one.first.values()) <= max(other.last.values()) and min(other.first.values()) <= max(one.last.values())


def _lives(tree: Tree[Step], made: Mapping[Rows, int]) -> tuple[dict[Rows, _Life], list[_Extent]]:
    """Returns the lifetime of each owner of rows, and the extent of each loop that is left to the modulo scheduler."""
    lives: dict[Rows, _Life] = {}
    exact: list[_Extent] = []
    touches: list[tuple[Rows, int, list[int]]] = []  # the owner, the rows, and from when to when that holds them
    now = 0

    def visit(nodes: Tree[Step], repeats: int, loops: list[tuple[int, list[int]]]) -> None:
        nonlocal now
        for node in nodes:
            if isinstance(node, Loop):
                extent = [now + 1, 0]
                visit(node.body, repeats * node.index.trips, [*loops, (repeats, extent)])
                extent[1] = now
                if node.index.number >= EXACT:
                    exact.append(_Extent(extent[0], now, repeats))
                continue
            for step in node:
                now += 1
                if step.z:
                    owner = step.z.owner
                    life = lives.setdefault(owner, _Life())
                    life.uses += repeats
                    life.steps.append(step)
                    # A tile that was made outside a loop is alive all through it.
                    around = (extent for outside, extent in loops if outside >= made.get(owner, repeats))
                    touches.append((owner, step.z.rows, next(around, [now, now])))

    visit(tree, 1, [])
    for end, ordered in enumerate((touches, touches[::-1])):
        seen = dict.fromkeys(lives, 0)
        for owner, rows, extent in ordered:
            for row in members(rows & ~seen[owner]):
                (lives[owner].last if end else lives[owner].first)[row] = extent[end]
            seen[owner] |= rows
    return lives, exact
