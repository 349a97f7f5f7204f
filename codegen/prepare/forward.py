"""Keeps a value in registers where one loop stores it to scratch only for another loop to load it.

A loop whose trips need no tile of any other is dissolved: each trip moves to the place that stores what it loads, or
to the place that loads what it stores. A move is made only if every load still reads the same stores, which is
checked by going through all the accesses that the kernel makes.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from amxgen.codegen.aliasing import Span, SpanMap
from amxgen.codegen.prepare.simplify import without_unused
from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.kernel import Kernel
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Tile

_MOST_ACCESSES = 60_000
_MOST_SITES = 16  # each gets a copy of the loop's body
_MOST_CHECKED = 240_000  # accesses, over all the loops that are tried

_Trips = tuple[tuple[Index, int], ...]
_Sites = dict[ops.Op, dict[Index, Affine]]  # for each place, the trip of the dissolved loop that goes there


class _Access(NamedTuple):
    op: ops.Load | ops.Store
    trips: _Trips
    offset: int


def forwarded(kernel: Kernel) -> Kernel | None:
    """Returns None if no loop can be dissolved."""
    result = block = without_unused(kernel.body)
    tried: set[Index] = set()
    count = _access_count(block)
    while count <= _MOST_ACCESSES and len(tried) * count < _MOST_CHECKED:
        loop = next((one for one in _dissolvable(result) if one.index not in tried), None)
        if loop is None:
            break
        tried.add(loop.index)
        accesses = list(_accesses(result, ()))
        for upward in (True, False):
            if sites := _sites(accesses, loop, upward=upward):
                result = _without_dead_stores(_Mover(loop, sites, upward).block(result))
                break
    return None if result is block else replace(kernel, body=result)


def _access_count(block: ops.Block) -> int:
    return sum(
        op.index.trips * _access_count(op.body) if isinstance(op, ops.Loop) else isinstance(op, ops.Load | ops.Store)
        for op in block
    )


def _accesses(block: ops.Block, trips: _Trips) -> Iterator[_Access]:
    for op in block:
        if isinstance(op, ops.Loop):
            for trip in range(op.index.trips):
                yield from _accesses(op.body, (*trips, (op.index, trip)))
        elif isinstance(op, ops.Load | ops.Store):
            yield _Access(op, trips, op.offset.at(dict(trips)))


def _dissolvable(block: ops.Block) -> Iterator[ops.Loop]:
    """The innermost loops that use scratch, and take nothing from outside that could not be read again anywhere."""
    stored = {op.buffer for op in ops.walk(block) if isinstance(op, ops.Store)}

    def is_free(value: ops.Vector) -> bool:
        if isinstance(value, ops.Load):
            return value.buffer not in stored and not value.offset.terms
        return isinstance(value, ops.Constant)

    for loop in ops.walk(block):
        if isinstance(loop, ops.Loop) and not any(isinstance(op, ops.Loop) for op in loop.body):
            own, made = set(loop.body), {op.tile for op in loop.body if isinstance(op, ops.NewTile)}
            if (
                any(isinstance(op, ops.Load | ops.Store) and op.buffer.role == "scratch" for op in own)
                and all(op.tile in made for op in own if isinstance(op, ops.TileRead | ops.TileWrite))
                and all(value in own or is_free(value) for op in own for value in op.operands)
            ):
                yield loop


def _flow(accesses: Sequence[_Access]) -> dict[_Access | tuple[Buffer, int], tuple[_Access, ...]]:
    """The stores that each load may read, and those that each 64 bytes of an argument are left with."""
    lines: defaultdict[tuple[Buffer, int], tuple[_Access, ...]] = defaultdict(tuple)
    flow: dict[_Access | tuple[Buffer, int], tuple[_Access, ...]] = {}
    for access in accesses:
        line, into = divmod(access.offset, VECTOR_BYTES)
        touched = [(access.op.buffer, line + n) for n in range(1 + (into > 0))]
        if isinstance(access.op, ops.Load):
            flow[access] = tuple(store for one in touched for store in lines[one])
        else:
            lines.update({one: (*(lines[one] if into else ()), access) for one in touched})
    return flow | {line: stores for line, stores in lines.items() if line[0].role != "scratch"}


def _sites(accesses: Sequence[_Access], loop: ops.Loop, *, upward: bool) -> _Sites | None:
    """Finds where each trip can move to, or returns None if that would change what a load reads.

    If `upward`, a trip goes just after the last store that it reads. Otherwise it goes just before the first load of
    what it stores.
    """
    own, flow = set(loop.body), _flow(accesses)
    position = {access: n for n, access in enumerate(accesses)}
    partners: dict[_Trips, list[_Access]] = {access.trips: [] for access in accesses if access.op in own}
    for load, stores in flow.items():
        if isinstance(load, _Access) and load.op.buffer.role == "scratch":
            for store in stores:
                mover, partner = (load, store) if upward else (store, load)
                if mover.op in own and partner.op not in own and store.offset == load.offset:
                    partners[mover.trips].append(partner)
    if not all(partners.values()):
        return None
    nearest = max if upward else min
    moves = {nearest(found, key=position.__getitem__): trips for trips, found in partners.items()}
    by_site: defaultdict[ops.Op, dict[_Trips, _Trips]] = defaultdict(dict)
    for site, trips in moves.items():
        by_site[site.op][site.trips] = trips
    sites = {op: _fitted(pairs) for op, pairs in by_site.items()}
    if len(moves) < len(partners) or len(sites) > _MOST_SITES or not all(sites.values()):
        return None
    moved: defaultdict[_Trips | None, list[_Access]] = defaultdict(list)
    for access in (access for access in accesses if access.op in own):
        moved[access.trips].append(access)
    after: list[_Access] = []
    for access in (access for access in accesses if access.op not in own):
        after += (access, *moved[moves.get(access)]) if upward else (*moved[moves.get(access)], access)
    return sites if _flow(after) == flow else None


def _fitted(pairs: Mapping[_Trips, _Trips]) -> dict[Index, Affine]:
    """Fits an affine formula from the trips in the keys to those in the values. It is empty if none fits exactly."""
    first = tuple((index, 0) for index, _ in next(iter(pairs)))
    if len(pairs) != prod(index.trips for index, _ in first):
        return {}
    formulas = {index: Affine(trip) for index, trip in pairs[first]}
    for n, (source, _) in enumerate(first):
        second = pairs.get((*first[:n], (source, 1), *first[n + 1 :]), pairs[first])
        for (index, start), (_, trip) in zip(pairs[first], second, strict=True):
            formulas[index] += Affine.of(source) * (trip - start)
    holds = all(formulas[index].at(dict(key)) == trip for key, trips in pairs.items() for index, trip in trips)
    return formulas if holds else {}


class _Mover:
    def __init__(self, loop: ops.Loop, sites: _Sites, upward: bool) -> None:
        self.loop, self.sites, self.upward = loop, sites, upward
        self.values: dict[ops.Vector, ops.Vector] = {}
        self.copies: set[ops.Op] = set()

    def block(self, block: ops.Block) -> ops.Block:
        result: list[ops.Op] = []
        stores: SpanMap[ops.Store] = SpanMap()
        for op in (one for original in block for one in self.with_trip(original)):
            if isinstance(op, ops.Loop):
                stores = SpanMap()
                result += [replace(op, body=body)] if (body := self.block(op.body)) else []
                continue
            new = rewritten(op, self.values.__getitem__)
            if isinstance(op, ops.Store):
                stores.pop_overlapping(Span(op.buffer, op.offset))
                stores.setdefault(Span(op.buffer, op.offset), op)
            elif isinstance(op, ops.Load):
                for _, store in stores.overlapping(Span(op.buffer, op.offset)):
                    if store.offset == op.offset and {op, store} & self.copies:
                        new = ops.Reinterpret(op.at, op.dtype, self.values[store.value])
            if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                same = isinstance(new, ops.Reinterpret) and new.source.dtype is new.dtype
                self.values[op] = new.operands[0] if same else new
            result.append(new)
        return tuple(result)

    def with_trip(self, op: ops.Op) -> list[ops.Op]:
        if op not in self.sites:
            return [] if op is self.loop else [op]
        trip: list[ops.Op] = []
        local: dict[ops.Vector, ops.Vector] = {}
        tiles: dict[Tile, Tile] = {one.tile: replace(one.tile) for one in self.loop.body if type(one) is ops.NewTile}

        def operand(value: ops.Vector) -> ops.Vector:
            if value not in local:
                trip.append(local.setdefault(value, rewritten(value, operand)))
            return local[value]

        for original in self.loop.body:
            trip.append(new := rewritten(original, operand, self.sites[op], tiles))
            if isinstance(original, ops.Vector) and isinstance(new, ops.Vector):
                local[original] = new
        self.copies.update(trip)
        return [op, *trip] if self.upward else [*trip, op]


def _without_dead_stores(block: ops.Block) -> ops.Block:
    block = without_unused(block)
    read = {store.op for stores in _flow(list(_accesses(block, ()))).values() for store in stores}

    def kept(body: ops.Block) -> ops.Block:
        return tuple(
            replace(op, body=kept(op.body)) if isinstance(op, ops.Loop) else op
            for op in body
            if op in read or not isinstance(op, ops.Store)
        )

    return without_unused(kept(block))
