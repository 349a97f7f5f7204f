"""Shows that the audit can fail, by damaging generated assembly and auditing each damaged copy."""

import random
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from amxgen.audit.auditor import Auditor
from amxgen.audit.verdict import Certificate, Status
from amxgen.files import read_text
from amxgen.ir.kernel import Kernel
from amxgen.ir.trials import trials
from amxgen.ir.wrong_elements import first_difference
from amxgen.isa import LOOKUP_MODE, SEARCH_MODE, Builder, EnableMode, Opcode
from amxgen.machine import Fault, build_image
from amxgen.machine.convention.caller import Caller
from amxgen.machine.convention.header import read_header

_INSTRUCTION = re.compile(r"\s+(\.inst|[a-z])")
_AMX = re.compile(r"\s+\.inst (0x[0-9a-f]{8})")
_SHIFT = re.compile(r"// +\d+ (\w+) .* >> \d")
_REDUCTION = re.compile(r" -= .* > reductions\.py:")
_SIGNS = ("add", "sub")
_COUNTDOWN = re.compile(r"\s+subs (x\d+), ")


class Fate(StrEnum):
    FAILED = "rejected as wrong"
    NOT_PROVED = "rejected as not proved"
    EQUIVALENT = "shown equivalent"
    ESCAPED = "escaped"
    """Proved, although the self-test's inputs show it wrong in Unicorn."""


@dataclass(frozen=True)
class Outcome:
    kind: str
    certificate: Certificate
    fate: Fate


