"""Builds the harness with some kernels and their vectors, and runs it on this machine."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from amxgen import cache
from amxgen.codegen.outputs import Output, outputs_in, outputs_of
from amxgen.codegen.record import Record
from amxgen.dsl.definition import Definition
from amxgen.errors import CheckError, InputError, ToolError
from amxgen.files import digest
from amxgen.isa import Generation
from amxgen.machine import kem_library
from amxgen.machine.harness import link_harness
from amxgen.machine.kem_library import find_scheme
from amxgen.selftest.vectors import vectors_text
from amxgen.workflows.catalogue import find_kernel, is_catalogued, reference_to
from amxgen.workflows.originals import Original, has_original
from amxgen.workflows.subjects import Specified, without_source


@dataclass(frozen=True)
class Contents:
    """What one build holds."""

    directory: Path
    definitions: Sequence[Specified]
    outputs: Sequence[Output]
    left_out: Sequence[str]
    """Users' kernels in the folder, whose specifications are in files that were not given."""

    @property
    def kem_socs(self) -> list[str]:
        """The SoCs for which the build holds every kernel that the KEM library takes from the folder."""
        held = {(one.soc, one.name) for one in self.outputs}
        return [
            soc
            for soc in kem_library.SOCS
            if all((soc, name) in held for name in kem_library.kernels_in(self.directory, soc))
        ]


def choose_contents(named: Sequence[Specified], directory: Path, socs: str | None, *, with_kem: bool) -> Contents:
    """The named kernels with their baselines, or with none, every kernel there that is retuned or of the catalogue."""
    for definition in named:
        if isinstance(definition, Definition):
            outputs_of(definition.name, directory, socs)
    outputs = outputs_in(directory, socs)
    present = list(dict.fromkeys(one.name for one in outputs))
    wanted = [f"{one.name}_paper" for one in named] + kem_library.kernel_names() * with_kem if named else present
    definitions: dict[str, Specified] = {
        name: find_kernel(name) for name in wanted if name in present and is_catalogued(name)
    }
    definitions |= {one.name: one for one in named if isinstance(one, Definition)}
    retuned = [one for one in outputs if has_original(one) and (not named or Original(one) in named)]
    definitions |= _one_original_each([one for one in retuned if one.name not in definitions])
    left_out = [] if named else [name for name in present if name not in definitions]
    if not definitions:
        advice = without_source(left_out[0], directory) if left_out else "run `amxgen generate` first"
        raise InputError(f"{directory}: there is no kernel of the catalogue here; {advice}")
    return Contents(directory, list(definitions.values()), [o for o in outputs if o.name in definitions], left_out)


def _one_original_each(outputs: Sequence[Output]) -> dict[str, Original]:
    """The harness has one set of vectors for a name, so the SoCs' originals must agree on them."""
    originals: dict[str, Original] = {}
    for output in outputs:
        first = originals.setdefault(output.name, Original(output))
        if first.output != output and vectors_of([first]) != vectors_of([Original(output)]):
            raise InputError(
                f"{output.name} was retuned from different originals for {first.output.soc} and {output.soc}; "
                "choose one with --soc"
            )
    return originals


def build_harness(contents: Contents, *, emulated: bool, progress: Callable[[str], None]) -> Path:
    """Builds the program in the cache, and returns its path."""
    progress(f"computing the vectors of {len(contents.definitions)} kernels")
    tables = write_tables(contents)
    progress("compiling")
    kernels = [one.path(".c") for one in contents.outputs]
    return link_harness(contents.directory, kernels, contents.kem_socs, tables, emulated=emulated)


def write_tables(contents: Contents) -> list[str]:
    """Writes the kernels.inc and vectors.inc that table.c includes, and gives the flags that find them."""
    definitions = {one.name: one for one in contents.definitions}
    records = [_matching_record(output, definitions[output.name]) for output in contents.outputs]
    tables = {"kernels.inc": "".join(map(_kernel_row, records)), "vectors.inc": vectors_of(contents.definitions)}
    written = [cache.write(f"harness/{digest(text)}/{name}", text.encode()) for name, text in tables.items()]
    socs = list(dict.fromkeys(one.soc for one in contents.outputs))
    return [*(f"-I{path.parent}" for path in written), *kem_library.header_flags(contents.directory, socs)]


def _matching_record(output: Output, definition: Specified) -> Record:
    record = output.record()
    generated = [(one.role, one.dtype, tuple(one.shape)) for one in record.buffers]
    if generated != [(one.role, one.dtype.name, one.shape) for one in definition.trace().arguments]:
        raise InputError(f"{output.path('.S')}: its arguments are not those of {definition.at}; generate it again")
    return record


def _kernel_row(record: Record) -> str:
    macro = f"AMX_{record.kernel}_{record.soc}".upper()
    # The digest is computed, not copied: the file's own field is text that a user may have edited.
    figures = f'{macro}_SCRATCH_BYTES, {macro}_VALID_ON, "{record.content_digest()}"'
    return f"#include <{record.soc}/{record.kernel}.h>\nKERNEL({record.kernel}, {record.soc}, {figures})\n"


def vectors_of(definitions: Sequence[Specified]) -> str:
    # A user's kernel may have a catalogued name, but never that as its reference.
    return vectors_text((one.trace(), reference_to(one) if isinstance(one, Definition) else "") for one in definitions)


@dataclass(frozen=True)
class Options:
    """The options of `harness run`. Where one is None, the harness uses its own default."""

    out: Path
    emulated: bool
    chip: str | None
    kem: str | None
    constant_time: bool
    seconds: float | None


def run_harness(
    named: Sequence[Specified],
    directory: Path,
    socs: str | None,
    options: Options,
    *,
    quiet_stdout: bool,
    progress: Callable[[str], None],
) -> int:
    """The program prints its findings as they come; with `quiet_stdout`, to standard error."""
    if not options.emulated and sys.platform != "darwin":
        raise InputError(
            "this is not a Mac: pass --emulated, or run `amxgen harness build` and copy the program to one"
        )
    if options.chip and not options.emulated:
        raise InputError("--chip chooses what to emulate, so it needs --emulated")
    if options.seconds is not None and not (options.constant_time and options.seconds > 0):
        raise InputError("--seconds takes a positive number, and needs --constant-time")
    kem = (options.kem or ("none" if named else "all")).strip().lower()
    # A path that starts with a hyphen is safe, since an option's value is never read as an option.
    arguments = ["--out", str(options.out), "--kem", kem if kem in ("all", "none") else find_scheme(kem).name]
    arguments += ["--chip", Generation.parse(options.chip).label] if options.chip else []
    arguments += ["--constant-time"] * options.constant_time
    arguments += ["--seconds", str(options.seconds)] if options.seconds else []

    contents = choose_contents(named, directory, socs, with_kem=kem != "none")
    if contents.left_out:
        progress(f"left out, since no clean source was named for them: {', '.join(contents.left_out)}")
    held = {one.name for one in contents.outputs}
    program = build_harness(contents, emulated=options.emulated, progress=progress)
    try:
        command = [
            str(program),
            *arguments,
            *(name for name in dict.fromkeys(one.name for one in named) if name in held),
        ]
        status = subprocess.run(command, stdout=sys.stderr if quiet_stdout else None, check=False).returncode
    except OSError as error:
        raise ToolError(f"cannot run the harness, which needs Apple silicon unless it is emulated: {error}") from None
    if status not in (0, CheckError.exit_status, InputError.exit_status, ToolError.exit_status):
        raise ToolError(f"the harness ended with status {status}, and wrote nothing")
    return status
