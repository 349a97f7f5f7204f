"""Links the harness with generated kernels, for a Mac or for the emulator."""

from collections.abc import Sequence
from pathlib import Path

import amxgen
from amxgen import native
from amxgen.files import write_whole
from amxgen.machine import EMULATOR_SOURCE, MACOS, kem_library

ROOT = Path(amxgen.__file__).parent / "harness_c"
PROGRAM = "amx-harness"
_INCLUDES = (*kem_library.INCLUDES, f"-I{EMULATOR_SOURCE.parent}")


def link_harness(
    directory: Path, kernels: Sequence[Path], kem_socs: Sequence[str], tables: Sequence[str], *, emulated: bool
) -> Path:
    """The program, in the cache. `kernels` are `.c` files, and `tables` the flags that find their tables."""
    compile_all = kem_library.host_objects if emulated else _macos_objects
    mode = kem_library.EMULATED if emulated else ()
    kem_flags = kem_library.kernel_flags(directory, kem_socs)
    own = [path for path in sorted(ROOT.glob("*.c")) if path.name != ("apple.c" if emulated else "host.c")]
    table, kem_table = ROOT / "table.c", kem_library.ROOT / "src/kernels.c"
    objects = [
        *compile_all(kernels, mode if emulated else ["-DAMXGEN_PREFIX=c_"]),
        *kem_library.objects([one.with_suffix(".S") for one in kernels if not emulated], MACOS),
        *compile_all([path for path in own if path != table], (*_INCLUDES, *mode)),
        *compile_all([table], (*_INCLUDES, *mode, *tables)),
        *compile_all([kem_table], (*kem_library.INCLUDES, *mode, *kem_flags)),
        *compile_all(
            [path for path in kem_library.library_sources() if path != kem_table] + [EMULATOR_SOURCE],
            kem_library.INCLUDES,
        ),
    ]
    return native.build(PROGRAM, objects, (*native.HOST, "-lm") if emulated else MACOS)


def install(program: Path, folder: Path) -> Path:
    target = folder / PROGRAM
    write_whole({target: program.read_bytes()}, executable=[target])
    return target


def _macos_objects(sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
    return kem_library.objects(sources, (*MACOS, "-std=c11", *flags))