class Mutator:
    """Each kind gives the lines of one mutant. It is for assembly as `generate` lays it out."""

    def __init__(self, kernel: Kernel, assembly: str, seed: int) -> None:
        self._kernel, self._lines, self._random = kernel, assembly.splitlines(), random.Random(seed)
        self._code = [n for n, line in enumerate(self._lines) if _INSTRUCTION.match(line)]
        self._amx = [n for n in self._code if _AMX.match(self._lines[n]) and self._word(n) >> 5 & 31 != Opcode.SET_CLR]
        self._body, self._end = self._lines.index("0:") + 1, self._lines.index("  cbz x17, 1f")
        self._countdowns = [(n, found[1]) for n in self._code if (found := _COUNTDOWN.match(self._lines[n]))]
        self.kinds: dict[str, Callable[[], list[str]]] = {
            "drop": self._drop,
            "swap": self._swap,
            "duplicate": self._duplicate,
            "operand bit": self._flip,
            "data-dependent branch": self._branch,
            "one input value, by AMX": self._rare_error_by_amx,
            "one input value, by the core": self._rare_error_by_core,
        }
        if self._countdowns:
            self.kinds["loop count"] = self._recount
        self._shifts = [n for n in self._amx if _SHIFT.search(self._lines[n])]
        self._reductions = [n for n in self._amx if _REDUCTION.search(self._lines[n])]
        if self._reductions:
            self.kinds |= {"wrong constant": self._alter, "wrong shift": self._reshift, "dropped reduction": self._omit}

    def _word(self, number: int) -> int:
        return int(self._lines[number].split()[1], 16)

    def _with(self, *insertions: tuple[int, Sequence[str]]) -> list[str]:
        lines = list(self._lines)
        for number, added in sorted(insertions, reverse=True):
            lines[number:number] = [f"  {line}" for line in added]
        return lines

    def _drop(self) -> list[str]:
        number = self._random.choice(self._code)
        return self._lines[:number] + self._lines[number + 1 :]

    def _swap(self) -> list[str]:
        lines, position = list(self._lines), self._random.randrange(len(self._code) - 4)
        first, second = self._code[position], self._code[position + self._random.randint(1, 4)]
        lines[first], lines[second] = lines[second], lines[first]
        return lines

    def _duplicate(self) -> list[str]:
        number = self._random.choice(self._code)
        return self._with((number, [self._lines[number].strip()]))

    def _flip(self) -> list[str]:
        number, bit = self._random.choice(self._amx), self._random.randrange(64)
        register = f"x{self._word(number) & 31}".replace("x31", "x16")
        before = after = f"eor {register}, {register}, #{1 << bit:#x}"
        if self._word(number) >> 5 & 31 <= Opcode.STZI and bit < 48:  # a bit of the offset from the buffer's start
            before, after = (f"{op} {register}, {register}, #{1 << bit % 12}" for op in self._random.sample(_SIGNS, 2))
        return self._with((number, [before]), (number + 1, [after]))

    def _alter(self) -> list[str]:
        """Flips a bit of one byte of the constants that is not zero: of q, of a reciprocal or of a root of unity."""
        rows = {
            n: line.split(None, 1)[1].split(", ") for n, line in enumerate(self._lines) if line.startswith("  .byte")
        }
        number, at = self._random.choice(
            [(n, at) for n, row in rows.items() for at, byte in enumerate(row) if int(byte)]
        )
        rows[number][at] = str(int(rows[number][at]) ^ 1 << self._random.randrange(8))
        return [*self._lines[:number], f"  .byte {', '.join(rows[number])}", *self._lines[number + 1 :]]

    def _reshift(self) -> list[str]:
        number = self._random.choice(self._shifts)
        lowest = 55 if self._word(number) >> 5 & 31 == Opcode.MAC16 else 58
        flip = "eor x{0}, x{0}, #{1:#x}".format(self._word(number) & 31, 1 << lowest + self._random.randrange(2))
        return self._with((number, [flip]), (number + 1, [flip]))

    def _omit(self) -> list[str]:
        number = self._random.choice(self._reductions)
        return self._lines[:number] + self._lines[number + 1 :]

    def _recount(self) -> list[str]:
        end, counter = self._random.choice(self._countdowns)
        label = self._lines[end + 1].split()[1].removesuffix("b") + ":"
        start = max(n for n in range(end) if self._lines[n].strip().startswith(label))
        return self._with((start, [f"{self._random.choice(_SIGNS)} {counter}, {counter}, #1"]))

    def _input(self) -> int:
        """The register in which some input arrives."""
        return self._kernel.arguments.index(self._random.choice(self._kernel.inputs))

    def _legal_half(self, source: int, below: int) -> int:
        """16 bits that this input may hold, and that are not zero."""
        buffer = self._kernel.arguments[source]
        repeated = 0x101 if buffer.dtype.width == 1 else 1
        return repeated * self._random.randint(1, min(buffer.legal.high, (below - 1) // repeated))

    def _branch(self) -> list[str]:
        load = f"ldrh w16, [x{self._input()}, #{2 * self._random.randrange(32)}]"
        test = self._random.choice(
            [
                [f"tbz w16, #{self._random.randrange(16)}, 99f"],
                ["cbz w16, 99f"],
                [f"cmp w16, #{self._random.randrange(4096)}", "b.ne 99f"],
            ]
        )
        return self._with((self._body, [load, *test, "nop", "99:"]))

    def _around(self, source: int, lines: Sequence[str]) -> list[str]:
        """Runs the lines with an output in x14 and an input in x15: last, or first if that input is overwritten."""
        output = self._kernel.arguments.index(self._kernel.outputs[0])
        if output == source:
            return self._with((self._body, [f"mov x14, x{output}", f"mov x15, x{source}", *lines]))
        save = f"stp x{output}, x{source}, [sp, #-16]!"
        return self._with((self._body, [save]), (self._end, ["ldp x14, x15, [sp], #16", *lines]))

    def _rare_error_by_core(self) -> list[str]:
        source = self._input()
        test = ["ldrh w13, [x15]", f"cmp w13, #{self._legal_half(source, 4096)}"]
        change = ["ldrh w16, [x14]", "cinv w16, w16, eq", "strh w16, [x14]"]
        return self._around(source, [*test, *change])

    def _rare_error_by_amx(self) -> list[str]:
        """Adds to one element of an output if one element of an input has one value."""
        source, amx = self._input(), Builder()
        value = self._legal_half(source, 0x7FFE)
        for register in range(3):
            amx.ldx(register, 0)
        amx.ldz(0, 0)
        amx.genlut(SEARCH_MODE["u16"], 0, 1, target=3)
        amx.genlut(LOOKUP_MODE[5, 2], 3 * 64, 2, target=4)
        amx.mac16(0, 4 * 64, vector=True, drop_y=1, x_enable_mode=EnableMode.ONE, x_enable=self._random.randrange(32))
        amx.stz(0, 0)
        lines = ["adrp x12, PAGE(rare)", "add x12, x12, PAGE_OFFSET(rare)", "add x13, x12, #64"]
        pointers = ["x15", "x12", "x13", "x14", "xzr", "xzr", "xzr", "x14"]
        for (opcode, operand), pointer in zip(amx.trace(), pointers, strict=True):
            lines += [f"mov{'k' if at else 'z'} x16, #{operand >> at & 0xFFFF}, lsl #{at}" for at in range(0, 64, 16)]
            lines += [f"add x16, x16, {pointer}", f".inst {Opcode(opcode).word(16):#010x}"]
        tables = [0, value, *[value + 1] * 30, 0, 0x8001, *[0] * 30]
        data = ["#ifdef __APPLE__", ".const", "#else", ".section .rodata", "#endif", ".p2align 6", "rare:"]
        data.append(f".short {', '.join(map(str, tables))}")
        return self._around(source, lines) + data


def try_mutants(kernel: Kernel, folder: Path, count: int, seed: int, kinds: Sequence[str] = ()) -> Iterator[Outcome]:
    """Audits `count` different mutants of `folder/<name>.S`, taking these kinds in turn, or else all."""
    original, auditor = read_text(folder / f"{kernel.name}.S"), Auditor(kernel, folder.name)
    mutator, seen = Mutator(kernel, original, seed), {original}
    kinds, turn = list(kinds or mutator.kinds), 0
    with TemporaryDirectory(prefix="amxgen-") as temporary:
        shutil.copy(folder / f"{kernel.name}.h", temporary)
        path = Path(temporary, f"{kernel.name}.S")
        while len(seen) <= count:
            kind, turn = kinds[turn % len(kinds)], turn + 1
            if (text := "\n".join([*mutator.kinds[kind](), ""])) not in seen:
                seen.add(text)
                path.write_text(text, encoding="utf-8")
                certificate = auditor.audit(path.parent, [".S"])
                if certificate.status is not Status.PROVED:
                    fate = Fate.FAILED if certificate.status is Status.FAILED else Fate.NOT_PROVED
                else:
                    fate = Fate.ESCAPED if _tests_fail(kernel, path, folder.name) else Fate.EQUIVALENT
                yield Outcome(kind, certificate, fate)


def _tests_fail(kernel: Kernel, path: Path, soc: str) -> bool:
    entry, promises = f"amx_{kernel.name}_{soc}", read_header(kernel, path.parent, soc)
    generation, scratch_bytes = promises.generations[0], promises.scratch_bytes
    caller, rng = Caller(kernel, build_image([path]), scratch_bytes, compiled=False), np.random.default_rng(1)
    try:
        return any(
            first_difference(kernel, caller.call(symbol, generation, trial.inputs, rng, raw=raw)[0], trial.expected)
            for trial in trials(kernel)
            for symbol, raw in ((entry, False), (f"{entry}_raw", True))
        )
    except Fault:
        return True
