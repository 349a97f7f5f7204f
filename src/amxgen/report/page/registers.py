"""Finds for how long each value stays in its register during a call."""

from typing import NamedTuple

import numpy as np

from amxgen.codegen.program import REGISTER_COUNT, X, Y, Z
from amxgen.isa import Registers, decode
from amxgen.report.page.call import Call, Flags, Integers


class Lives(NamedTuple):
    """An entry for each value, which lives from the instruction that writes it to the end of its last use."""

    registers: Integers
    writers: Integers  # executed instructions
    lengths: Integers
    peak: dict[str, int]  # the most registers of each file that are live together, in program order


def lives_of(call: Call) -> Lives:
    instructions, which = call.trace.distinct
    effects = [decode(one, call.model.generation).effects for one in instructions]
    reads, writes, partial = (
        np.array([_row(getattr(one, name)) for one in effects]) for name in ("reads", "writes", "partial")
    )
    replaces, ends = writes & ~reads & ~partial, call.issues + call.busy
    changes = {name: np.zeros(len(which) + 1, np.int64) for name in "xyz"}
    columns = [np.empty((3, 0), np.int64)]
    for register in np.flatnonzero(writes.any(axis=0)).tolist():
        uses = np.flatnonzero((reads | writes)[:, register][which])
        uses = uses[writes[which[uses], register].argmax() :]
        births = np.union1d([0], np.flatnonzero(replaces[which[uses], register]))
        writers, change = uses[births], changes["z" if register >= Z else "y" if register >= Y else "x"]
        change[writers] += 1
        change[np.maximum.reduceat(uses, births) + 1] -= 1
        lengths = np.maximum.reduceat(ends[uses], births) - call.issues[writers]
        columns.append(np.stack([np.full_like(writers, register), writers, lengths]))
    registers, writers, lengths = np.concatenate(columns, axis=1)
    return Lives(registers, writers, lengths, {name: int(change.cumsum().max()) for name, change in changes.items()})


def _row(registers: Registers) -> Flags:
    row = np.zeros(REGISTER_COUNT, bool)
    row[[file + number for file, numbers in zip((X, Y, Z), registers, strict=True) for number in numbers]] = True
    return row
