"""Models memory in which each byte is labelled with its origin, so that a copy can be traced to its source.

An origin below 256 is that constant. Any other is data: what an address held on entry, or a byte that one instruction
made. Bytes that lay side by side when they were made have consecutive origins.
"""

from collections.abc import Callable, Iterator, Sequence

LINE = 64
ON_ENTRY, MADE = 256, 1 << 48
BLOCK = 512
"""Origins from MADE on come in blocks, one for each instruction that makes some."""

Origins = Sequence[int]


def has_data(origins: Origins) -> bool:
    return max(origins) >= ON_ENTRY


def runs(origins: Origins) -> Iterator[range]:
    """The positions of each stretch of constants, and of consecutive data."""
    start = 0
    for position in range(1, len(origins)):
        before, here = origins[position - 1], origins[position]
        if (here != before + 1 or before < ON_ENTRY) and max(before, here) >= ON_ENTRY:
            yield range(start, position)
            start = position
    yield range(start, len(origins))


class Memory:
    """Keeps two views: what the original code has `seen`, and what the rewritten code `really` leaves in memory.

    `constants` gives a line's origins on entry, if any of them are constants.
    """

    def __init__(self, constants: Callable[[int], Origins | None]) -> None:
        self._constants = constants
        self._real: dict[int, Origins] = {}
        self.apart: dict[int, Origins] = {}
        """The seen view of the lines in which the two may differ."""

    def _real_line(self, line: int) -> Origins:
        return self._real.get(line) or range(ON_ENTRY + LINE * line, ON_ENTRY + LINE * (line + 1))

    def _apart_line(self, line: int) -> Origins | None:
        if (origins := self.apart.get(line)) is None and (origins := self._constants(line)) is not None:
            self.apart[line] = origins
        return origins

    def _seen_line(self, line: int) -> Origins:
        return self._apart_line(line) or self._real_line(line)

    def seen(self, address: int, size: int) -> list[int]:
        return _read(self._seen_line, address, size)

    def real(self, address: int, size: int) -> list[int]:
        return _read(self._real_line, address, size)

    def differs(self, address: int, size: int) -> bool:
        lines = range(address // LINE, (address + size - 1) // LINE + 1)
        return any(map(self._apart_line, lines)) and self.seen(address, size) != self.real(address, size)

    def store(self, address: int, origins: Origins, *, really: bool) -> None:
        done = 0
        while done < len(origins):
            line, start = divmod(address + done, LINE)
            piece = origins[done : done + LINE - start]
            if not really or self._apart_line(line):
                self.apart[line] = _replaced(self._seen_line(line), start, piece)
            if really:
                self._real[line] = _replaced(self._real_line(line), start, piece)
            done += len(piece)


def _read(line_at: Callable[[int], Origins], address: int, size: int) -> list[int]:
    line, start = divmod(address, LINE)
    origins = list(line_at(line)[start : start + size])
    while len(origins) < size:
        line += 1
        origins += line_at(line)[: size - len(origins)]
    return origins


def _replaced(line: Origins, start: int, piece: Origins) -> Origins:
    return piece if len(piece) == LINE else [*line[:start], *piece, *line[start + len(piece) :]]
