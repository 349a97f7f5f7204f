"""Assigns offsets in a kernel's scratch buffer and in its pool of constants."""

from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT, VECTOR_BYTES, Buffer, Source


class Layout:
    def __init__(self) -> None:
        self.scratch_bytes = 0
        self._offsets: dict[Buffer, int] = {}
        self._constants: dict[bytes, int] = {}
        self.constants = b""

    def place(self, buffer: Buffer) -> tuple[str, int]:
        if buffer.content:
            return self.constant(buffer.content, BUFFER_ALIGNMENT)
        if buffer.role != "scratch":
            return buffer.name, 0
        if buffer not in self._offsets:
            self._offsets[buffer] = self.reserve(buffer.footprint, buffer.at)
        return SCRATCH, self._offsets[buffer]

    def reserve(self, size: int, at: Source) -> int:
        start, self.scratch_bytes = self.scratch_bytes, self.scratch_bytes + size + -size % BUFFER_ALIGNMENT
        if self.scratch_bytes > SCRATCH_LIMIT:
            raise InputError(
                f"{at}: more tiles or vectors are alive here than Z, X and Y hold, and spilling them would take "
                f"scratch past its limit of {SCRATCH_LIMIT:,} bytes"
            )
        return start

    def constant(self, data: bytes, alignment: int = VECTOR_BYTES) -> tuple[str, int]:
        if data not in self._constants:
            self.constants += bytes(-len(self.constants) % alignment)
            self._constants[data] = len(self.constants)
            self.constants += data + bytes(-len(data) % VECTOR_BYTES)
        return CONSTANTS, self._constants[data]
