"""Finds rows for a loop's temporaries when a tile fills Z."""

from collections.abc import Sequence
from dataclasses import replace

from amxgen.codegen.aliasing import Span
from amxgen.codegen.schedule.z_rows import Room
from amxgen.codegen.select.steps import Rows, Step
from amxgen.ir.affine import Affine, Index


def in_spent_rows(index: Index, steps: Sequence[Step], room: Room) -> list[Step]:
    """A trip's temporaries take the rows of a tile that the same trip has read for the last time."""
    last_use = {step.z.owner: position for position, step in enumerate(steps) if step.z}
    for tile in room.spent:
        uses = [(position, step.z) for position, step in enumerate(steps) if step.z and step.z.owner is tile]
        busy_until = {z.span.start + n: position for position, z in uses for n in range(z.span.size)}
        starts = [row.constant for row in busy_until]
        if len({row.terms for row in busy_until}) != 1 or max(starts) - min(starts) >= abs(
            uses[0][1].value.step(index)
        ):
            continue
        base, homes, result = uses[0][1].value - uses[0][1].span.start, dict[Rows, Affine](), []
        for position, step in enumerate(steps):
            if step.z and step.z.owner in room.own:
                if step.z.owner not in homes:
                    row = homes[step.z.owner] = min(busy_until, key=busy_until.__getitem__)
                    if busy_until[row] >= position or step.z.rows != 1:
                        break
                    busy_until[row] = last_use[step.z.owner]
                row = homes[step.z.owner]
                result.append(replace(step, z=step.z._replace(owner=tile, value=row + base, span=Span(tile, row, 1))))
            else:
                result.append(step)
        else:
            return result
    return list(steps)
