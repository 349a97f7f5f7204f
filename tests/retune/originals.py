"""Prepares hand-written code for the tests of `retune`, and runs a result beside its original."""

import numpy as np

from amxgen.codegen.lift import parts
from amxgen.codegen.lift.description import parse_arguments
from amxgen.codegen.lift.function import read_routine
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.plans import Effort
from amxgen.codegen.program import CONSTANTS, SCRATCH, execute
from amxgen.ir.storage import Source
from amxgen.ir.trials import random_contents
from amxgen.isa import Generation
from amxgen.machine import Emulator
from amxgen.machine.call import Call
from amxgen.machine.project import Project, build_function
from amxgen.models import M1
from amxgen.models.programs import build_program
from amxgen.workflows.retune import Request, retune


def save(path, trace):
    path.write_text("".join(f"{opcode} {operand:x}\n" for opcode, operand in trace))
    return path


def retune_quickly(project, arguments, out, model=M1, **options):
    return retune(Request(project, arguments, effort=Effort.QUICK, **options), model, out)


def routine_of(project, arguments, symbol=None):
    """The function as `retune` reads it, before any scheduling."""
    call = Call(build_function(project, symbol), parse_arguments(arguments, Source("f.c", 1)))
    return read_routine(call, Generation.M3, project.files[0])


def signature(family, n):
    """Each array's role and number of elements."""
    padded = -(-n // 32) * 32
    saber = {"out": ("output", 256 * n), "a": ("input", 256 * n * n), "s": ("input", 256 * n)}
    frodo = {"out": ("output", 8 * n), "a": ("input", n * n), "s": ("input", 8 * n), "e": ("input", 8 * n)}
    factors = dict.fromkeys("ab", ("input", max(padded, 192)))
    return {
        "cyclic_mul": {"c": ("output", n), **factors},
        "full_mul": {"c": ("output", 2 * padded), **factors},
        "saber_matvec": saber | {"negated": ("scratch", 32), "spill": ("scratch", 2048)},
        "saber_matvec_lazy": saber,
        "frodo_as": frodo,
        "frodo_sa": frodo,
        "frodo_sample": {"r": ("inout", 8 * n)},
    }[family]


def published_request(folder, family, size, generation, effort=Effort.QUICK):
    """The program, and the request to retune it from files in the folder."""
    program = build_program(family, size, generation)
    arguments = [
        f"{name}:{2 * count}:{role}@{program.arrays[name]:#x}"
        for name, (role, count) in signature(family, size).items()
    ]
    constants = []
    for address, lanes in program.constants.items():
        (folder / f"{address}.bin").write_bytes(np.array(lanes, "<u2").tobytes())
        constants.append(f"{folder}/{address}.bin@{address}")
    return program, Request(
        Project((save(folder / f"{family}.txt", program.trace),)), arguments, constants, effort=effort
    )


def assert_same_outputs(record, trace, generation, addresses, memory_bytes, constants=None):
    """Runs the original trace where it lay, and the record's code on its own chip, on the same random memory."""
    random = np.random.default_rng(7)
    program, scratch = record.program, memory_bytes + -memory_bytes % 128
    pool = scratch + program.scratch_bytes
    before = random.integers(0, 256, pool + len(program.constants), np.uint8)
    before[pool:] = np.frombuffer(program.constants, np.uint8)
    for address, lanes in (constants or {}).items():
        before[address : address + 64] = np.array(lanes, "<u2").view(np.uint8)
    after = before.copy()
    Emulator(generation, on=trace[0] != (17, 0)).run(trace, before)
    emulator = Emulator(record.chip)
    emulator.registers[:] = random.integers(0, 256, emulator.registers.size, np.uint8)
    emulator.run(execute(program.code, {**addresses, SCRATCH: scratch, CONSTANTS: pool})[0], after)
    for buffer in record.buffers:
        place = slice(addresses[buffer.name], addresses[buffer.name] + buffer.shape[0] * int(buffer.dtype[1:]) // 8)
        assert np.array_equal(before[place], after[place]), buffer.name


def assert_is_the_original(routine):
    """All AMX, on the emulator, against the function itself in Unicorn."""
    ((written, buffers),) = parts.cut(routine.original, Source("f.c", 1)).stages
    reference, ready, random = (
        Reference(written, buffers),
        routine.call.prepare(Generation.M3),
        np.random.default_rng(0),
    )
    reference.check_determined()
    given = {one.name: region.data[: one.size] for one, region in ready.placed if hasattr(one, "size")}
    given = {one.name: given[one.name].view(one.dtype.numpy) for one in buffers}
    for one in (one for one in buffers if one.role != "output"):
        given[one.name][:] = random_contents(one, random)
    outputs = reference(*(given[one.name] for one in buffers if one.role != "output"))
    ready.run()
    assert [one.tolist() for one in outputs] == [given[one.name].tolist() for one in buffers if one.role != "input"]
