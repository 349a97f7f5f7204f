"""Written code in; a straight block of IR that leaves the same memory out, or NotInIrError.

Instructions whose results reach no store are left out.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.lift.vectors import U8, U16, NotInIrError, Vectors, element
from amxgen.codegen.lift.written import STORES, Line, Written, alive_after, registers_of
from amxgen.codegen.lift.z_file import Bank, ZFile, rows_of
from amxgen.codegen.program import CONSTANTS, Z, members
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Buffer, ElementType, Tile
from amxgen.isa import (
    LOOKUP_MODE,
    NARROW_LANE_TYPE,
    SEARCH_MODE,
    Decoded,
    EnableMode,
    Generation,
    Instruction,
    Kind,
    Operation,
    Pattern,
    decode,
)
from amxgen.isa.form import Values
from amxgen.isa.lanes import enabled_lanes, has_pattern

_LOOKUPS = {mode: shape for shape, mode in LOOKUP_MODE.items()}
_SEARCHES = {mode: ElementType[name] for name, mode in SEARCH_MODE.items()}
_NARROWINGS = {code: shape for shape, code in NARROW_LANE_TYPE.items()}
_PRODUCTS = (Operation.MULTIPLY_ADD, Operation.MULTIPLY_SUBTRACT, Operation.BYTES_MULTIPLY_ADD, Operation.MULTIPLY)
_SUMS = (Operation.SUM_ADD, Operation.SUM_SUBTRACT, Operation.ADD_X, Operation.ADD_Y)
_NEGATIVE = (Operation.MULTIPLY_SUBTRACT, Operation.SUM_SUBTRACT)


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
        if registers_of(line.instruction).writes & after or line.instruction.opcode in STORES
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


@lru_cache(maxsize=1 << 15)
def _examined(instruction: Instruction) -> tuple[Decoded, Values, Bank | None]:
    """With the bank that it works on, if any."""
    decoded = decode(instruction, Generation.M3)
    v = Values(decoded.form.fixed, **decoded.fields)
    (width, _, sum_width), kind = decoded.effects.widths, decoded.effects.kind
    if decoded.form.name == "mac16":
        width = 2
    whole = kind in (Kind.OUTER, Kind.EXTRV) or (kind is Kind.EXTRH and width != sum_width)
    return decoded, v, Bank(width, sum_width, v.z % width if width == sum_width else 0) if whole else None


def _next_banks(lines: Sequence[tuple[Line, int]]) -> list[Bank | None]:
    """For each line that writes one row, the bank whose tile will next need that row."""
    wanted: dict[Bank, int] = {}
    result: list[Bank | None] = []
    for line, alive in reversed(lines):
        reads, writes, _, _ = registers_of(line.instruction)
        reads, writes, bank = reads >> Z, writes >> Z, _examined(line.instruction)[2]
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
        decoded, v, bank = _examined(line.instruction)
        kind, name = decoded.effects.kind, decoded.form.name
        if line.pointer:
            self.transfer(name, v.register, line.pointer, line.offset)
        elif kind is Kind.MOVE:
            target, source = ("x", "y") if name == "extrx" else ("y", "x")
            self.vectors.write(target, VECTOR_BYTES * v.target, self.vectors.read(source, VECTOR_BYTES * v.source))
        elif kind is Kind.GENLUT:
            self.genlut(v)
        elif kind in (Kind.EXTRH, Kind.EXTRV):
            self.extract(decoded, v, bank)
        elif has_pattern(v, Pattern.ZERO_RESULT):
            for row in decoded.effects.writes.z:
                self.z.clear(row)
        elif v.op == Operation.REQUANTISE:
            self.requantise(decoded, v, bank)
        elif v.op not in (*_PRODUCTS, *_SUMS):
            raise NotInIrError("counts agreeing bits" if v.op == Operation.AGREEMENT else "saturates")
        elif bank:
            self.outer(decoded, v, bank)
        else:
            self.lanewise(decoded, v)

    def transfer(self, name: str, number: int, pointer: str, offset: int) -> None:
        vectors, file = self.vectors, name[-1]
        if file == "i":
            raise NotInIrError("interleaves two rows")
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
        if dtype := _SEARCHES.get(v.mode):
            search = ops.Search(vectors.at, U8, vectors.typed(source, dtype), vectors.typed(table, dtype))
            value: ops.Vector = vectors.add(search)
        else:
            index_bits, width = _LOOKUPS[v.mode]
            value = self.lookup(source, table, index_bits, element(width))
        if "z" in v:
            self.z.write(v.z, value, self.bound_for)
        else:
            vectors.write("xy"[v.to_y], VECTOR_BYTES * v.target, value)

    def extract(self, decoded: Decoded, v: Values, bank: Bank | None) -> None:
        vectors, width, extended = self.vectors, decoded.effects.widths.x, "to_y" in v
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

    def operand(self, decoded: Decoded, v: Values, file: str) -> ops.Vector:
        """Before any shuffle, broadcast or mask."""
        vectors, value = self.vectors, self.vectors.read(file, v[file])
        if "drop_z" in v:
            if not v[f"{file}_bytes"]:
                return vectors.typed(value, element(2, v.shift or v.wide))
            raised = vectors.total(
                ops.Term(False, vectors.typed(value, U16), vectors.filled(256)), dtype=ElementType.i16
            )
            return vectors.total(ops.Term(False, raised, None, 8), dtype=ElementType.i16)
        dtype = element(decoded.effects.widths["xy".index(file)], v[f"{file}_signed"])
        if "table" in v and "xy"[v.index_y] == file:
            return self.lookup(value, vectors.read(file, VECTOR_BYTES * v.table), 2 << v.index_4_bits, dtype)
        return vectors.typed(value, dtype)

    @staticmethod
    def addends(v: Values, zeroed: str) -> Iterator[str]:
        """The files of each term that is not zero: "xy" for a product, and "x" or "y" for a value alone."""
        if "drop_z" in v:
            terms = ["x" * (not v.drop_x) + "y" * (not v.drop_y)]
        else:
            terms = ["xy"] if v.op in _PRODUCTS else ["x" * (v.op != Operation.ADD_Y), "y" * (v.op != Operation.ADD_X)]
        return (term for term in terms if term and not (zeroed and zeroed in term))

    def lanewise(self, decoded: Decoded, v: Values) -> None:
        vectors, widths = self.vectors, decoded.effects.widths
        replaces = v.drop_z or v.op == Operation.MULTIPLY
        if widths == (1, 1, 2) and "drop_z" not in v and not replaces and (old := self.z.low_bytes(v.z & ~1)):
            terms, _ = self.terms(decoded, v, U8.lanes)
            self.z.write_low_bytes(v.z & ~1, vectors.total(ops.Term(False, old), *terms, dtype=U8))
            return
        if widths.z != 2 or (widths.x != 2 and "drop_z" not in v):
            raise NotInIrError("widens lane by lane")
        terms, lanes = self.terms(decoded, v, U16.lanes)
        update = not self.z.is_blank(v.z) and not (replaces and len(lanes) == U16.lanes)
        if update:
            kept = self.outside(v.z, lanes) if replaces else vectors.typed(self.z.read(v.z), U16)
            terms.insert(0, ops.Term(False, kept))
        if terms:
            self.z.write(v.z, vectors.total(*terms), self.bound_for, update=update)
        else:
            self.z.clear(v.z)

    def terms(self, decoded: Decoded, v: Values, count: int) -> tuple[list[ops.Term], range]:
        """What a vector operation on this many lanes adds, and the lanes that it writes."""
        vectors, broadcast = self.vectors, v.enable_mode == EnableMode.ONE
        if "drop_z" in v:
            lanes = enabled_lanes(v.x_enable_mode, v.x_enable, count, long=False)
        else:
            lanes = range(count) if broadcast else enabled_lanes(v.enable_mode, v.enable, count, long=True)

        def factor(file: str) -> ops.Vector:
            value = vectors.shuffled(self.operand(decoded, v, file), v.get(f"{file}_shuffle", 0))
            if broadcast and file == "y":
                return vectors.add(ops.Broadcast(vectors.at, value.dtype, value, Affine(v.enable % count)))
            return value

        def term(files: str) -> ops.Term:
            left = vectors.masked(factor(files[0]), lanes)
            return ops.Term(v.op in _NEGATIVE, left, factor("y") if files == "xy" else None, v.shift)

        addends = list(self.addends(v, "x" * has_pattern(v, Pattern.ZERO_X) + "y" * has_pattern(v, Pattern.ZERO_Y)))
        if len(addends) > 1 and v.shift:
            raise NotInIrError("shifts a sum of two vectors")
        return list(map(term, addends)), lanes

    def outer(self, decoded: Decoded, v: Values, bank: Bank) -> None:
        vectors, count = self.vectors, VECTOR_BYTES // bank.width
        zeroed = "xy"[v.enable_y] if has_pattern(v, Pattern.ZERO_X, Pattern.ZERO_Y) else ""
        addends = list(self.addends(v, zeroed))
        if v.shift and addends:
            raise NotInIrError("shifts each product of an outer product")
        if "drop_z" in v:
            lanes = {one: enabled_lanes(v[f"{one}_enable_mode"], v[f"{one}_enable"], count, long=False) for one in "xy"}
        else:
            lanes = dict.fromkeys("xy", range(count))
            lanes["xy"[v.enable_y]] = enabled_lanes(v.enable_mode, v.enable, count, long=True)
        rows = registers_of(decoded.instruction).writes >> Z & self.z.alive
        for row in members(rows) if v.drop_z else ():
            if row not in decoded.effects.partial.z or self.z.is_blank(row):
                self.z.clear(row)
            elif bank.parts == 1:
                self.z.write(row, self.outside(row, lanes["x"]), bank, update=True)
            else:
                raise NotInIrError("replaces some columns of a widening product")

        def factor(file: str, files: str) -> ops.Vector:
            value = self.operand(decoded, v, file) if file in files else vectors.filled(1, element(bank.width))
            # The scheduler shuffles the factors of a widening product to suit the hardware, which is undone here.
            undone = bank.parts.bit_length() - 1 if (bank.width == 1 if file == "y" else not self.z.dealt) else 0
            shuffle = v.get(f"{file}_shuffle", 0)
            if len(lanes[file]) < count:
                value, shuffle = vectors.masked(vectors.shuffled(value, shuffle), lanes[file]), 0
            return vectors.shuffled(value, shuffle - undone)

        for files in addends:
            down, across = factor("y", files), factor("x", files)
            vectors.add(ops.Outer(vectors.at, self.z.tile(bank, rows), v.op in _NEGATIVE, down, across))
