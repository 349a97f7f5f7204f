"""Names the values of a kernel in messages as the manual does, since their classes mean nothing to the author."""

import re
from collections.abc import Iterator


class Named:
    """A value that a kernel computes with."""

    _noun: str  # with its article, as in "a matrix"
    _offers: str  # follows the news that it lacks an attribute


def type_name(value: object) -> str:
    return value._noun if isinstance(value, Named) else type(value).__name__


def reworded(error: BaseException) -> str:
    """The text of one of Python's own errors, without the names of our classes."""
    if isinstance(error, AttributeError) and isinstance(error.obj, Named):
        return f"{error.obj._noun} has no .{error.name}; {error.obj._offers}"
    text = str(error)
    if isinstance(error, TypeError):
        nouns = {kind.__name__: kind._noun.split(maxsplit=1)[1] for kind in _kinds(Named) if hasattr(kind, "_noun")}
        text = re.sub(r"(?<=')\w+(?=')|(?<=not )\w+$", lambda name: nouns.get(name[0], name[0]), text)
    return f"{type(error).__name__}: {text}"


def _kinds(base: type[Named]) -> Iterator[type[Named]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)
