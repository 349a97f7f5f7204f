"""Prints a kernel as text, one line for each operation. A digest of that text shows when generated code is stale."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from amxgen.files import digest
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.ir.promises import EXACT
from amxgen.ir.storage import Buffer, Tile, View


def print_kernel(kernel: Kernel, *, innermost: bool = False) -> str:
    """With `innermost`, an operation made inside a library names only the library's line, as older records did."""
    lines = [f"kernel {kernel.name}" + "".join(f" {name}={value}" for name, value in kernel.choices.items())]
    for buffer in kernel.arguments + kernel.scratch:
        bits = f", low {buffer.bits} bits" if buffer.bits < buffer.dtype.bits else ""
        given = f", given {buffer.limits}" if buffer.limits else ""
        promised = f", {buffer.promise}" if buffer.promise != EXACT else ""
        lines.append(f"  {buffer.role} {buffer.name}: {buffer.dtype}{list(buffer.shape)}{bits}{given}{promised}")
    for table in kernel.tables:
        lines.append(f"  table {table.name}: {table.dtype}{list(table.shape)}, digest {digest(repr(table.content))}")
    return "\n".join([*lines, *_Printer(innermost).block(kernel.body, "  ")]) + "\n"


class _Printer:
    def __init__(self, innermost: bool) -> None:
        self.innermost = innermost
        self.vectors: dict[ops.Vector, str] = {}
        self.snapshots: dict[ops.Snapshot, str] = {}
        self.tiles: dict[Tile, str] = {}

    def block(self, block: ops.Block, indent: str) -> Iterator[str]:
        for op in block:
            yield f"{indent + self.statement(op):<79} # {(op.at.lines[-1] if self.innermost else op.at).short}"
            if isinstance(op, ops.Loop):
                yield from self.block(op.body, indent + "  ")

    def statement(self, op: ops.Op) -> str:
        if isinstance(op, ops.Loop):
            return f"for {op.index} < {op.index.trips}:"
        if isinstance(op, ops.Snapshot):
            self.snapshots[op] = f"s{len(self.snapshots)}"
            return f"{self.snapshots[op]}: {op.dtype}{list(op.shape)} = snapshot {self.argument('', op.subject)}"
        if isinstance(op, ops.Claim):
            given = "the inputs" if op.given is None else " ".join(self.snapshots[one] for one in op.given)
            promised = f", {op.promise}" if op.promise != EXACT else ""
            return f"claim {self.snapshots[op.value]}, from {given}{promised}"
        arguments = [
            self.argument(field.name, getattr(op, field.name))
            for field in fields(op)
            if field.name not in ("at", "dtype") and not _is_absent(getattr(op, field.name))
        ]
        text = f"{type(op).__name__.lower()} {', '.join(arguments)}"
        if isinstance(op, ops.NewTile):
            return f"{text}: {op.tile.dtype}[{op.tile.rows}, {op.tile.columns}]"
        if isinstance(op, ops.Vector):
            self.vectors[op] = f"v{len(self.vectors)}"
            return f"{self.vectors[op]}: {op.dtype} = {text}"
        return text

    def argument(self, name: str, value: object) -> str:
        match value:
            case ops.Vector():
                return self.vectors[value]
            case Tile():
                return self.tiles.setdefault(value, f"t{len(self.tiles)}")
            case Buffer():
                return value.name
            case View(buffer, origin, _, strides):
                return f"{buffer.name}, origin={origin}, strides={list(strides)}"
            case ops.Term(negative, left, right, shift):
                product = "*".join(self.vectors[factor] for factor in (left, right) if factor is not None)
                return ("-" if negative else "+") + (f"({product}>>{shift})" if shift else product)
            case tuple():
                return " ".join(self.argument(name, item) for item in value)
            case bytes():
                return value.hex()
            case True:
                return name
        return f"{name}={value!r}"


def _is_absent(value: object) -> bool:
    return value is False or value is None


def source_digest(kernels: Sequence[Kernel], *, innermost: bool = False) -> str:
    texts = (f"{one.doc}\n{one.unmeasured}\n{print_kernel(one, innermost=innermost)}" for one in kernels)
    return digest("".join(texts))
