"""Runs the audit, which follows every build of a kernel's `.S` and `.c` and gathers the findings in a certificate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from amxgen.audit.claims import prove_claims
from amxgen.audit.core import Convention, Core, Execution, Stop
from amxgen.audit.programs import Program, build_program
from amxgen.audit.proof import Proof, prove, unproved
from amxgen.audit.replay import Replay, fills
from amxgen.audit.sources import source_digests
from amxgen.audit.verdict import Certificate, Check, Example, Finding, Residue, Status
from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.isa import Generation
from amxgen.machine import INSTRUCTION_LIMIT
from amxgen.machine.convention.conditions import Source, assembler_refusal
from amxgen.machine.convention.configurations import Configuration, distinct_builds
from amxgen.machine.convention.contract import misstated_contract
from amxgen.machine.convention.header import read_header
from amxgen.machine.objects import LinkerDependentError, WritableDataError
from amxgen.native import BuildError

# Far above what any schedule of the clean kernel executes, yet reached within seconds.
_SPARE_INSTRUCTIONS, _INSTRUCTIONS_PER_OPERATION = 500_000, 100
_CONSTANT_TIME = "no data reaches a branch, an address or an AMX operand"
_CLEAN_PLACE = re.compile(r"(\S+\.py:\d+(?: > \S+\.py:\d+)?)\s*(?:\*/)?\s*$")
_SEARCHED_LINES = 16


def audit_kernel(kernel: Kernel, folder: Path, soc: str) -> Certificate:
    """Audit `folder/<name>.S` and `.c` in every configuration, through both entry points, against their header."""
    return Auditor(kernel, soc).audit(folder)


@dataclass
class _Evidence:
    """What has been found so far about one folder."""

    findings: list[tuple[Check, Finding]] = field(default_factory=list)
    executions: list[tuple[str, Execution]] = field(default_factory=list)
    machine_code: dict[str, str] = field(default_factory=dict)
    roundings: dict[str, int] = field(default_factory=dict)
    stopped: bool = False

    def stop(self, check: Check, finding: Finding, subject: object) -> None:
        self.stopped = True
        skipped = Finding(Status.NOT_PROVED, f"{subject} could not be followed to its end")
        self.findings += [(check, finding), *((other, skipped) for other in Check if other is not check)]

    def refuse(self, reason: str | None) -> None:
        """Marks every check as not proved. The builds are still followed, since a failure would tell the user more."""
        if reason:
            self.stopped = True
            self.findings[:0] = [(check, Finding(Status.NOT_PROVED, reason)) for check in Check]

    def worst(self, check: Check) -> Finding:
        return max((one for own, one in self.findings if own is check), key=lambda finding: finding.status.severity)


class Auditor:
    """Remembers what it has proved of each distinct trace, across folders."""

    def __init__(self, kernel: Kernel, soc: str) -> None:
        self._kernel, self._soc, self._symbol = kernel, soc, f"amx_{kernel.name}_{soc}"
        self._proofs: dict[tuple[str, int, Generation], Proof] = {}

    def audit(self, folder: Path, suffixes: Sequence[str] = (".S", ".c")) -> Certificate:
        kernel, evidence, generations, residues = self._kernel, _Evidence(), tuple[Generation, ...](), []
        *files, header = (folder / f"{kernel.name}{suffix}" for suffix in (*suffixes, ".h"))
        sources = source_digests(kernel, [*files, header])
        for file in *files, header:
            evidence.refuse(Source(file, self._symbol).refusal())
        try:
            convention = self._convention(header)
        except BuildError as error:
            failure = Finding(Status.FAILED, f"{header.name} does not build {error}")
            evidence.stop(Check.MEMORY_AND_ABI, failure, header.name)
        else:
            if misstated := misstated_contract(kernel, header):
                evidence.findings.append((Check.MEMORY_AND_ABI, Finding(Status.FAILED, misstated)))
            for file in files:
                self._follow_builds(evidence, convention, file)
            generations = convention.generations
            residues = [self._conclude(evidence, convention, *one) for one in evidence.executions]
        findings = {check: evidence.worst(check) for check in Check}
        return Certificate(
            kernel=kernel.name,
            soc=self._soc,
            generations=tuple(generation.label for generation in generations),
            choices=dict(kernel.choices),
            findings=findings | {Check.CORRECTNESS: self._correctness(findings[Check.CORRECTNESS])},
            residue=None if evidence.stopped else _union(residues),
            sources=sources,
            machine_code=evidence.machine_code,
            traces=tuple(dict.fromkeys(execution.digest for _, execution in evidence.executions)),
            roundings={} if evidence.stopped else evidence.roundings,
        )

    @cached_property
    def _claims(self) -> Finding | None:
        return prove_claims(self._kernel) if self._kernel.has_claims else None

    def _correctness(self, of_code: Finding) -> Finding:
        """Combines the code's finding with the claims'. A false claim comes first, since it explains a wrong output."""
        if not (claims := self._claims):
            return of_code
        if claims.status is of_code.status is Status.PROVED:
            return replace(of_code, detail=f"{of_code.detail}; {claims.detail}")
        return max(claims, of_code, key=lambda finding: finding.status.severity)

    def _convention(self, header: Path) -> Convention:
        """The proofs read instructions as the first generation does: the one that the SoC is named for, if any."""
        promises = read_header(self._kernel, header.parent, self._soc)
        if not promises.generations:
            raise InputError(f"{header}: {self._symbol.upper()}_VALID_ON must be defined as a mask from 0x1 to 0xf")
        generations = dict.fromkeys([*(one for one in Generation if one.label == self._soc), *promises.generations])
        original = self._kernel.specification.original
        operations = len(original.trace) if original else _operations(self._kernel.body)
        limit = min(INSTRUCTION_LIMIT, _SPARE_INSTRUCTIONS + _INSTRUCTIONS_PER_OPERATION * operations)
        return Convention(self._kernel.arguments, promises.scratch_bytes, tuple(generations), limit, promises.remark)

    def _follow_builds(self, evidence: _Evidence, convention: Convention, file: Path) -> None:
        """A file that fails as ELF, where lines can be named, need not fail again as Mach-O."""
        configuration = Configuration()
        try:
            for mach_o in False, True:
                for configuration, text in distinct_builds(file, self._symbol, mach_o=mach_o):
                    evidence.refuse(assembler_refusal(file, text))
                    if not self._follow(evidence, convention, build_program(file, configuration)):
                        return
        except BuildError as error:
            evidence.stop(Check.EQUIVALENCE, Finding(Status.FAILED, f"{file.name} does not build: {error}"), file.name)
        except WritableDataError as error:
            failure = Finding(Status.FAILED, f"{file.name} as {configuration}: {error}")
            evidence.stop(Check.MEMORY_AND_ABI, failure, file.name)
        except LinkerDependentError as error:
            evidence.refuse(f"{file.name} as {configuration}: {error}")

    def _follow(self, evidence: _Evidence, convention: Convention, program: Program) -> bool:
        evidence.machine_code[str(program)] = program.digest
        symbols = [f"{program.configuration.prefix}{self._symbol}{ending}" for ending in ("_raw", "")]
        if missing := [symbol for symbol in symbols if symbol not in program.content.exported]:
            failure = Finding(Status.FAILED, f"{program} does not export {missing[0]}")
            evidence.stop(Check.MEMORY_AND_ABI, failure, program)
            return False
        for symbol, raw in zip(symbols, (True, False), strict=True):
            core = Core(program, convention)
            try:
                evidence.executions.append((symbol, core.call(symbol, raw=raw)))
            except Stop as stop:
                examples = self._told_apart(program, convention, symbol, stop, raw=raw)
                finding = Finding(stop.status, f"{symbol}: {stop.detail}", examples=examples)
                evidence.stop(stop.check, _blaming(finding, program, core.pc), program)
                return False
        return True

    def _told_apart(
        self, program: Program, convention: Convention, symbol: str, stop: Stop, *, raw: bool
    ) -> tuple[Example, ...]:
        """Two inputs on which the branches, addresses or operands differ."""
        seen: dict[object, Example] = {}
        for fill in fills(stop.data.constants) if stop.data else ():
            core, ending = Core(program, convention, fill), None
            try:
                core.call(symbol, raw=raw)
            except Stop as other:
                ending = other.detail
            seen.setdefault((ending, tuple(core.observed), tuple(core.operands)), Example(fill=fill))
            if len(seen) == 2:
                return tuple(seen.values())
        return ()

    def _proof(self, convention: Convention, execution: Execution) -> Proof:
        if execution.core_store is not None:
            detail = "the core itself writes to a buffer, and the proofs follow only what AMX does"
            return unproved(_blaming(Finding(Status.NOT_PROVED, detail), execution.program, execution.core_store))
        if (key := (execution.digest, convention.scratch_bytes, convention.generations[0])) not in self._proofs:
            self._proofs[key] = prove(self._kernel, convention, execution)
        return self._proofs[key]

    def _conclude(
        self, evidence: _Evidence, convention: Convention, symbol: str, execution: Execution
    ) -> Residue | None:
        proof = self._proof(convention, execution)
        findings = {Check.CONSTANT_TIME: Finding(Status.PROVED, _CONSTANT_TIME), **proof.findings}
        replay = Replay(self._kernel, convention, execution, symbol)
        if fault := replay.confirm(findings):
            evidence.findings.append((Check.MEMORY_AND_ABI, fault))
        for check in Check.EQUIVALENCE, Check.CORRECTNESS:
            if findings[check].status is Status.NOT_PROVED and (failure := replay.refute(check)):
                findings[check] = replace(failure, instruction=findings[check].instruction)
        if self._kernel.is_over_reals and findings[Check.CORRECTNESS].status is Status.NOT_PROVED:
            findings[Check.CORRECTNESS] = replay.with_doubt(findings[Check.CORRECTNESS])
        if findings[Check.EQUIVALENCE].status is not Status.PROVED and (
            note := self._departure(evidence, convention, execution)
        ):
            for check, finding in findings.items():
                findings[check] = replace(finding, instruction=finding.instruction and f"{note}; {finding.instruction}")
        evidence.findings += findings.items()
        evidence.roundings |= {name: max(n, evidence.roundings.get(name, 0)) for name, n in proof.roundings.items()}
        return proof.residue if execution.core_load is None else None  # the core may have kept what it read

    def _departure(self, evidence: _Evidence, convention: Convention, execution: Execution) -> str | None:
        """Names the instruction where this build first differs from one that is proved right, if there is one."""
        for _, other in evidence.executions if len(execution.trace) and execution.core_store is None else ():
            if self._proof(convention, other).findings[Check.EQUIVALENCE].status is Status.PROVED:
                index = execution.departure(other, convention.constants_start)
                where, hint = _located(execution.program, execution.pcs[index])
                where = where if hint else execution.describe(index, convention.generations[0])
                return f"{where} is where it parts from {other.program}, which is right"
        return None


def _blaming(finding: Finding, program: Program, pc: int) -> Finding:
    instruction, place = _located(program, pc)
    source, _, library = (place or "").partition(" > ")
    return replace(finding, instruction=instruction, source=source or None, library=library or None)


def _located(program: Program, pc: int) -> tuple[str, str | None]:
    """The instruction, and the clean line that the comment on it, or on the next AMX instruction, claims."""
    line = program.image.line(program.address(pc))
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
