"""Takes the SHA-256 of every file that a certificate is about."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, ModuleType

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel

_SHIPPED = {"algebra", "kernels_clean"}


def source_digests(kernel: Kernel, generated: Iterable[Path]) -> dict[str, str]:
    digests = {}
    for path in [*sorted(filter(Path.is_file, _clean_files(kernel))), *generated]:
        try:
            digests[f"{path.absolute().parent.name}/{path.name}"] = hashlib.sha256(path.read_bytes()).hexdigest()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return digests


def _clean_files(kernel: Kernel) -> set[Path]:
    """The files with a line in the kernel, and those of its folder or of amxgen that its specification can call."""
    folder, reached, pending = Path(kernel.at.path).absolute().parent, set[Path](), [kernel.specification.function]
    while pending:
        value: object = pending.pop()
        names = (
            value.__globals__
            if isinstance(value, FunctionType)
            else vars(value)
            if isinstance(value, ModuleType)
            else {}
        )
        path = Path(names.get("__file__") or "").absolute()
        if path.suffix == ".py" and path not in reached and (path.parent == folder or _SHIPPED & {*path.parts}):
            reached.add(path)
            pending += names.values()
    places = kernel.at, kernel.specification.at, *(op.at for op in ops.walk(kernel.body))
    return reached | {Path(path).absolute() for path in {line.path for place in places for line in place.lines}}
