"""Finds generated kernels in a folder laid out like generated/."""

from dataclasses import dataclass
from pathlib import Path

import amxgen
from amxgen.codegen.record import SUFFIX, Record, read_record
from amxgen.errors import InputError, unknown_name
from amxgen.models.socs import BY_SOC, soc_names

SHIPPED = Path(amxgen.__file__).parent / "generated"
DEFAULT_FOLDER = Path("generated")


@dataclass(frozen=True)
class Output:
    """The generated files of one kernel for one SoC."""

    folder: Path  # such as generated/m1
    name: str

    @property
    def soc(self) -> str:
        return self.folder.name

    def path(self, suffix: str) -> Path:
        return self.folder / (self.name + suffix)

    def record(self) -> Record:
        record = read_record(self.path(SUFFIX))
        if (record.kernel, record.soc) != (self.name, self.soc):
            raise InputError(f"{self.path(SUFFIX)}: this is the record of {record.kernel} for {record.soc}")
        return record


def generated_folder(given: Path | None) -> Path:
    """The folder for a command that only reads: the one given, else ./generated, else the shipped one."""
    if given is None:
        return DEFAULT_FOLDER if DEFAULT_FOLDER.is_dir() else SHIPPED
    if not given.is_dir():
        raise InputError(f"{given}: no such folder")
    return given


def check_output_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and the output needs a folder")


def outputs_in(directory: Path, socs: str | None = None) -> list[Output]:
    """Every kernel that has any file there, by name and then SoC."""
    folders = {folder.name: folder for folder in sorted(directory.iterdir()) if folder.is_dir()}
    for name in soc_names(socs):
        if name in BY_SOC and name not in folders:
            raise InputError(
                f"{directory}: nothing has been generated here for {name}; run `amxgen generate --soc {name}`"
            )
        if name not in folders:
            raise unknown_name(f"SoC in {directory}:", name, folders)
    found = {
        (path.name.partition(".")[0], folder)
        for name, folder in folders.items()
        if name in (soc_names(socs) or folders)
        for pattern in ("*.S", "*.c", f"*{SUFFIX}")
        for path in folder.glob(pattern)
    }
    return [Output(folder, name) for name, folder in sorted(found) if name]


def outputs_of(name: str, directory: Path, socs: str | None = None) -> list[Output]:
    """One kernel's outputs, of which there must be at least one."""
    outputs = [output for output in outputs_in(directory, socs) if output.name == name]
    if not outputs:
        raise InputError(f"{directory}: {name} has not been generated here; run `amxgen generate` on it first")
    return outputs
