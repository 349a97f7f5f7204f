"""Reads and writes `<name>.original.json`, which keeps the original of a retuned kernel as its specification."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from amxgen.codegen.lift.float_types import has_floats
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.lift.written import Line, Written
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.codegen.record import BufferRecord, Identifier
from amxgen.dsl.builder import MAX_ARGUMENTS, MAX_BUFFER_BYTES
from amxgen.errors import InputError
from amxgen.ir.storage import SCRATCH_LIMIT, SLACK_BYTES, Buffer, Source
from amxgen.isa import ElementType, Instruction, Opcode
from amxgen.json_file import JsonFormat

FORMAT = JsonFormat("amxgen-original", (1, 2), "record of an original")
SUFFIX = ".original.json"

# The opcode, the pointer and the offset that are added to the operand, the operand, the source.
_Step = tuple[str, str | None, int, Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{1,16}$")], int]


class StoredOriginal(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["amxgen-original"] = "amxgen-original"
    version: Literal[1, 2] = 1
    """2 if it has floating-point buffers or instructions."""
    routine: Identifier
    """The name that was asked for, which all of its parts answer to."""
    read_from: dict[str, str]
    """The SHA-256 of each of the user's files, by its path."""
    wrapper: dict[str, str]
    """The same for the wrapper's files, by their paths in the SoC's folder."""
    buffers: list[BufferRecord] = Field(max_length=MAX_ARGUMENTS)
    scratch_bytes: int = Field(ge=0, le=SCRATCH_LIMIT)
    constants: Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{128})*$")]
    sources: list[tuple[str, int]]
    code: list[_Step] = Field(min_length=1)

    @staticmethod
    def of(reference: Reference, routine: str, read_from: dict[str, str], wrapper: dict[str, str]) -> "StoredOriginal":
        written, sources = reference.written, dict[Source, int]()
        code = [
            (Opcode(opcode).name.lower(), pointer, offset, f"{operand:x}", sources.setdefault(at, len(sources)))
            for (opcode, operand), at, pointer, offset in written.lines
        ]
        floating = has_floats(written.lines) or any(one.dtype.is_float for one in reference.buffers)
        return StoredOriginal(
            version=2 if floating else 1,
            routine=routine,
            read_from=read_from,
            wrapper=wrapper,
            buffers=list(map(BufferRecord.of, reference.buffers)),
            scratch_bytes=written.scratch_bytes,
            constants=written.constants.hex(),
            sources=[(at.file_name, at.line) for at in sources],
            code=code,
        )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not all(len(one.shape) == 1 and 0 < one.shape[0] <= MAX_BUFFER_BYTES + SLACK_BYTES for one in self.buffers):
            raise ValueError("each buffer has one dimension, within the limit on its size")
        pointers = {None, SCRATCH, CONSTANTS, *(one.name for one in self.buffers)}
        for number, (opcode, pointer, offset, _, source) in enumerate(self.code):
            known = opcode.upper() in Opcode.__members__ and pointer in pointers and 0 <= source < len(self.sources)
            if not (known and 0 <= offset <= MAX_BUFFER_BYTES + SLACK_BYTES):
                raise ValueError(f"instruction {number} has an unknown opcode, pointer or source, or a wild offset")
        return self

    def reference(self, at: Source) -> Reference:
        sources = [Source(*one) for one in self.sources]
        lines = [
            Line(Instruction(Opcode[opcode.upper()], int(operand, 16)), sources[source], pointer, offset)
            for opcode, pointer, offset, operand, source in self.code
        ]
        buffers = [
            Buffer(one.name, one.role, (dtype := ElementType[one.dtype]), tuple(one.shape), dtype.bits, at)
            for one in self.buffers
        ]
        return Reference(Written(lines, bytes.fromhex(self.constants), self.scratch_bytes), buffers)

    def text(self) -> str:
        """Returns JSON with one instruction on each line."""
        buffers = {"buffers": {"__all__": {"within", "modulo", "result_within"}}}
        head = json.dumps(self.model_dump(mode="json", exclude={"code": True, "sources": True, **buffers}), indent=1)
        head = head.removesuffix("\n}")
        code = ",\n".join(json.dumps(step, separators=(",", ":")) for step in self.code)
        return f'{head},\n "sources": {json.dumps(self.sources)},\n "code": [\n{code}\n]\n}}\n'


def read_original(path: Path) -> StoredOriginal:
    return FORMAT.read(path, StoredOriginal)


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def file_digests(paths: Iterable[Path]) -> dict[str, str]:
    try:
        return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
