"""Reads the secret key, ciphertext and shared secret of each record of a NIST response file (.rsp)."""

import re
from dataclasses import dataclass
from pathlib import Path

from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.machine.kem_library import Scheme, schemes

MAX_BYTES = 256 << 20
_SEED_BYTES = 48
_NEEDED = ("sk", "ct", "ss")


@dataclass(frozen=True)
class Record:
    count: int
    line: int
    sk: bytes
    ct: bytes
    ss: bytes


def read_records(path: Path, scheme: Scheme) -> list[Record]:
    """A record runs from one `count` line to the next. Blank lines and `#` comments count for nothing."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    sizes = {"seed": _SEED_BYTES, "pk": scheme.pk, "sk": scheme.sk, "ct": scheme.ct, "ss": scheme.ss}
    records: list[tuple[int, int, dict[str, bytes]]] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        name, equals, value = line.partition("#")[0].partition("=")
        name, place = name.strip().lower(), f"{path}:{number}"
        if not name and not equals:
            continue
        if equals and name == "count":
            if not re.fullmatch(r"[0-9]{1,9}", value.strip()):
                raise InputError(f"{place}: field count: {value.strip()[:20]!r} is not a record number")
            records.append((int(value), number, {}))
            continue
        if not records:
            raise InputError(f"{place}: expected `count = 0`, which starts the first record")
        count, _, fields = records[-1]
        place += f": record {count}"
        if not equals or name not in sizes:
            raise InputError(f"{place}: expected `NAME = HEX`, where NAME is one of count, {', '.join(sizes)}")
        if name in fields:
            raise InputError(f"{place}, field {name}: given twice; each record starts with a `count` line")
        fields[name] = _field(f"{place}, field {name}", name, value, sizes[name], scheme)

    if not records:
        raise InputError(f"{path}:1: no records")
    for count, number, fields in records:
        if missing := [name for name in _NEEDED if name not in fields]:
            raise InputError(f"{path}:{number}: record {count}, field {missing[0]}: missing")
    return [Record(count, number, *(fields[name] for name in _NEEDED)) for count, number, fields in records]


def _field(place: str, name: str, value: str, size: int, scheme: Scheme) -> bytes:
    digits = "".join(value.split())
    if bad := re.search(r"[^0-9A-Fa-f]", digits):
        raise InputError(f"{place}: bad hex: digit {bad.start() + 1} is {bad.group()!r}")
    if len(digits) % 2:
        raise InputError(f"{place}: wrong length: an odd number of hex digits, {len(digits)} for {size} bytes")
    if (found := len(digits) // 2) != size:
        fitting = [other.name for other in schemes() if name in ("pk", "sk", "ct") and getattr(other, name) == found]
        hint = f"; that length fits {' and '.join(fitting)}" if fitting else ""
        raise InputError(f"{place}: wrong length: {found} bytes, where {scheme.name} has {size}{hint}")
    return bytes.fromhex(digits)
