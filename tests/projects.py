"""Writes a small project of a user's, builds it, and runs it."""

import pytest

from amxgen.isa import Generation
from amxgen.machine import CodeFault, Cpu
from amxgen.machine.project import Project, build_function


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tuple(folder / name for name in files)


def build(folder, files, symbol=None, **options):
    sources = tuple(path for path in write(folder, files) if path.suffix not in (".h", ".inc"))
    return build_function(Project(sources, **options), symbol)


def started(function):
    """A core on which the constructors have run."""
    cpu, image = Cpu(function.image, Generation.M1), function.image
    names = {address: name for name, address in image.symbols.items()}
    for address in image.constructors:
        cpu.call(names[address])
    return cpu


def result(function, *arguments):
    return started(function).call(function.symbol, *arguments).result


def fault_of(function, *arguments):
    with pytest.raises(CodeFault) as caught:
        result(function, *arguments)
    return caught.value
