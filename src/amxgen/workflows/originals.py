"""Lets the checks take a retuned kernel by name, with its stored original in place of a clean source."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from amxgen.codegen.emit.files import SUFFIXES
from amxgen.codegen.emit.wrapper import wrapper_files
from amxgen.codegen.lift.stored import SUFFIX, StoredOriginal, file_digests, read_original
from amxgen.codegen.outputs import Output, outputs_in
from amxgen.errors import InputError
from amxgen.ir.kernel import Choice, Kernel
from amxgen.ir.storage import Source
from amxgen.isa import UnsupportedInstruction
from amxgen.machine import Fault


@dataclass(frozen=True)
class Original:
    """The original of one retuned kernel for one SoC. It has the same methods as a clean kernel's definition."""

    output: Output

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def at(self) -> Source:
        return Source(str(self.output.path(SUFFIX)), 1)

    @cached_property
    def stored(self) -> StoredOriginal:
        return read_original(self.output.path(SUFFIX))

    def trace(self, choices: Mapping[str, Choice] | None = None) -> Kernel:
        reference = self.stored.reference(self.at)
        try:
            reference.check_determined()
        except (Fault, InputError, UnsupportedInstruction) as error:
            raise InputError(f"{self.at.path}: this is not the code that `retune` stored: {error}") from None
        return reference.kernel(self.name, "", self.at)

    def variants(self) -> Iterator[Kernel]:
        yield self.trace()

    def changed_files(self) -> list[str]:
        """The user's source files that still exist, but have changed since the kernel was retuned."""
        present = file_digests(filter(Path.is_file, map(Path, self.stored.read_from)))
        return [path for path, digest in present.items() if digest != self.stored.read_from.get(path)]


def has_original(output: Output) -> bool:
    return output.path(SUFFIX).is_file()


def originals_named(name: str, directory: Path) -> list[Original]:
    """The originals of that kernel, or of all the parts that `retune` made under that name, for every SoC."""
    wanted, outputs = name.strip().lower(), outputs_in(directory) if directory.is_dir() else []
    near = (Original(one) for one in outputs if one.name.lower().startswith(wanted) and has_original(one))
    return [one for one in near if one.name.lower() == wanted or one.stored.routine.lower() == wanted]


def earlier_files(name: str, folder: Path) -> list[Path]:
    """What `retune` has written for this name in one SoC's folder."""
    kernels = []
    for path in folder.glob(f"{name}*{SUFFIX}"):
        with suppress(InputError):  # a damaged one says nothing of whose it is
            kernels += [path.name.removesuffix(SUFFIX)] * (read_original(path).routine == name)
    wrappers = (folder / file for file in wrapper_files(name) if kernels)
    return [*(folder / f"{kernel}{suffix}" for kernel in kernels for suffix in (*SUFFIXES, SUFFIX)), *wrappers]
