"""Reads and writes the schedule record, `<name>.schedule.json`.

It holds everything that the other generated files are made from, and says how the schedule was chosen.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from amxgen.codegen.program import CONSTANTS, SCRATCH, Instr, Program
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.files import digest
from amxgen.ir.affine import Affine, Index
from amxgen.ir.kernel import Choice, Kernel
from amxgen.ir.printer import source_digest
from amxgen.ir.storage import SCRATCH_LIMIT, Buffer, Source
from amxgen.isa import ElementType, Generation, Opcode
from amxgen.isa.instruction import Chip
from amxgen.json_file import JsonFormat

FORMAT = JsonFormat("amxgen-schedule", (1, 2, 3, 4, 5, 6, 7), "schedule record")
SUFFIX = ".schedule.json"
RETUNED = "amxgen retune"
"""The key under which `search.fixed` of a retuned kernel holds the arguments of that command."""

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]

Stage = Literal["list", "rolling", "forwarding", "in-place", "selection", "modulo", "slothy", "cp-sat", "annealing"]


_PROMISES = {"within", "modulo", "result_within"}


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class BufferRecord(_Part):
    name: Identifier
    role: Literal["input", "output", "inout"]
    dtype: Literal["u8", "i8", "u16", "i16", "u32", "i32", "f16", "bf16", "f32", "f64"]  # floats from version 7 on
    shape: list[int]
    # From version 5 on:
    within: tuple[int, int] | None = None  # its elements on entry, with both ends included
    modulo: int | None = None  # its elements are congruent to the result, and need not equal it
    result_within: tuple[int, int] | None = None

    @staticmethod
    def of(buffer: Buffer) -> "BufferRecord":
        promises = {"within": buffer.limits, "modulo": buffer.promise.modulus, "result_within": buffer.promise.limits}
        fields = {"name": buffer.name, "role": buffer.role, "dtype": buffer.dtype.name, "shape": buffer.shape}
        return BufferRecord.model_validate(fields | promises)

    @property
    def has_promises(self) -> bool:
        return any(getattr(self, name) for name in _PROMISES)


class Figures(_Part):
    """All cycles are modelled, for one call of the raw entry point in steady state."""

    cycles: float
    spread: tuple[float, float]  # over the ranges of the model's parameters
    lower_bound: float
    in_order_cycles: float
    core_cycles: float
    work: int
    cost: int
    code_bytes: int
    clean_cycles: float  # the same variant in the order written
    list_cycles: float  # the best that the heuristics reach without a solver

    @property
    def tight_cost(self) -> int:
        """As `Counts.tight_cost`. A cost that is above the work is twice the transfers."""
        return max(self.work, self.cost // 2)

    @property
    def gap(self) -> float:
        return self.cycles / self.lower_bound - 1 if self.lower_bound else 0


class Proof(_Part):
    """Modelled cycles beside the fewest that any schedule of the same instructions could take."""

    cycles: float
    bound: float
    optimal: bool
    argument: str  # the name of the argument that proves the bound
    fixed: list[str]  # what that argument takes as fixed

    @property
    def gap(self) -> float:
        return self.cycles / self.bound - 1 if self.bound and not self.optimal else 0


class LoopProof(Proof):
    """The proof for an innermost loop. Its cycles are those of one trip, if the loop ran for ever."""

    source: str  # the line that most of its instructions come from
    trips: int
    runs: int  # how often one call runs the loop
    instructions: int  # in its body


class Certificate(_Part):
    """How close a kernel, and each of its innermost loops, is to its proved lower bound."""

    kernel: Proof
    loops: list[LoopProof]  # the innermost, in program order


class Trial(_Part):
    """One variant that the search looked at."""

    choices: dict[str, Choice]
    cost: int
    cycles: float | None = None
    pessimistic_cycles: float | None = None
    verdict: str


class Search(_Part):
    effort: str
    anneal: bool = True  # whether annealing was allowed; from version 6 on
    fixed: dict[str, Choice]
    variants: list[Trial]
    plan: dict[str, int | str | bool]
    stage: Literal["clean"] | Stage  # the last that saved cycles
    gains: dict[Stage, float] | None = None  # the modelled cycles that each stage saved; version 1 lacks them
    solver: dict[str, int] = {}  # how many problems ended each way
    notes: list[str]


# The opcode, the pointer added to the operand, the operand, its step in each enclosing loop, the source, the cycle.
InstrRecord = tuple[str, str | None, str, list[int], int, int]

# A file and a line, and from version 4 on those in a library that the line calls.
SourceRecord = tuple[str, int] | tuple[str, int, str, int]


class LoopRecord(_Part):
    trips: int = Field(ge=1)
    body: "list[InstrRecord | LoopRecord]"


class Record(_Part):
    """A scheduled kernel for one SoC, with its modelled `figures` and its `certificate` of optimality."""

    format: Literal["amxgen-schedule"] = "amxgen-schedule"
    version: Literal[1, 2, 3, 4, 5, 6, 7] = 7
    kernel: Identifier
    soc: Identifier
    generation: Chip
    borrowed_from: Chip | None = None  # the chip whose timing its figures rest on, if that is another
    valid_on: list[Chip]
    doc: str
    buffers: list[BufferRecord] = Field(max_length=7)
    scratch_bytes: int = Field(ge=0, le=SCRATCH_LIMIT)
    choices: dict[str, Choice]
    unmeasured: str | None
    figures: Figures
    certificate: Certificate | None = None  # from version 6 on
    search: Search
    source_digest: str
    model_digest: str
    digest: str = ""  # of all the other fields, so that an edit can be detected
    constants: Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{128})*$")]
    sources: list[SourceRecord]
    code: list[InstrRecord | LoopRecord]

    @model_validator(mode="after")
    def _code_is_whole(self) -> Self:
        try:
            pointers = {instr.pointer for instr in items(self.program.code)}
        except (KeyError, IndexError) as error:
            raise ValueError(f"the code names an unknown opcode or source ({error})") from None
        if self.version < 5 and any(buffer.has_promises for buffer in self.buffers):
            raise ValueError("only from version 5 on does a buffer have a range or a modulus")
        if self.version < 7 and any(ElementType[buffer.dtype].is_float for buffer in self.buffers):
            raise ValueError("only from version 7 on does a buffer hold floats")
        if (self.version < 6) != (self.certificate is None):
            raise ValueError("a record has a certificate from version 6 on, and none before")
        if unknown := pointers - {*self.pointers, CONSTANTS, None}:
            raise ValueError(f"the code uses the unknown pointer {unknown.pop()!r}")
        return self

    @property
    def chip(self) -> Generation:
        return Generation.parse(self.generation)

    @property
    def chips(self) -> list[Generation]:
        """Every chip that the code claims to run on, starting with its own."""
        return list(dict.fromkeys([self.chip, *map(Generation.parse, self.valid_on)]))

    @property
    def pointers(self) -> list[str]:
        return [*(buffer.name for buffer in self.buffers), SCRATCH]

    @property
    def program(self) -> Program:
        return Program(self._tree(self.code, ()), bytes.fromhex(self.constants), self.scratch_bytes)

    @property
    def issue_cycles(self) -> list[int]:
        """For each instruction, the modelled cycle at which it first issues."""

        def walk(code: Sequence[InstrRecord | LoopRecord]) -> Iterator[int]:
            for entry in code:
                yield from walk(entry.body) if isinstance(entry, LoopRecord) else [entry[5]]

        return list(walk(self.code))

    def _tree(self, code: Sequence[InstrRecord | LoopRecord], indices: tuple[Index, ...]) -> Tree[Instr]:
        nodes: list[list[Instr] | Loop[Instr]] = []
        for entry in code:
            if isinstance(entry, LoopRecord):
                index = Index(len(indices), entry.trips)
                nodes.append(Loop(index, self._tree(entry.body, (*indices, index))))
                continue
            opcode, pointer, operand, steps, source, _ = entry
            terms = tuple((index, step) for index, step in zip(indices, steps, strict=True) if step)
            if not nodes or isinstance(nodes[-1], Loop):
                nodes.append([])
            assert isinstance(nodes[-1], list)
            place = self.sources[source]
            at = Source(*place[:2], library=Source(*place[2:]) if len(place) == 4 else None)
            nodes[-1].append(Instr(Opcode[opcode.upper()], Affine(int(operand, 16), terms), pointer, at))
        return tuple(node if isinstance(node, Loop) else tuple(node) for node in nodes)

    @property
    def _absent(self) -> dict[str, Any]:
        """The fields that its version does not have."""
        absent: dict[str, Any] = {"borrowed_from": True} if self.version < 3 else {}
        absent |= {"buffers": {"__all__": _PROMISES}} if self.version < 5 else {}
        absent |= {"certificate": True, "search": {"anneal"}} if self.version < 6 else {}
        return absent | {"search": {"anneal", "gains"}} if self.version < 2 else absent

    def is_made_from(self, variants: Sequence[Kernel]) -> bool:
        """Whether the source is unchanged. Before version 4, a record kept only one line for each operation."""
        return self.source_digest == source_digest(variants, innermost=self.version < 4)

    def content_digest(self) -> str:
        return digest(self.model_dump_json(exclude={"digest": True, **self._absent}))

    def sealed(self) -> "Record":
        return self.model_copy(update={"digest": self.content_digest()})

    def text(self) -> str:
        """JSON with one instruction a line, so that a change reads well in a diff."""
        document = self.model_dump(mode="json", exclude=self._absent)
        code, sources = document.pop("code"), document.pop("sources")
        head = json.dumps(document, indent=1, ensure_ascii=False).removesuffix("\n}")
        return f'{head},\n "sources": {json.dumps(sources, ensure_ascii=False)},\n "code": {_code_text(code)}\n}}\n'


def _code_text(code: Sequence[object]) -> str:
    lines = (
        f'{{"trips": {entry["trips"]}, "body": {_code_text(entry["body"])}}}'
        if isinstance(entry, dict)
        else json.dumps(entry, separators=(",", ":"))
        for entry in code
    )
    return "[\n" + ",\n".join(lines) + "\n]"


def code_records(
    code: Tree[Instr], issue_cycles: Sequence[int]
) -> tuple[list[InstrRecord | LoopRecord], list[SourceRecord]]:
    """The record's `code` and `sources`."""
    sources: dict[SourceRecord, int] = {}
    cycles = iter(issue_cycles)

    def entries(tree: Tree[Instr], indices: tuple[Index, ...]) -> Iterator[InstrRecord | LoopRecord]:
        for node in tree:
            if isinstance(node, Loop):
                yield LoopRecord(trips=node.index.trips, body=list(entries(node.body, (*indices, node.index))))
                continue
            for instr in node:
                source = sources.setdefault(_source_record(instr.at), len(sources))
                steps = [instr.operand.step(index) for index in indices]
                name, operand = Opcode(instr.opcode).name.lower(), f"{instr.operand.constant:x}"
                yield name, instr.pointer, operand, steps, source, next(cycles)

    return list(entries(code, ())), list(sources)


def _source_record(at: Source) -> SourceRecord:
    return (at.file_name, at.line, at.library.file_name, at.library.line) if at.library else (at.file_name, at.line)


def read_record(path: Path) -> Record:
    return FORMAT.read(path, Record)
