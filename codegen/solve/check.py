"""Checks a solver's answer on the emulator, so that a wrong one is discarded and costs only speed."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.program import CONSTANTS, Program, execute
from amxgen.codegen.tree import items
from amxgen.ir.kernel import Kernel
from amxgen.ir.trials import trials
from amxgen.ir.wrong_elements import first_difference
from amxgen.isa import Generation


def same_effect(one: Program, other: Program, generation: Generation) -> bool:
    """Whether both leave the same memory, from random memory and registers."""
    sizes = _sizes(one, {})
    first, second = (_final_memory(program, sizes, {}, generation) for program in (one, other))
    return all(np.array_equal(first[name], second[name]) for name in sizes)


def meets_specification(kernel: Kernel, program: Program, generation: Generation) -> bool:
    """Tries one random input. Unlike `same_effect`, it allows another use of scratch and constants."""
    trial = next(trials(kernel))
    contents = {CONSTANTS: program.constants} | {name: array.tobytes() for name, array in trial.inputs.items()}
    sizes = _sizes(program, {CONSTANTS: len(program.constants)} | {one.name: one.footprint for one in kernel.arguments})
    memory = _final_memory(program, sizes, contents, generation)
    outputs = {out.name: memory[out.name][: out.size].view(out.dtype.numpy) for out in kernel.outputs}
    return first_difference(kernel, outputs, trial.expected) is None


def _sizes(program: Program, least: Mapping[str, int]) -> dict[str, int]:
    ends = dict(least)
    for instr in items(program.code):
        if instr.pointer:
            ends[instr.pointer] = max(ends.get(instr.pointer, 0), instr.address.high)
    return {name: end // 256 * 256 + 512 for name, end in ends.items()}


def _final_memory(
    program: Program, sizes: Mapping[str, int], contents: Mapping[str, bytes], generation: Generation
) -> dict[str, NDArray[np.uint8]]:
    from amxgen.machine import Emulator  # it brings Unicorn, which a run from the cache should not wait for

    ends = np.cumsum(list(sizes.values())).tolist()
    bases = {name: end - size for (name, size), end in zip(sizes.items(), ends, strict=True)}
    random, emulator = np.random.default_rng(0), Emulator(generation)
    memory = random.integers(0, 256, ends[-1], np.uint8)
    emulator.registers[:] = random.integers(0, 256, emulator.registers.size, np.uint8)
    for name, content in contents.items():
        memory[bases[name] : bases[name] + len(content)] = np.frombuffer(content, np.uint8)
    emulator.run(execute(program.code, bases)[0], memory)
    return {name: memory[bases[name] : bases[name] + size] for name, size in sizes.items()}
