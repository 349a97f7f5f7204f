"""Reads a table as people and spreadsheets save it: with commas, semicolons or tabs, and perhaps gzipped."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from amxgen.errors import InputError

_SEPARATORS = ",;\t"


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """By column, trimmed and in lower case."""
    as_written: dict[str, str]
    """The same in their own letter case, which the name of a file needs."""
    separator: str

    def number(self, column: str) -> str:
        """The cell, without the `.0` that a spreadsheet gives a whole number. Raises InputError if it is ambiguous."""
        cell = self.cells[column]
        # Where columns are not parted by commas, numbers are often written as in continental Europe.
        if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", cell) and self.separator != ",":
            raise InputError(f"the point in {column} {cell!r} may mark thousands or decimals; leave it out, or add a 0")
        return re.sub(r"^([0-9]+)\.0+$", r"\1", cell)


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The rows below the header, which names each of the columns once. Blank rows and other columns are passed over."""
    lines = _lines(path)
    line, header, _ = next(lines, (1, [], ","))
    header = [cell.lower() for cell in header]
    if any("\0" in cell for cell in header):
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8")
    if unclear := [name for name in columns if header.count(name) != 1]:
        raise InputError(f"{path}:{line}: the first row must be a header with one column named {unclear[0]!r}")
    places = {name: header.index(name) for name in columns}
    for line, cells, separator in lines:
        if max(places.values()) >= len(cells) or any(cells[len(header) :]):
            raise InputError(f"{path}:{line}: {len(cells)} columns, but the header has {len(header)}")
        written = {name: cells[place] for name, place in places.items()}
        yield Row(line, {name: cell.lower() for name, cell in written.items()}, written, separator)


def _lines(path: Path) -> Iterator[tuple[int, list[str], str]]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
            head = [""]
            while not re.search(r"\w", head[-1]) and (text := file.readline()):
                head.append(text)
            separator = max(_SEPARATORS, key=lambda one: (one in head[-1].strip(), one != "\t", head[-1].count(one)))
            reader = csv.reader(chain(head[1:], file), delimiter=separator, skipinitialspace=True)
            for written in reader:
                if any(cells := [cell.strip() for cell in written]):
                    yield reader.line_num, cells, separator
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
