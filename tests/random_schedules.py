"""Makes seeded random models and programs, and other schedules of the same instructions."""

from functools import cache
from typing import NamedTuple

from amxgen.isa import Trace, decode
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.models import M1, M3, MEANINGS
from random_traces import op

XY, ROWS = 16, 32
_MEMORY_WAITS = ("reload_latency", "forward_latency", "z_forward_latency", "repeated_store_latency")


def random_model(random):
    """A built-in one, one with a few parameters anywhere in their limits, or one with all of them so."""
    base = random.choice([M1, M3, M3])
    names = random.sample(list(MEANINGS), random.choice([0, 3, 8, len(MEANINGS)]))

    def value(meaning):
        return random.randint(meaning.least, random.choice([meaning.most, min(meaning.most, meaning.least + 3)]))

    # With little else in its way, a schedule comes near enough to a bound to test it.
    queues = random.choice([{}, {"window": 128, "dispatch_width": 8}, {"window": random.randint(1, 3)}])
    brief = dict.fromkeys(_MEMORY_WAITS, 1) if random.random() < 0.5 else {}
    return base.with_values(**{name: value(MEANINGS[name]) for name in names} | queues | brief)


def random_trace(random):
    """Bursts of instructions on few registers and lines. Tiles are often part stale, masked, or changed by row."""
    pick = random.choice

    def one(kind):
        z, register, offset = random.randrange(6), random.randrange(3), pick([0, 64, 128, 128, 16])
        address = pick([0, 16, 64, 128 * random.randrange(200)])
        factors = {"x": offset, "y": pick([0, 64]), "drop_z": random.random() < 0.4}
        masked = {"x_enable_mode": 2, "x_enable": 3} if random.random() < 0.1 else {}
        return [
            lambda: op(pick(["ldx", "ldy", "stx", "sty"]), register=register, address=address),
            lambda: op(pick(["ldx_x2", "stx_x2"]), register=register, address=address // 128 * 128),
            lambda: op(pick(["ldz", "ldz", "stz"]), register=z, address=address),
            lambda: op("ldz", register=z, address=1 << 20),
            lambda: op("mac16", z=z % 2, wide=random.random() < 0.2, **factors, **masked),
            lambda: op("mac16_vector", z=z, **factors, **masked, **pick([{}, {"x_bytes": 1, "y_bytes": 1}])),
            lambda: op("extrv", z=z, offset=offset, lane_type=2),
            lambda: op(pick(["extrh", "extrh", "extrh_copy_x4"]), z=z, offset=offset, lane_type=2),
            lambda: op("genlut_lookup", mode=14, target=register, offset=offset),
            lambda: op(pick(["fma16", "fma32", "fma32", "fma64"]), z=z, **factors, **masked),
            lambda: op("fma32_vector", z=z, **factors, **masked),
            lambda: op(pick(["vecfp", "vecfp_x2", "vecfp_x4"]), z=z, x=offset, op=pick([0, 4]), widths=pick([0, 3, 4])),
            lambda: op(pick(["extrh_round", "extrv_round"]), z=z, offset=offset, lane_type=9),
        ][kind]()

    mixes = [3, 4, 6], [2, 4, 7], [0, 4, 5, 6, 7], [0, 7, 9, 10, 11]
    kinds = pick([random.sample(range(13), random.randint(2, 9)), *mixes])
    bursts = random.choices(kinds, k=random.randint(2, pick([4, 12])))
    return Trace.of(one(kind) for kind in bursts for _ in range(pick([1, 1, 2, 4, 10])))


@cache
def _registers(instruction, generation):
    """Those that it touches and those that it writes, with memory as one more."""
    effects = decode(instruction, generation).effects
    read, written = (
        {n for n in range(80) if mask >> 64 * n & (1 << 64) - 1} for mask in (effects.read_bytes, effects.written_bytes)
    )
    return frozenset(read | written), frozenset(written)


def _shuffled(random, before):
    """A random order in which each number follows those `before` it. It runs ahead by a random amount."""
    waiting, order, lead = list(range(len(before))), [], random.choice([2, 8, len(before)])
    while waiting:
        done = set(order)
        order.append(random.choice([n for n in waiting if before[n] <= done][:lead]))
        waiting.remove(order[-1])
    return order


def _dependencies(uses):
    """For each use, a pair of the things that it touches and writes, the earlier ones that it must follow."""
    return [
        {m for m, (other, changed) in enumerate(uses[:n]) if touched & changed or written & other}
        for n, (touched, written) in enumerate(uses)
    ]


def reorderings(random, trace, generation, count):
    """With the same registers. Two accesses to memory keep their order only if they share a byte."""
    uses = []
    for instruction, address, size in zip(trace, trace.addresses.tolist(), trace.memory_bytes(generation), strict=True):
        touched, written = _registers(instruction, generation)
        memory = {-1 - byte for byte in range(address, address + size, 16)}
        uses.append((touched | memory, written | memory if instruction.opcode in STORE_OPCODES else written))
    before = _dependencies(uses)
    return [Trace.of(trace[n] for n in _shuffled(random, before)) for _ in range(count)]


class Value(NamedTuple):
    """Something that needs registers: an "x", a "y", a "row" of Z, a "tile" in either half, or a "wide" tile."""

    kind: str
    number: int


class Step(NamedTuple):
    """An instruction without its registers. `row` is the one of its tile that it touches, or None for all."""

    form: str
    fields: dict
    z: Value | None = None
    row: int | None = None
    writes_z: bool = False
    reads: tuple[Value, ...] = ()
    result: Value | None = None


def random_program(random):
    """Jobs that each fill a tile or a row, work on it and empty it. A job may use the results of those before."""
    steps, pick = [], random.choice

    def new(kind):
        return Value(kind, len(steps))

    def memory():
        return {"address": 128 * len(steps)}

    def loaded(kind):
        steps.append(Step(f"ld{kind}", memory(), result=new(kind)))
        return steps[-1].result

    x = loaded("x")
    for _ in range(random.randint(1, 3)):
        z = new(pick(["tile", "tile", "wide", "row"]))
        rows = range({"tile": ROWS, "wide": 2 * ROWS, "row": 1}[z.kind])
        product = ("mac16_vector", {}) if z.kind == "row" else ("mac16", {"wide": z.kind == "wide"})
        if z.kind == "tile" and random.random() < 0.5:
            for row in rows:
                steps.append(Step("ldz", memory(), z, row, writes_z=True))
        else:
            reads = (pick([x, loaded("x")]), loaded("y"))
            steps.append(Step(product[0], product[1] | {"drop_z": 1}, z, None, True, reads))
        for _ in range(random.randint(1, 10)):
            row, kind = pick(rows), random.randrange(6)
            if kind == 0:
                steps.append(Step(*product, z, None, True, (x, loaded("y"))))
            elif kind == 1:
                steps.append(Step("mac16_vector", {}, z, row, True, (x, loaded("y"))))
            elif kind == 2:
                steps.append(Step("stz", memory(), z, row))
            elif kind == 3 and z.kind == "tile":
                steps.append(Step("extrv", {"lane_type": 2}, z, result=new("y")))
                steps.append(Step("sty", memory(), reads=(steps[-1].result,)))
            else:
                steps.append(Step("extrh", {"lane_type": 2}, z, row, result=(x := new("x"))))
    return steps


def _things(step):
    rows = [] if not step.z else range(2 * ROWS) if step.row is None else [step.row]
    z, result = {(step.z, row) for row in rows}, {step.result} - {None}
    return z | result | set(step.reads), z | result if step.writes_z else result


def _homes(value):
    """Each set of registers that it could have, with X, Y and Z numbered in one row."""
    z = range(XY, XY + 2 * ROWS)
    singles = {"x": range(8), "y": range(8, XY), "row": z}
    return {"tile": [z[::2], z[1::2]], "wide": [z]}.get(value.kind) or [[one] for one in singles[value.kind]]


def _instruction(step, homes):
    fields = dict(step.fields)
    xy = {value.kind: homes[value][0] % 8 for value in (*step.reads, step.result) if value}
    row = homes[step.z][step.row or 0] - XY if step.z else None
    if step.form[:2] in ("ld", "st"):
        return op(step.form, register=row if step.z else xy[step.form[2]], **fields)
    offsets = {"offset": 64 * xy[step.result.kind]} if step.result else {kind: 64 * n for kind, n in xy.items()}
    return op(step.form, z=row, **offsets, **fields)


def _allocated(random, steps, before):
    """In a random order and random registers, or None if it gets stuck for want of registers."""
    values = [{*step.reads, step.result, step.z} - {None} for step in steps]
    waiting, done, homes, taken, instructions = list(range(len(steps))), set(), {}, set(), []
    lead = random.choice([2, 8, len(steps)])

    def free(value):
        return [home for home in _homes(value) if taken.isdisjoint(home)]

    while waiting:
        ready = [n for n in waiting if before[n] <= done and all(one in homes or free(one) for one in values[n])]
        if not ready:
            return None
        n = random.choice(ready[:lead])
        for value in sorted(values[n] - homes.keys()):
            homes[value] = random.choice(free(value))
            taken.update(homes[value])
        instructions.append(_instruction(steps[n], homes))
        waiting.remove(n)
        done.add(n)
        for value in values[n]:
            if not any(value in values[m] for m in waiting):
                taken.difference_update(homes[value])
    return Trace.of(instructions)


def renamings(random, steps, count):
    """Up to that many schedules of a program, each with its own order and its own registers in X, Y and Z."""
    before = _dependencies([*map(_things, steps)])
    return [trace for _ in range(count) if (trace := _allocated(random, steps, before))]
