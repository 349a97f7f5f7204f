"""Generated kernels and their clean sources in; the harness, linked for a Mac or for the emulator, out."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import amxgen
from amxgen import cache, native
from amxgen.codegen.record import Record, digest
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.files import write_whole
from amxgen.machine import EMULATOR_SOURCE, MACOS
from amxgen.workflows import kem_library
from amxgen.workflows.catalogue import find_kernel, is_catalogued
from amxgen.workflows.harness.vectors import vectors_text
from amxgen.workflows.outputs import Output, outputs_in, outputs_of
from amxgen.workflows.subjects import without_source

ROOT = Path(amxgen.__file__).parent / "harness_c"
PROGRAM = "amx-harness"
_INCLUDES = (*kem_library.INCLUDES, f"-I{EMULATOR_SOURCE.parent}")
_KEM_SOCS = ("m1", "m3")


@dataclass(frozen=True)
class Contents:
    """What one build holds."""

    directory: Path
    definitions: Sequence[Definition]
    outputs: Sequence[Output]
    left_out: Sequence[str]
    """Users' kernels in the folder, whose specifications are in files that were not given."""

    @property
    def kem_socs(self) -> list[str]:
        held, needed = {(one.soc, one.name) for one in self.outputs}, kem_library.kernel_names()
        return [soc for soc in _KEM_SOCS if all((soc, name) in held for name in needed)]


def choose_contents(named: Sequence[Definition], directory: Path, socs: str | None, *, with_kem: bool) -> Contents:
    """The named kernels with their baselines, or with none, every kernel of the catalogue that the folder holds."""
    for definition in named:
        outputs_of(definition.name, directory, socs)
    outputs = outputs_in(directory, socs)
    present = list(dict.fromkeys(one.name for one in outputs))
    wanted = [f"{one.name}_paper" for one in named] + kem_library.kernel_names() * with_kem if named else present
    definitions = {name: find_kernel(name) for name in wanted if name in present and is_catalogued(name)}
    definitions |= {one.name: one for one in named}
    left_out = [] if named else [name for name in present if name not in definitions]
    if not definitions:
        advice = without_source(left_out[0], directory) if left_out else "run `amxgen generate` first"
        raise InputError(f"{directory}: there is no kernel of the catalogue here; {advice}")
    return Contents(directory, list(definitions.values()), [o for o in outputs if o.name in definitions], left_out)


def build_harness(contents: Contents, *, emulated: bool, progress: Callable[[str], None]) -> Path:
    """The program, in the cache."""
    progress(f"computing the vectors of {len(contents.definitions)} kernels")
    tables = write_tables(contents)
    progress("compiling")
    compile_all = kem_library.host_objects if emulated else _macos_objects
    mode = kem_library.EMULATED if emulated else ()
    kem_flags = kem_library.kernel_flags(contents.directory, contents.kem_socs)
    own = [path for path in sorted(ROOT.glob("*.c")) if path.name != ("apple.c" if emulated else "host.c")]
    table, kem_table = ROOT / "table.c", kem_library.ROOT / "src/kernels.c"
    objects = [
        *compile_all([one.path(".c") for one in contents.outputs], mode if emulated else ["-DAMXGEN_PREFIX=c_"]),
        *compile_all([one.path(".S") for one in contents.outputs if not emulated], ()),
        *compile_all([path for path in own if path != table], (*_INCLUDES, *mode)),
        *compile_all([table], (*_INCLUDES, *mode, *tables)),
        *compile_all([kem_table], (*kem_library.INCLUDES, *mode, *kem_flags)),
        *compile_all(
            [path for path in kem_library.library_sources() if path != kem_table] + [EMULATOR_SOURCE],
            kem_library.INCLUDES,
        ),
    ]
    return native.build(PROGRAM, objects, (*native.HOST, "-pthread", "-lm") if emulated else MACOS)


def install(program: Path, folder: Path) -> Path:
    target = folder / PROGRAM
    write_whole({target: program.read_bytes()}, executable=[target])
    return target


def write_tables(contents: Contents) -> list[str]:
    """Writes the kernels.inc and vectors.inc that table.c includes, and gives the flags that find them."""
    definitions = {one.name: one for one in contents.definitions}
    records = [_matching_record(output, definitions[output.name]) for output in contents.outputs]
    tables = {"kernels.inc": "".join(map(_kernel_row, records)), "vectors.inc": vectors_text(contents.definitions)}
    written = [cache.write(f"harness/{digest(text)}/{name}", text.encode()) for name, text in tables.items()]
    socs = list(dict.fromkeys(one.soc for one in contents.outputs))
    return [*(f"-I{path.parent}" for path in written), *kem_library.header_flags(contents.directory, socs)]


def _matching_record(output: Output, definition: Definition) -> Record:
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


def _macos_objects(sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
    def compile_one(source: Path) -> Path:
        language = ["-std=c11"] * (source.suffix == ".c")
        return native.build(f"{source.stem}.o", [source], (*MACOS, *language, "-g0", "-c", *flags))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, sources))
