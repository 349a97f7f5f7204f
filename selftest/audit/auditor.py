"""The audit: a clean kernel and the folder with its `.S`, `.c` and `.h` in; a certificate out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.isa import Generation
from amxgen.machine import INSTRUCTION_LIMIT
from amxgen.native import BuildError
from amxgen.selftest.audit.core import Convention, Core, Execution, Stop
from amxgen.selftest.audit.programs import Program, build_elf, build_mach_o
from amxgen.selftest.audit.proof import Proof, prove, unproved
from amxgen.selftest.audit.replay import Replay, fills
from amxgen.selftest.audit.sources import source_digests
from amxgen.selftest.audit.verdict import Certificate, Check, Example, Finding, Residue, Status
from amxgen.selftest.check import scratch_bytes_of

# Far above what any schedule of the clean kernel executes, yet reached within seconds.
_SPARE_INSTRUCTIONS, _INSTRUCTIONS_PER_OPERATION = 500_000, 100
_CONSTANT_TIME = "no data reaches a branch, an address or an AMX operand"
_CLEAN_PLACE = re.compile(r"(\S+\.py:\d+)\s*(?:\*/)?\s*$")
_SEARCHED_LINES = 16


def audit_kernel(kernel: Kernel, folder: Path, soc: str, generations: Sequence[Generation]) -> Certificate:
    """Audit `folder/<name>.S` and `.c`, as ELF and as Mach-O, through both entry points.

    The proofs read instructions as the first generation does; each must mean the same on the others.
    """
    return Auditor(kernel, soc, generations).audit(folder)


@dataclass
class _Evidence:
    """What has been found so far about one folder."""

    convention: Convention
    findings: list[tuple[Check, Finding]] = field(default_factory=list)
    executions: list[tuple[str, Execution]] = field(default_factory=list)
    machine_code: dict[str, str] = field(default_factory=dict)
    stopped: bool = False

    def stop(self, check: Check, finding: Finding, subject: object) -> None:
        self.stopped = True
        skipped = Finding(Status.NOT_PROVED, f"{subject} could not be followed to its end")
        self.findings += [(check, finding), *((other, skipped) for other in Check if other is not check)]

    def worst(self, check: Check) -> Finding:
        return max((one for own, one in self.findings if own is check), key=lambda finding: finding.status.severity)


class Auditor:
    """Remembers what it has proved of each distinct trace, across folders."""

    def __init__(self, kernel: Kernel, soc: str, generations: Sequence[Generation]) -> None:
        self._kernel, self._soc, self._generations = kernel, soc, tuple(generations)
        self._symbols = f"amx_{kernel.name}_{soc}_raw", f"amx_{kernel.name}_{soc}"
        self._proofs: dict[tuple[str, int], Proof] = {}

    def audit(self, folder: Path, suffixes: Sequence[str] = (".S", ".c")) -> Certificate:
        kernel = self._kernel
        files = [folder / f"{kernel.name}{suffix}" for suffix in suffixes]
        sources = source_digests(kernel, [*files, folder / f"{kernel.name}.h"])
        limit = min(INSTRUCTION_LIMIT, _SPARE_INSTRUCTIONS + _INSTRUCTIONS_PER_OPERATION * _operations(kernel.body))
        scratch_bytes = scratch_bytes_of(folder, kernel.name, self._soc)
        evidence = _Evidence(Convention(kernel.arguments, scratch_bytes, self._generations, limit))
        for file in files:
            # A file that fails as ELF, where lines can be named, need not fail again as Mach-O.
            if self._follow(evidence, file, build_elf):
                self._follow(evidence, file, build_mach_o)
        residues = [self._conclude(evidence, symbol, execution) for symbol, execution in evidence.executions]
        return Certificate(
            kernel=kernel.name,
            soc=self._soc,
            generations=tuple(generation.label for generation in self._generations),
            choices=dict(kernel.choices),
            findings={check: evidence.worst(check) for check in Check},
            residue=None if evidence.stopped else _union(residues),
            sources=sources,
            machine_code=evidence.machine_code,
            traces=tuple(dict.fromkeys(execution.digest for _, execution in evidence.executions)),
        )

    def _follow(self, evidence: _Evidence, file: Path, build: Callable[[Path], Program]) -> bool:
        try:
            program = build(file)
        except BuildError as error:
            evidence.stop(Check.EQUIVALENCE, Finding(Status.FAILED, f"{file.name} does not build: {error}"), file.name)
            return False
        evidence.machine_code[str(program)] = program.digest
        if missing := [symbol for symbol in self._symbols if symbol not in program.exported]:
            evidence.stop(
                Check.MEMORY_AND_ABI, Finding(Status.FAILED, f"{program} does not export {missing[0]}"), program
            )
            return False
        if any(section.writable for section in program.sections):
            evidence.stop(Check.MEMORY_AND_ABI, Finding(Status.FAILED, f"{program} has writable global data"), program)
            return False
        for symbol in self._symbols:
            core = Core(program, evidence.convention)
            try:
                evidence.executions.append((symbol, core.call(symbol, raw=symbol == self._symbols[0])))
            except Stop as stop:
                examples = self._told_apart(program, evidence.convention, symbol, stop)
                finding = Finding(stop.status, f"{symbol}: {stop.detail}", *_located(program, core.pc), examples)
                evidence.stop(stop.check, finding, program)
                return False
        return True

    def _told_apart(self, program: Program, convention: Convention, symbol: str, stop: Stop) -> tuple[Example, ...]:
        """Two inputs on which the branches, addresses or operands differ."""
        seen: dict[object, Example] = {}
        for fill in fills(stop.data.constants) if stop.data else ():
            core, ending = Core(program, convention, fill), None
            try:
                core.call(symbol, raw=symbol == self._symbols[0])
            except Stop as other:
                ending = other.detail
            seen.setdefault((ending, tuple(core.observed), tuple(core.operands)), Example(fill=fill))
            if len(seen) == 2:
                return tuple(seen.values())
        return ()

    def _proof(self, convention: Convention, execution: Execution) -> Proof:
        if execution.core_store is not None:
            detail = "the core itself writes to a buffer, and the proofs follow only what AMX does"
            return unproved(Finding(Status.NOT_PROVED, detail, *_located(execution.program, execution.core_store)))
        if (key := (execution.digest, convention.scratch_bytes)) not in self._proofs:
            self._proofs[key] = prove(self._kernel, convention, execution)
        return self._proofs[key]

    def _conclude(self, evidence: _Evidence, symbol: str, execution: Execution) -> Residue | None:
        proof = self._proof(evidence.convention, execution)
        findings = {Check.CONSTANT_TIME: Finding(Status.PROVED, _CONSTANT_TIME), **proof.findings}
        if execution.program.image:
            replay = Replay(self._kernel, evidence.convention, execution, symbol)
            if fault := replay.confirm(proved=findings[Check.CORRECTNESS].status is Status.PROVED):
                evidence.findings.append((Check.MEMORY_AND_ABI, fault))
            for check in Check.EQUIVALENCE, Check.CORRECTNESS:
                if findings[check].status is Status.NOT_PROVED and (failure := replay.refute(check)):
                    findings[check] = replace(failure, instruction=findings[check].instruction)
        if findings[Check.EQUIVALENCE].status is not Status.PROVED and (note := self._departure(evidence, execution)):
            for check, finding in findings.items():
                findings[check] = replace(finding, instruction=finding.instruction and f"{note}; {finding.instruction}")
        evidence.findings += findings.items()
        return proof.residue if execution.core_load is None else None  # the core may have kept what it read

    def _departure(self, evidence: _Evidence, execution: Execution) -> str | None:
        """If another build is right, where this one parts from it is a better place to look than the final store."""
        for _, other in evidence.executions if len(execution.trace) and execution.core_store is None else ():
            if self._proof(evidence.convention, other).findings[Check.EQUIVALENCE].status is Status.PROVED:
                index = execution.departure(other, evidence.convention.constants_start)
                where, hint = _located(execution.program, execution.pcs[index])
                where = where if hint else execution.describe(index, self._generations[0])
                return f"{where} is where it parts from {other.program}, which is right"
        return None


def _located(program: Program, pc: int) -> tuple[str, str | None]:
    """The instruction, and the clean line that the comment on it, or on the next AMX instruction, claims."""
    line = program.image.line(pc) if program.image else None
    if not line or line.path.name != program.path.name:
        return f"{program.place(pc)}: {program.word(pc) or 0:#010x}", None
    lines = program.path.read_bytes().decode(errors="replace").split("\n")[line.number - 1 :][:_SEARCHED_LINES] or [""]
    places = (found[1] for text in lines if (found := _CLEAN_PLACE.search(text)))
    return f"{line}: `{' '.join(lines[0].split())}`", next(places, None)


def _operations(block: ops.Block) -> int:
    return sum(op.index.trips * _operations(op.body) if isinstance(op, ops.Loop) else 1 for op in block)


def _union(residues: Sequence[Residue | None]) -> Residue | None:
    known = [residue for residue in residues if residue]
    if len(known) < len(residues):
        return None

    def joined(ranges: Iterator[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        result: list[tuple[int, int]] = []
        for start, stop in sorted(ranges):
            if result and start <= result[-1][1]:
                start, stop = result[-1][0], max(stop, result.pop()[1])
            result.append((start, stop))
        return tuple(result)

    names = dict.fromkeys(name for residue in known for name in residue.slack)
    slack = {name: joined(one for residue in known for one in residue.slack.get(name, ())) for name in names}
    return Residue(joined(one for residue in known for one in residue.scratch), slack)
