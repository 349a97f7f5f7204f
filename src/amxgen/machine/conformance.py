"""Checks both implementations of AMX, the C emulator and the Python forms, against a CSV file of test vectors.

docs/emulator.md describes the file.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amxgen.csv_file import read_rows
from amxgen.errors import InputError, unknown_name
from amxgen.isa import STATE_BYTES, Generation, Instruction, Trace, UnsupportedInstruction, decode
from amxgen.isa.execution import Amx
from amxgen.isa.numbers import Numbers
from amxgen.machine.emulator import Emulator, Fault

_MEMORY_BYTES = 512
_KINDS = ("int", "float")
_COLUMNS = {
    "soc": (re.compile("m[1-4]"), "m1, m2, m3 or m4"),
    "opcode": (re.compile("[0-2]?[0-9]|3[01]"), "a number from 0 to 31"),
    "operand": (re.compile("[0-9a-f]{16}"), "16 hexadecimal digits"),
    "seed": (re.compile("[0-9]{1,20}"), "a decimal number of at most 64 bits"),
    "digest": (re.compile("[0-9a-f]{16}"), "16 hexadecimal digits"),
    "kind": (re.compile("|".join(_KINDS)), " or ".join(_KINDS)),
}


@dataclass(frozen=True)
class Mismatch:
    line: int
    soc: str
    opcode: int
    operand: str
    text: str
    digest: str
    expected: str
    wrong_in: tuple[str, ...]
    """Which implementations differ from `expected`. `digest` is that of the first."""


@dataclass(frozen=True)
class Conformance:
    path: Path
    checked: dict[str, int]
    """Rows run, by SoC."""
    skipped: int
    mismatches: tuple[Mismatch, ...]


def check_vectors(path: Path, kind: str | None = None) -> Conformance:
    """Run the rows of one kind, or all of them."""
    kind = kind and kind.strip().lower()
    if kind is not None and kind not in _KINDS:
        raise unknown_name("kind", kind, _KINDS)
    checked: Counter[str] = Counter()
    skipped, mismatches = 0, []
    for line, row in _rows(path):
        if kind not in (None, row["kind"]):
            skipped += 1
            continue
        generation, instruction = Generation.parse(row["soc"]), Instruction(int(row["opcode"]), int(row["operand"], 16))
        try:
            digests = final_digests(generation, instruction, int(row["seed"]))
        except (Fault, UnsupportedInstruction) as error:
            raise InputError(f"{path}:{line}: {error}") from None
        checked[row["soc"]] += 1
        if wrong := tuple(name for name, digest in digests.items() if digest != row["digest"]):
            which = row["soc"], instruction.opcode, row["operand"], str(decode(instruction, generation))
            mismatches.append(Mismatch(line, *which, digests[wrong[0]], row["digest"], wrong))
    if not checked:
        raise InputError(f"{path}: there are no {f'{kind} ' if kind else ''}rows to check")
    return Conformance(path, dict(sorted(checked.items())), skipped, tuple(mismatches))


def final_digests(generation: Generation, instruction: Instruction, seed: int) -> dict[str, str]:
    """The emulator goes first, since only it refuses an access that is misaligned or out of bounds."""
    start = np.frombuffer(hashlib.shake_128(seed.to_bytes(8, "little")).digest(STATE_BYTES + _MEMORY_BYTES), np.uint8)
    trace, emulator, memory = Trace.of([instruction]), Emulator(generation), start[STATE_BYTES:].copy()
    emulator.registers[:] = start[:STATE_BYTES]
    emulator.run(trace, memory)
    amx = Amx(Numbers(), start[:STATE_BYTES], start[STATE_BYTES:].copy())
    amx.run(trace, trace.addresses.astype(np.int64), generation)
    finals = {"C": (emulator.registers, memory), "Python": (amx.registers(), amx.memory)}
    return {name: hashlib.sha256(np.concatenate(parts).tobytes()).hexdigest()[:16] for name, parts in finals.items()}


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    for row in read_rows(path, list(_COLUMNS)):
        try:
            yield row.line, _checked(row.cells | {name: row.number(name) for name in ("opcode", "seed")})
        except InputError as error:
            raise InputError(f"{path}:{row.line}: {error}") from None


def _checked(cells: dict[str, str]) -> dict[str, str]:
    for name, (pattern, expected) in _COLUMNS.items():
        if not pattern.fullmatch(cells[name]) or (name == "seed" and int(cells[name]) >> 64):
            mangled = name in ("operand", "seed", "digest") and re.fullmatch(r"[0-9.,]+(e\+[0-9]+)?", cells[name])
            advice = "; a spreadsheet changes long numbers unless their column is text" if mangled else ""
            raise InputError(f"{name} is {cells[name][:40]!r}, not {expected}{advice}")
    return cells
