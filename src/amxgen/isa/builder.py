"""Writes a trace by hand, with one method call for each instruction and with registers chosen by the caller.

`x`, `y` and `offset` are byte offsets into the rings. Any other field of a form may be given by its name.
"""

from amxgen.isa.arithmetic import Operation
from amxgen.isa.decoding import FORMS
from amxgen.isa.form import Form
from amxgen.isa.forms.extracts import BASIC_LANE_TYPE, COPY_LANE_TYPE
from amxgen.isa.forms.genlut import SEARCHES
from amxgen.isa.state import RING_BYTES
from amxgen.isa.trace import Trace


def _form(name: str, count: int = 1) -> Form:
    name += f"_x{count}" if count != 1 else ""
    if name not in FORMS:
        raise ValueError(f"there is no form {name}")
    return FORMS[name]


class Builder:
    """`count` is the number of registers or passes. Lanes are 16 bits wide unless a field says otherwise."""

    def __init__(self) -> None:
        self._opcodes: list[int] = []
        self._operands: list[int] = []

    def __len__(self) -> int:
        return len(self._opcodes)

    def trace(self) -> Trace:
        return Trace(self._opcodes, self._operands)

    def emit(self, form: Form, **fields: int) -> None:
        self._operands.append(form.encode(**fields))
        self._opcodes.append(form.opcode)

    def set(self) -> None:
        self.emit(_form("set"))

    def clr(self) -> None:
        self.emit(_form("clr"))

    def ldx(self, register: int, address: int, count: int = 1) -> None:
        self.emit(_form("ldx", count), register=register, address=address)

    def ldy(self, register: int, address: int, count: int = 1) -> None:
        self.emit(_form("ldy", count), register=register, address=address)

    def ldz(self, row: int, address: int, count: int = 1) -> None:
        self.emit(_form("ldz", count), register=row, address=address)

    def stx(self, register: int, address: int, count: int = 1) -> None:
        self.emit(_form("stx", count), register=register, address=address)

    def sty(self, register: int, address: int, count: int = 1) -> None:
        self.emit(_form("sty", count), register=register, address=address)

    def stz(self, row: int, address: int, count: int = 1) -> None:
        self.emit(_form("stz", count), register=row, address=address)

    def extrx(self, target: int, source: int) -> None:
        """X register `target` = Y register `source`."""
        self.emit(_form("extrx"), target=target, source=source)

    def extrh(self, offset: int, z: int, count: int = 1, *, to_y: bool = False, **fields: int) -> None:
        """Row `z` to a window of X, or of Y."""
        self._extract("extrh", count, to_y, basic=not to_y, offset=offset % RING_BYTES, z=z, **fields)

    def extrv(self, offset: int, z: int, count: int = 1, *, to_y: bool = True, **fields: int) -> None:
        """Column `z // 2` of the rows of parity `z % 2` to a window of Y, or of X."""
        self._extract("extrv", count, to_y, basic=to_y, offset=offset % RING_BYTES, z=z, **fields)

    def _extract(self, name: str, count: int, to_y: bool, basic: bool, **fields: int) -> None:
        if basic and count == 1:
            self.emit(_form(name), **{"lane_type": BASIC_LANE_TYPE[2]} | fields)
        else:
            self.emit(_form(f"{name}_copy", count), **{"lane_type": COPY_LANE_TYPE[2], "to_y": to_y} | fields)

    def mac16(self, z: int, x: int = 0, y: int = 0, *, vector: bool = False, **fields: int) -> None:
        form = _form("mac16_vector" if vector else "mac16")
        self.emit(form, z=z, x=x % RING_BYTES, y=y % RING_BYTES, **fields)

    def vecint(self, op: Operation, z: int, x: int = 0, y: int = 0, count: int = 1, **fields: int) -> None:
        form = _form("vecint_binary" if op >= Operation.MULTIPLY and count == 1 else "vecint", count)
        self.emit(form, op=op, z=z, x=x % RING_BYTES, y=y % RING_BYTES, **fields)

    def matint(self, op: Operation, z: int, x: int = 0, y: int = 0, **fields: int) -> None:
        self.emit(_form("matint"), op=op, z=z, x=x % RING_BYTES, y=y % RING_BYTES, **fields)

    def genlut(self, mode: int, offset: int, table: int, **fields: int) -> None:
        """`mode` is from SEARCH_MODE or LOOKUP_MODE. The result goes to `target` (with `to_y`), or to row `z`."""
        name = "search" if mode in SEARCHES else "lookup_z" if "z" in fields else "lookup"
        name += "_float" if mode in SEARCHES and SEARCHES[mode].is_float else ""
        self.emit(_form(f"genlut_{name}"), mode=mode, offset=offset % RING_BYTES, table=table, **fields)
