"""Packs a comparison's timelines and listings for the page's scripts. data.js unpacks them."""

import base64
import json
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amxgen.codegen.certificates import innermost_loops
from amxgen.codegen.emit.files import describe
from amxgen.codegen.program import Instr
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.ir.storage import Source
from amxgen.isa import Kind
from amxgen.models import Port
from amxgen.report.page.call import CAUSES, Call, Flags, Integers, call_of
from amxgen.report.page.folds import Fold, folds_of, in_reach
from amxgen.report.page.registers import Lives, lives_of
from amxgen.report.page.stalls import Stall, by_cause, stalls_of
from amxgen.report.words import cycles_text, name
from amxgen.workflows.compare import Comparison, Side

_LISTED_STALLS = 5
_OVERVIEW_BINS = 360
_KINDS = {  # the first word of each names its colour
    Kind.OUTER: "outer product",
    Kind.VECTOR: "vector operation",
    Kind.EXTRH: "extract",
    Kind.EXTRV: "extract",
    Kind.MOVE: "extract",
    Kind.GENLUT: "table operation",
    Kind.LOAD_XY: "load",
    Kind.LOAD_Z: "load",
    Kind.STORE_XY: "store",
    Kind.STORE_Z: "store",
}


class Summary(NamedTuple):
    """What the page says of one SoC's timeline in words."""

    busiest: Port
    worst: list[Stall]
    stalled: dict[str, int]  # all the stalls' cycles, by cause
    peak_live: dict[str, int]
    repeats_exactly: bool


class Explorer(NamedTuple):
    ports: list[Port]
    kinds: list[str]
    summaries: list[Summary]
    packed: str

    @property
    def causes(self) -> list[str]:
        """All that the lists of stalls name."""
        roots = [stall.root[0] for one in self.summaries for stall in one.worst if stall.root]
        return list(dict.fromkeys([*(cause for one in self.summaries for cause in one.stalled), *roots]))


def files_of(*comparisons: Comparison) -> list[Path]:
    return list(dict.fromkeys(path for one in comparisons for side in one.sides for path in side.files.values()))


def explorer_of(task: tuple[Comparison, Mapping[Path, int]]) -> Explorer:
    """The task also gives the number of each source file in the page."""
    comparison, numbers = task
    calls = [call_of(side.record.program.code, side.model, side.scheduled.cycles) for side in comparison.sides]
    ports = [port for port in Port if any(port in held for call in calls for held in call.ports)]
    folds, summaries, sides = folds_of(calls), [], []
    for number, (side, call) in enumerate(zip(comparison.sides, calls, strict=True)):
        proofs = zip(innermost_loops(call.code), side.optimality.loops, strict=True)
        stalls, lives = stalls_of(call, [loop for (loop, _), proof in proofs if proof.optimal]), lives_of(call)
        summaries.append(
            Summary(call.busiest, stalls[:_LISTED_STALLS], by_cause(stalls), lives.peak, call.repeats_exactly)
        )
        sides.append(
            _outline(side, call)
            | {"code": _code(side, call, ports, numbers), "folds": [_fold(fold, number, call) for fold in folds]}
            | _events(call, lives, in_reach(folds, number, call), stalls[:_LISTED_STALLS])
        )
    data = {
        "ports": [port.value for port in ports],
        "causes": CAUSES,
        "files": [numbers[path] for path in files_of(comparison)],
        "sides": sides,
    }
    used = {instr.decoded.effects.kind for call in calls for instr in items(call.code)}
    kinds = list(dict.fromkeys(text for kind, text in _KINDS.items() if kind in used))
    return Explorer(ports, kinds, summaries, base64.b64encode(zlib.compress(json.dumps(data).encode())).decode())


def _outline(side: Side, call: Call) -> dict[str, object]:
    return {
        "name": name(side.soc),
        "cycles": call.cycles,
        "cyclesText": cycles_text(call.cycles),
        "period": call.period,
        "coreStall": call.core_stall,
        "busiest": call.busiest.value,
        "lacks": [f"{port} port" for port in ("row", "store") if not side.model[f"{port}_port"]],
        "overview": _overview(call),
        "loops": _loops(call.code),
    }


