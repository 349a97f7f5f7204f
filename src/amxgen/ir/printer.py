"""A kernel as text: one line per operation, with the source line it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from amxgen.files import digest
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import Buffer, Tile


def print_kernel(kernel: Kernel) -> str:
    lines = [f"kernel {kernel.name}" + "".join(f" {name}={value}" for name, value in kernel.choices.items())]
    for buffer in kernel.arguments + kernel.scratch:
        bits = f", low {buffer.bits} bits" if buffer.bits < buffer.dtype.bits else ""
        lines.append(f"  {buffer.role} {buffer.name}: {buffer.dtype}{list(buffer.shape)}{bits}")
    return "\n".join([*lines, *_Printer().block(kernel.body, "  ")]) + "\n"


class _Printer:
    def __init__(self) -> None:
        self.vectors: dict[ops.Vector, str] = {}
        self.tiles: dict[Tile, str] = {}

    def block(self, block: ops.Block, indent: str) -> Iterator[str]:
        for op in block:
            yield f"{indent + self.statement(op):<79} # {op.at.short}"
            if isinstance(op, ops.Loop):
                yield from self.block(op.body, indent + "  ")

    def statement(self, op: ops.Op) -> str:
        if isinstance(op, ops.Loop):
            return f"for {op.index} < {op.index.trips}:"
        arguments = [
            self.argument(field.name, getattr(op, field.name))
            for field in fields(op)
            if field.name not in ("at", "dtype") and getattr(op, field.name) is not False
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


def source_digest(kernels: Sequence[Kernel]) -> str:
    return digest("".join(f"{kernel.doc}\n{kernel.unmeasured}\n{print_kernel(kernel)}" for kernel in kernels))
