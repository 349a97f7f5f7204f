"""Implements `new`, which writes a working kernel to start from."""

import keyword
import sys
from pathlib import Path

from amxgen.codegen.emit.names import check_name
from amxgen.dsl.builder import IDENTIFIER
from amxgen.errors import InputError
from amxgen.workflows.catalogue import is_catalogued

_LONGEST_NAME = 100
_STARTER = '''\
"""A clean AMX kernel. `python {name}.py` tries it on NumPy arrays, and `amxgen generate {name}.py` builds it."""

import numpy as np

from amxgen import api
from amxgen.dsl import Kernel, kernel, outer

DEPTH = 64


@kernel
def {name}(k: Kernel) -> None:
    """out = aᵀ·b (mod 2¹⁶), as a sum of outer products."""
    # The C arguments, in order. Elements are uint16_t unless you give a dtype.
    out, a, b = k.output("out", 32, 32), k.input("a", DEPTH, 32), k.input("b", DEPTH, 32)
    # The result in NumPy. Generated code is tested, and proved, against this.
    k.spec(lambda a, b: a.T @ b)

    sums = k.tile()  # 32 × 32 zeros
    for i in k.loop(DEPTH):  # stays a loop, and is unrolled as far as that pays
        sums += outer(a[i], b[i])
        k.watch("sums", sums)  # generates no code
    for r in k.loop(32):
        out[r] = sums[r]


if __name__ == "__main__":
    inputs = np.random.default_rng(0).integers(10, size=(2, DEPTH, 32))
    result = api.run({name}, {{"a": inputs[0], "b": inputs[1]}})
    print("after one product:", result.watched["sums"][0][0, :8])
    print("in the end:       ", result.outputs["out"][0, :8])
    print(result.mismatch or "the kernel agrees with its specification")
'''
# The starter's own names, and modules that a script of the same name would hide from Python.
_TAKEN = {"np", "api", "Kernel", "kernel", "outer", "DEPTH", "inputs", "result", "print", "numpy", "amxgen"}


def write_starter(name: str, folder: Path) -> Path:
    """It never overwrites a file, and never leaves a partly written one."""
    name = name.strip().removesuffix(".py")
    if not IDENTIFIER.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f"{name!r} cannot name a C function; start with a letter, and use up to {_LONGEST_NAME} ASCII letters, "
            "digits and _"
        )
    if keyword.iskeyword(name) or name in _TAKEN or name in sys.stdlib_module_names or is_catalogued(name):
        owner = "a kernel of the catalogue" if is_catalogued(name) else "Python or the starter"
        raise InputError(f"the name {name!r} is taken by {owner}; try my_{name}")
    check_name(name, f"{name}.py")
    path = folder / f"{name}.py"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_STARTER.format(name=name))
    except FileExistsError:
        raise InputError(f"{path}: already exists, and was left as it is") from None
    except OSError as error:
        if path.exists():
            path.unlink()
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    return path