def _code(side: Side, call: Call, ports: list[Port], file_numbers: Mapping[Path, int]) -> list[dict[str, object]]:
    def line(at: Source) -> str:
        path = side.files.get((at.path, at.line))
        return f"{file_numbers[path]}:{at.line}" if path else at.short

    _, firsts, repeats = np.unique(call.positions, return_index=True, return_counts=True)
    columns = zip(items(call.code), call.ports, call.issues[firsts].tolist(), repeats.tolist(), strict=True)
    return [
        {
            "text": describe(instr),
            "colour": _KINDS[instr.decoded.effects.kind].split()[0],
            "lines": [*map(line, instr.at.lines)],
            "place": instr.at.short,
            "ports": [ports.index(port) for port in held],
            "first": first,
            "repeats": count,
        }
        for instr, held, first, count in columns
    ]


def _fold(fold: Fold, side: int, call: Call) -> dict[str, object]:
    part = fold.parts[side]
    inside, places = (part.start < call.starts) & (call.starts < part.stop), Counter[str]()
    loads = np.bincount(call.positions, call.busy * (inside & call.on_busiest))
    for instr, load in zip(items(call.code), loads.tolist(), strict=True):
        places[instr.at.short] += load
    [(place, _)] = places.most_common(1)
    stalled = int(call.stalls[inside].sum())
    return part._asdict() | {"saved": fold.saved, "opens": fold.opens, "stalled": stalled, "place": place}


def _events(call: Call, lives: Lives, reach: Flags, listed: Sequence[Stall]) -> dict[str, object]:
    """As columns of small numbers, which repeat with each trip of a loop and so compress to almost nothing."""
    seen, births = np.append(0, np.tile(reach, 2).cumsum()), call.starts[lives.writers]
    shown = seen[births + np.minimum(lives.lengths, call.period)] > seen[births]
    kept = reach[call.starts]
    kept[[stall.example for stall in listed]] = kept[lives.writers[shown]] = True
    for _ in "culprit", "root":
        kept[call.culprits[kept]] = True
    numbers = kept.cumsum() - 1
    events = {
        "index": _steps(np.flatnonzero(kept)),
        "position": _steps(call.positions[kept]),
        "issue": _steps(call.issues[kept]),
        "busy": call.busy[kept],
        "half": call.halves[kept],
        "stall": call.stalls[kept],
        "waited": call.waits[kept],
        "cause": call.causes[kept],
        "culprit": (call.culprits - np.arange(len(kept)))[kept],
    }
    values = {
        "register": lives.registers[shown],
        "writer": _steps(numbers[lives.writers[shown]]),
        "length": lives.lengths[shown],
    }
    return {
        table: {key: column.tolist() for key, column in columns.items()}
        for table, columns in (("events", events), ("lives", values))
    }


def _steps(column: Integers) -> Integers:
    return np.diff(column, prepend=0)


def _overview(call: Call) -> list[float]:
    """The busiest port's load, in equal parts of the period."""
    starts, busy = call.starts[call.on_busiest], call.busy[call.on_busiest]
    size = call.period + int(busy.max())
    held = np.cumsum(np.bincount(starts, minlength=size) - np.bincount(starts + busy, minlength=size))[: call.period]
    edges = np.linspace(0, call.period, min(call.period, _OVERVIEW_BINS) + 1).astype(np.int64)
    loads: list[float] = (np.add.reduceat(np.minimum(held, 1), edges[:-1]) / np.diff(edges)).round(2).tolist()
    return loads


def _loops(code: Tree[Instr]) -> list[object]:
    """Each straight run as its length."""
    return [{"trips": one.index.trips, "body": _loops(one.body)} if isinstance(one, Loop) else len(one) for one in code]
