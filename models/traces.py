"""Reads a folder of text traces, with a `cycles.csv` that says what each took on a real chip."""

from pathlib import Path
from typing import NamedTuple

from amxgen.csv_file import read_rows
from amxgen.errors import InputError
from amxgen.isa import Trace
from amxgen.isa.checked_code import check_each, check_runs_on
from amxgen.isa.trace_file import read_trace
from amxgen.models.measurements import parse_cycles
from amxgen.models.model import Model
from amxgen.models.socs import built_in
from amxgen.models.timing import occupancy

TABLE = "cycles.csv"


class MeasuredTrace(NamedTuple):
    file: str
    soc: str
    cycles: float
    trace: Trace


def read_traces(folder: Path) -> list[MeasuredTrace]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; --traces takes one that holds the traces and their {TABLE}")
    table, lines, wanted = folder / TABLE, dict[tuple[str, str], int](), []
    for row in read_rows(table, ("file", "soc", "cycles")):
        try:
            name, model, cycles = row.as_written["file"], built_in(row.cells["soc"]), parse_cycles(row)
            if not (folder / name).is_file():
                raise InputError(f"there is no file {name!r} in {folder}")
            if (first := lines.setdefault((name, model.name), row.line)) != row.line:
                raise InputError(f"line {first} already gives the cycles of {name} on {model.name}")
        except InputError as error:
            raise InputError(f"{table}:{row.line}: {error}") from None
        wanted.append((name, model, cycles))
    if not wanted:
        raise InputError(f"{table}: there are no traces below the header")
    return [MeasuredTrace(name, model.name, cycles, _read(folder / name, model)) for name, model, cycles in wanted]


def _read(path: Path, model: Model) -> Trace:
    trace, lines = read_trace(path)

    def place(index: int) -> str:
        return f"{path}:{lines[index]}"

    check_runs_on(trace, model.generation, path, place)
    check_each(trace, place, lambda instruction: occupancy(instruction, model))
    return trace
