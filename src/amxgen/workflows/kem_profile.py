"""Implements `kat --profile`, which counts a KEM's CPU instructions and adds up its kernels' modelled cycles."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.record import SUFFIX, read_record
from amxgen.errors import CheckError, InputError
from amxgen.files import read_text
from amxgen.machine import Cpu, kem_library, kem_machine
from amxgen.machine.kem_library import PORTABLE, Scheme
from amxgen.selftest.known_answers import judge

_AMX_WORDS = 0x00201000 >> 10  # all but the opcode and the register


@dataclass(frozen=True)
class Operation:
    """One call. `functions` has the core's instructions, the most first, and a kernel is there under its own name."""

    functions: Mapping[str, int]
    amx_instructions: int
    kernel_calls: Mapping[str, int]
    amx_cycles: int
    """Modelled: the sum over the calls of each kernel's cycles."""

    @property
    def core_instructions(self) -> int:
        return sum(self.functions.values())


@dataclass(frozen=True)
class Profile:
    """`kernels` is the SoC whose kernels run on the path, and so whose model timed them."""

    scheme: str
    path: str
    kernels: str | None
    operations: Mapping[str, Operation]


def profile(scheme: Scheme, path: str, folder: Path) -> Profile:
    """No branch depends on a key, so any call gives the same counts. Code with a wrong answer gets no profile."""
    machine = kem_machine.Machine(kem_machine.build(folder, path), scheme, path)
    if not judge(scheme, path, machine.first_record()).matches:
        raise CheckError(f"{scheme.name} on {path}: the first known answer differs from the official one")

    soc = None if path == PORTABLE else kem_library.kernels_for(path, folder)
    operations = {}
    for name in (*kem_machine.OPERATIONS, *kem_machine.BATCHES * ("frodo" in scheme.name)):
        with machine.cpu.counting() as executions:
            machine.run(name)
        operations[name] = _operation(machine.cpu, executions, folder, soc)
    return Profile(scheme.name, path, soc, operations)


def _operation(cpu: Cpu, executions: NDArray[np.int64], folder: Path, soc: str | None) -> Operation:
    kernels = {f"amx_{name}_{soc}": name for name in kem_library.kernel_names()}
    is_amx = cpu.memory[: 4 * len(executions)].view("<u4") >> 10 == _AMX_WORDS
    on_core = executions * ~is_amx
    functions, calls = Counter[str](), dict[str, int]()
    for symbol, addresses in cpu.image.functions:
        first, stop = ((address - cpu.base) // 4 for address in (addresses.start, addresses.stop))
        if symbol not in kem_machine.RANDOM_SOURCE and (count := int(on_core[first:stop].sum())):
            name = kernels.get(symbol.removesuffix("_raw"), symbol)
            functions[name] += count
            if symbol.endswith("_raw"):  # both entry points pass its second instruction, once
                calls[name] = int(executions[first + 1])
    cycles = sum(count * _cycles(folder, str(soc), name) for name, count in calls.items())
    return Operation(dict(functions.most_common()), int(executions[is_amx].sum()), calls, round(cycles))


def _cycles(folder: Path, soc: str, name: str) -> float:
    """Reads a kernel's cycles from its record, which must agree with the comment at the top of its assembly."""
    path, assembly = folder / soc / f"{name}{SUFFIX}", folder / soc / f"{name}.S"
    record = read_record(path)
    quoted = f"Work {record.figures.work}; {record.figures.cycles:.0f} cycles a call"
    if (record.kernel, record.soc) != (name, soc) or quoted not in read_text(assembly):
        raise InputError(f"{path}: not the record of {assembly.name}; run `amxgen generate {name} --soc {soc}`")
    return record.figures.cycles
