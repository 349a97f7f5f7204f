"""Converts between a `Source` and the text that names a place in hand-written code, such as `dot.c:12`."""

from amxgen.ir.storage import Source


def source_at(place: str) -> Source:
    path, _, line = place.rpartition(":")
    return Source(path, int(line)) if line.isdigit() else Source(place, 0)


def place_of(at: Source) -> str:
    """Code without lines has a symbol and an offset for its path."""
    return at.short if at.line else at.path
