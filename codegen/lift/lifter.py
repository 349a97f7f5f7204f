"""Lifts written code to a straight block of IR with the same effect on memory, or raises NotInIrError.

Instructions whose results reach no store are left out.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.lift.float_types import is_floating
from amxgen.codegen.lift.vectors import U8, U16, NotInIrError, Vectors, element
from amxgen.codegen.lift.written import Line, Written, alive_after, registers_of
from amxgen.codegen.lift.z_file import Bank, ZFile, rows_of
from amxgen.codegen.program import CONSTANTS, Z, members
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Tile
from amxgen.isa import (
    NARROW_LANE_TYPE,
    Decoded,
    ElementType,
    EnableMode,
    Generation,
    Instruction,
    Kind,
    Opcode,
    Operation,
    Pattern,
    decode,
)
from amxgen.isa.arithmetic import PRODUCTS, SUBTRACTING, Accumulation, Input
from amxgen.isa.form import Values
from amxgen.isa.forms.enables import enabled_lanes, has_pattern
from amxgen.isa.forms.genlut import LOOKUPS, SEARCHES
from amxgen.isa.instruction import STORE_OPCODES

_I16 = ElementType.i16
_NARROWINGS = {code: shape for shape, code in NARROW_LANE_TYPE.items()}
_SUMS = (Operation.SUM_ADD, Operation.SUM_SUBTRACT, Operation.ADD_X, Operation.ADD_Y)


class Lifted(NamedTuple):
    block: ops.Block
    successors: Mapping[Tile, object]
    """Tiles with the same value here follow one another in the same rows of Z."""


def lift(written: Written, buffers: Mapping[str, Buffer]) -> Lifted:
    """Each instruction must have one pass. `buffers` are by pointer."""
    lines = written.lines
    alive = alive_after(lines)
    needed = [
        (line, after >> Z)
        for line, after in zip(lines, alive, strict=True)
        if registers_of(line.instruction).writes & after or line.instruction.opcode in STORE_OPCODES
    ]
    banks = _next_banks(needed)

    def attempt(*, dealt: bool) -> Lifted:
        lifter = _Lifter(Vectors(lines[0].at), written.constants, buffers, dealt=dealt)
        for (line, rows), bank in zip(needed, banks, strict=True):
            try:
                lifter.take(line, rows, bank)
            except NotInIrError as error:
                raise NotInIrError(f"{line.at.short}: `{line.decoded}` {error}") from None
        return Lifted(tuple(lifter.vectors.block), lifter.z.successors)

    try:
        return attempt(dealt=True)
    except NotInIrError:
        return attempt(dealt=False)


class _Examined(NamedTuple):
    decoded: Decoded
    v: Values
    bank: Bank | None
    """The bank that it works on, if any."""
    work: Accumulation | None


@lru_cache(maxsize=1 << 15)
def _examined(instruction: Instruction) -> _Examined:
    decoded = decode(instruction, Generation.M3)
    kind, (first, *_), widths, _ = decoded.meaning
    v, work = decoded.values, first.formula if isinstance(first.formula, Accumulation) else None
    width, _, sum_width = work.widths if work else widths
    whole = kind in (Kind.OUTER, Kind.EXTRV) or (kind is Kind.EXTRH and width != sum_width)
    bank = Bank(width, sum_width, v.z % width if width == sum_width else 0) if whole else None
    return _Examined(decoded, v, bank, work)


def _next_banks(lines: Sequence[tuple[Line, int]]) -> list[Bank | None]:
    """For each line that writes one row, the bank whose tile will next need that row."""
    wanted: dict[Bank, int] = {}
    result: list[Bank | None] = []
    for line, alive in reversed(lines):
        reads, writes, _, _ = registers_of(line.instruction)
        reads, writes, bank = reads >> Z, writes >> Z, _examined(line.instruction).bank
        result.append(next((one for one, rows in wanted.items() if rows & writes), None))
        taken = (reads & alive if writes else reads) if bank else 0
        wanted = {one: rows & ~(writes & ~reads) & ~taken for one, rows in wanted.items()}
        if bank:
            wanted[bank] = wanted.get(bank, 0) | taken
    return result[::-1]


class _Lifter:
    def __init__(self, vectors: Vectors, constants: bytes, buffers: Mapping[str, Buffer], *, dealt: bool) -> None:
        self.vectors, self.constants, self.buffers = vectors, constants, buffers
        self.z = ZFile(vectors, dealt=dealt)
        self.bound_for: Bank | None = None

    def take(self, line: Line, alive: int, bound_for: Bank | None) -> None:
        self.vectors.at, self.z.alive, self.bound_for = line.at, alive, bound_for
        decoded, v, bank, work = _examined(line.instruction)
        kind, name = decoded.effects.kind, decoded.form.name
        if is_floating(line.instruction):
            raise NotInIrError("is floating point")
        if line.pointer:
            self.transfer(name, v, line.pointer, line.offset)
        elif kind is Kind.MOVE:
            target, source = ("x", "y") if name == "extrx" else ("y", "x")
            self.vectors.write(target, VECTOR_BYTES * v.target, self.vectors.read(source, VECTOR_BYTES * v.source))
        elif kind is Kind.GENLUT:
            self.genlut(v)
        elif kind in (Kind.EXTRH, Kind.EXTRV):
            self.extract(decoded, v, bank)
        elif decoded.form.opcode not in (Opcode.MAC16, Opcode.VECINT, Opcode.MATINT):
            raise NotInIrError("is a new kind of instruction")
        elif work is None and has_pattern(v, Pattern.ZERO_RESULT):
            for row in decoded.effects.writes.z:
                self.z.clear(row)
        elif work is None:
            self.requantise(decoded, v, bank)
        elif work.op not in (*PRODUCTS, *_SUMS):
            raise NotInIrError("counts agreeing bits" if work.op is Operation.AGREEMENT else "saturates")
        elif not work.sums.laws.masked_is_zero:
            raise NotInIrError("has lanes in which a zero cannot stand for a mask")
        elif bank:
            self.outer(decoded, work, bank)
        else:
            self.lanewise(decoded, work)

    def transfer(self, name: str, v: Values, pointer: str, offset: int) -> None:
        vectors, file = self.vectors, name[-1]
        if file == "i":
            raise NotInIrError("interleaves two rows")
        number = v.register
        if name.startswith("st"):
            value = self.z.read(number) if file == "z" else vectors.read(file, VECTOR_BYTES * number)
            buffer = self.buffers[pointer]
            vectors.add(ops.Store(vectors.at, buffer, Affine(offset), vectors.typed(value, buffer.dtype)))
            return
        if pointer == CONSTANTS:
            value = vectors.constant(self.constants[offset : offset + VECTOR_BYTES])
        else:
            value = vectors.add(ops.Load(vectors.at, U16, self.buffers[pointer], Affine(offset)))
        if file == "z":
            self.z.write(number, value, self.bound_for)
        else:
            vectors.write(file, VECTOR_BYTES * number, value)

    def lookup(self, source: ops.Vector, table: ops.Vector, index_bits: int, dtype: ElementType) -> ops.Vector:
        return self.vectors.add(
            ops.Lookup(self.vectors.at, dtype, source, self.vectors.typed(table, dtype), index_bits)
        )

    def genlut(self, v: Values) -> None:
        vectors = self.vectors
        source, table = vectors.read("xy"[v.from_y], v.offset), vectors.read("xy"[v.table_y], VECTOR_BYTES * v.table)
        if dtype := SEARCHES.get(v.mode):
            search = ops.Search(vectors.at, U8, vectors.typed(source, dtype), vectors.typed(table, dtype))
            value: ops.Vector = vectors.add(search)
        else:
            index_bits, width = LOOKUPS[v.mode]
            value = self.lookup(source, table, index_bits, element(width))
        if v.to_z:
            self.z.write(v.z, value, self.bound_for)
        else:
            vectors.write("xy"[v.to_y], VECTOR_BYTES * v.target, value)

    def extract(self, decoded: Decoded, v: Values, bank: Bank | None) -> None:
        vectors, width, extended = self.vectors, decoded.effects.widths.x, bool(v.extended)
        column = decoded.effects.kind is Kind.EXTRV
        if extended and has_pattern(v, Pattern.ZERO_RESULT):
            value = vectors.zeros
        elif bank is None:
            value = self.z.read(v.z)
        elif bank.parts == 1:
            tile = self.z.tile(bank, registers_of(decoded.instruction).reads >> Z)
            value = vectors.add(ops.Column(vectors.at, tile.dtype, tile, Affine(v.z // width)))
        elif column or v.z % bank.parts or _NARROWINGS[v.lane_type].row_stride > 1:
            raise NotInIrError("narrows something other than a row of a widening product")
        else:
            value = self.narrow(v, bank)
        lanes = enabled_lanes(v.enable_mode, v.enable, VECTOR_BYTES // width, long=extended)
        written = 1 if not extended and v.lane_type == 3 else width
        chosen = None
        if len(lanes) * written < VECTOR_BYTES:
            chosen = {lane * width + byte for lane in lanes for byte in range(written)}
        vectors.write("xy"[v.to_y if extended else column], v.offset, value, chosen)

    def narrow(self, v: Values, bank: Bank) -> ops.Vector:
        if bank.sum_width == 2 and not (v.shift or v.saturate) and (low := self.z.low_bytes(v.z)):
            return low
        if not v.signed_in and (v.saturate or v.shift > 8 * (bank.sum_width - bank.width)):
            raise NotInIrError("narrows unsigned sums")
        tile, dtype = self.z.tile(bank, (1 << bank.parts) - 1 << v.z), element(bank.width, v.signed_out)
        row = Affine(v.z // bank.parts)
        value = self.vectors.add(
            ops.Narrow(self.vectors.at, dtype, tile, row, v.shift, bool(v.round), bool(v.saturate))
        )
        return value if self.z.dealt else self.vectors.shuffled(value, bank.parts.bit_length() - 1)

    def requantise(self, decoded: Decoded, v: Values, bank: Bank | None) -> None:
        vectors, effects = self.vectors, decoded.effects
        if v.saturate or effects.widths.z != 2:
            raise NotInIrError("saturates" if v.saturate else "shifts lanes that are not 16 bits wide")
        rows = registers_of(decoded.instruction).writes >> Z
        if bank and not v.signed_in and rows == rows_of(bank) and not effects.partial.z:
            vectors.add(ops.ShiftTile(vectors.at, self.z.tile(bank, rows & self.z.alive), v.shift, bool(v.round)))
            return
        every = v.enable_y if bank else v.enable_mode == EnableMode.ONE
        lanes = range(U16.lanes) if every else enabled_lanes(v.enable_mode, v.enable, U16.lanes, long=True)
        for row in members(rows & self.z.alive):
            old = vectors.typed(self.z.read(row), element(2, v.signed_in))
            value: ops.Vector = vectors.add(ops.Shift(vectors.at, old.dtype, old, v.shift, bool(v.round)))
            if len(lanes) < U16.lanes:
                shifted = ops.Term(False, vectors.masked(vectors.typed(value, U16), lanes))
                value = vectors.total(ops.Term(False, self.outside(row, lanes)), shifted)
            self.z.write(row, value, None if bank else self.bound_for, update=True)

    def outside(self, row: int, lanes: range) -> ops.Vector:
        """What a row keeps when these of its 16-bit lanes are replaced."""
        return self.vectors.masked(self.vectors.typed(self.z.read(row), U16), set(range(U16.lanes)) - set(lanes))

    def operand(self, decoded: Decoded, work: Accumulation, file: str) -> ops.Vector:
        """The operand in X or Y, before any shuffle, broadcast or mask is applied."""
        one, vectors = _inputs(work)[file], self.vectors
        value = vectors.read(file, one.offset)
        if one.dtype.width < one.width:
            raised = vectors.total(ops.Term(False, vectors.typed(value, U16), vectors.filled(256)), dtype=_I16)
            return vectors.total(ops.Term(False, raised, None, 8), dtype=_I16)
        if one.index_bits:
            return self.lookup(value, vectors.read(file, VECTOR_BYTES * one.table), one.index_bits, one.dtype)
        sign_is_idle = decoded.form.opcode is Opcode.MAC16 and not work.shift and work.sums.width == 2
        return vectors.typed(value, U16 if sign_is_idle else one.dtype)

    def lanewise(self, decoded: Decoded, work: Accumulation) -> None:
        vectors, row, lanes = self.vectors, work.row, work.x.enabled
        if work.widths == (1, 1, 2) and not work.replaces and (old := self.z.low_bytes(row & ~1)):
            self.z.write_low_bytes(row & ~1, vectors.total(ops.Term(False, old), *self.terms(decoded, work), dtype=U8))
            return
        if work.widths != (2, 2, 2):
            raise NotInIrError("widens lane by lane")
        terms = self.terms(decoded, work)
        update = not self.z.is_blank(row) and not (work.replaces and len(lanes) == U16.lanes)
        if update:
            kept = self.outside(row, lanes) if work.replaces else vectors.typed(self.z.read(row), U16)
            terms.insert(0, ops.Term(False, kept))
        if terms:
            self.z.write(row, vectors.total(*terms), self.bound_for, update=update)
        else:
            self.z.clear(row)

    def terms(self, decoded: Decoded, work: Accumulation) -> list[ops.Term]:
        """What a vector operation adds."""
        vectors = self.vectors

        def factor(file: str) -> ops.Vector:
            one = _inputs(work)[file]
            value = vectors.shuffled(self.operand(decoded, work, file), one.shuffle)
            if one.broadcast is None:
                return value
            return vectors.add(ops.Broadcast(vectors.at, value.dtype, value, Affine(one.broadcast)))

        def term(files: str) -> ops.Term:
            left = vectors.masked(factor(files[0]), work.x.enabled)
            return ops.Term(work.op in SUBTRACTING, left, factor("y") if files == "xy" else None, work.shift)

        if len(addends := _addends(work)) > 1 and work.shift:
            raise NotInIrError("shifts a sum of two vectors")
        return list(map(term, addends))

    def outer(self, decoded: Decoded, work: Accumulation, bank: Bank) -> None:
        vectors, addends = self.vectors, _addends(work)
        if work.shift and addends:
            raise NotInIrError("shifts each product of an outer product")
        rows = registers_of(decoded.instruction).writes >> Z & self.z.alive
        for row in members(rows) if work.replaces else ():
            if row not in decoded.effects.partial.z or self.z.is_blank(row):
                self.z.clear(row)
            elif bank.parts == 1:
                self.z.write(row, self.outside(row, work.x.enabled), bank, update=True)
            else:
                raise NotInIrError("replaces some columns of a widening product")

        def factor(file: str, files: str) -> ops.Vector:
            value = self.operand(decoded, work, file) if file in files else vectors.filled(1, element(bank.width))
            # The scheduler shuffles the factors of a widening product to suit the hardware, which is undone here.
            undone = bank.parts.bit_length() - 1 if (bank.width == 1 if file == "y" else not self.z.dealt) else 0
            shuffle, lanes = _inputs(work)[file].shuffle, _inputs(work)[file].enabled
            if len(lanes) < VECTOR_BYTES // bank.width:
                value, shuffle = vectors.masked(vectors.shuffled(value, shuffle), lanes), 0
            return vectors.shuffled(value, shuffle - undone)

        for files in addends:
            down, across = factor("y", files), factor("x", files)
            vectors.add(ops.Outer(vectors.at, self.z.tile(bank, rows), work.op in SUBTRACTING, down, across))


def _inputs(work: Accumulation) -> dict[str, Input]:
    return {"x": work.x, "y": work.y}


def _addends(work: Accumulation) -> list[str]:
    """The files of each term that is not zero: "xy" for a product, and "x" or "y" for a value alone."""
    terms = ["xy"] if work.op in PRODUCTS else {Operation.ADD_X: ["x"], Operation.ADD_Y: ["y"]}.get(work.op, ["x", "y"])
    return [term for term in terms if not any(_inputs(work)[file].zeroed for file in term)]
