"""Lists the ways to lay out a Toeplitz product in tiles, and chooses among them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from amxgen.algebra.polynomials.strides import TRANSPOSITIONS
from amxgen.dsl import Kernel
from amxgen.dsl.recording import mistake

STRIDES = (4, 8, 16, 32)
DIRECTIVES = ("ways", "stride", "piece", "transposition")


@dataclass(frozen=True)
class Layout:
    """The result is cut into blocks of `piece` coefficients, each from one tile. A split cuts b likewise."""

    rows: int
    columns: int
    wrap: int  # a[t + rows] = wrap·a[t] in a ring, and 0 for a matrix of no ring
    ways: int  # 1 for no split
    stride: int
    piece: int
    transposition: str = "rows"

    @property
    def blocks(self) -> int:
        return self.ways if self.ways > 1 else -(-self.rows // self.piece)

    @property
    def last(self) -> int:
        """How many coefficients the last block has."""
        return self.rows - (self.blocks - 1) * self.piece

    @property
    def covered(self) -> int:
        """Where the last block's tile ends."""
        return (self.blocks - 1) * self.piece + 32 * self.stride

    @property
    def lead(self) -> int:
        """A tile starts this far before its block. So it leaves this many of its 32·stride coefficients incomplete."""
        return 32 - self.stride

    @property
    def ending(self) -> Literal["complete", "wraps", "edge"] | None:
        """Where the last block's incomplete coefficients get their other terms, if anywhere."""
        if self.last <= 32 * self.stride - self.lead:
            return "complete"  # it is too short to have any
        if self.wrap and self.last == self.piece == 32 * self.stride:
            return "wraps"  # the tile that follows is the first again
        return "edge" if self.stride == 16 else None

    @property
    def padded(self) -> bool:
        """Whether zeros surround b. In a ring its own end comes before it instead, unless its last piece is short."""
        return not self.wrap or (self.ways > 1 and self.last < self.piece)

    @property
    def terms(self) -> int:
        """How many values of j each sum takes. A sum may start stride − 1 early, so a padded one needs more."""
        return self.columns + (self.stride - 1 if self.padded else 0)

    def extent(self, block: int) -> range:
        """The coefficients that a block gives, from its own start. Those below 0 complete the block before it."""
        carries = self.piece == 32 * self.stride and (block > 0 or self.ending == "wraps")
        return range(-32 if carries else 0, self.last if block == self.blocks - 1 else self.piece)

    @property
    def shared_extent(self) -> range:
        """All that any block gives."""
        return range(self.extent(1).start, max(self.piece, self.last))

    @property
    def works(self) -> bool:
        fits = min(self.piece, self.last) > 0 and max(self.piece, self.last) <= 32 * self.stride
        fills_tiles = bool(self.wrap) and self.stride <= 8 and self.rows % (32 * self.stride) == 0
        return fits and self.ending is not None and (self.transposition == "rows" or fills_tiles)

    @property
    def may_win(self) -> bool:
        """A split needs pieces that pay for their folds and leave little over. A stride should about fit the result."""
        if self.ways > 1:
            return self.rows >= 128 * self.ways and self.last - self.piece < 32
        return (self.blocks <= 3 or self.stride == 32) and (4 * self.rows > self.piece or self.stride == 4)


def working_layouts(rows: int, columns: int, wrap: int) -> Iterator[Layout]:
    """A split takes a square matrix, in pieces of the multiple of 32 just below or just above rows / ways."""
    cuts = [(1, stride, 32 * stride) for stride in STRIDES]
    for ways in (2, 3) if rows == columns else ():
        shorter = rows // (32 * ways) * 32
        cuts += [(ways, stride, piece) for piece in (shorter, shorter + 32) for stride in STRIDES]
    for cut in cuts:
        layouts = (replace(Layout(rows, columns, wrap, *cut), transposition=one) for one in TRANSPOSITIONS)
        yield from (layout for layout in layouts if layout.works)


def choose_layout(k: Kernel, rows: int, columns: int, wrap: int, directives: Mapping[str, object]) -> Layout:
    """What the directives leave open becomes a choice of the same name, for `generate` to settle. In order:

    1. `ways`.
    2. With no split, `stride`. With one, `piece`, and then the shortest stride that fits it.
    3. `transposition`, if there is more than one.
    """
    allowed = directed(k, list(working_layouts(rows, columns, wrap)), directives)

    def settle(options: list[Layout], name: str) -> list[Layout]:
        if name in directives:
            return options
        about = (rows, columns, wrap, *directives.items())  # products of one kind share their choices
        return _having(options, name, k.choice(name, *_values(options, name), about=about))

    with_ways = settle([one for one in allowed if one.may_win] or allowed, "ways")
    with_size = settle(with_ways, "stride" if with_ways[0].ways == 1 else "piece")
    with_stride = _having(with_size, "stride", with_size[0].stride)
    return (settle(with_stride, "transposition") if len(with_stride) > 1 else with_stride)[0]


def directed(k: Kernel, layouts: list[Layout], directives: Mapping[str, object]) -> list[Layout]:
    """Those that follow the directives. If one of them leaves none, the refusal lists the values that would not."""
    if unknown := directives.keys() - DIRECTIVES:
        raise mistake(f"a Toeplitz matrix takes the directives {', '.join(DIRECTIVES)}, not {min(unknown)}")
    shape = f"{layouts[0].rows} × {layouts[0].columns}"
    for name in (name for name in DIRECTIVES if name in directives):
        eligible = [one for one in layouts if name != "piece" or one.ways > 1]
        others = " or ".join(f"{name}={value!r}" for value in _values(eligible, name)) or "no piece without a split"
        layouts = _having(eligible, name, directives[name])
        k.require(bool(layouts), f"{name}={directives[name]!r} does not suit this {shape} matrix; use {others}")
    return layouts


def _values(layouts: list[Layout], name: str) -> list[int | str]:
    return list(dict.fromkeys(getattr(layout, name) for layout in layouts))


def _having(layouts: list[Layout], name: str, value: object) -> list[Layout]:
    return [layout for layout in layouts if getattr(layout, name) == value]
