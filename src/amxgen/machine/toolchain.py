"""Builds `.S`, `.c` and ELF objects for AArch64, as an image for Unicorn or as arm64 macOS files."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from amxgen import native
from amxgen.errors import InputError
from amxgen.machine.image import IMAGE_BASE, ElfImage, Image

# zig does not tell the assembler which processor was chosen.
_M1_ASSEMBLY = "-Wa,-march=armv8.4-a+aes+sha2+sha3+fp16+sb"
MACOS = ("-target", "aarch64-macos.11.0", "-mcpu=apple_m1", _M1_ASSEMBLY, "-O2")
"""For `native.build`, which links a program with them, or with `-c` makes an object. 11.0 came with the M1."""
# As on a Mac, x18 is the platform's and x29 is the frame pointer. The choice of musl supplies only headers.
ELF = (
    *(
        "-target",
        "aarch64-linux-musl",
        "-mcpu=apple_m1+reserve_x18",
        _M1_ASSEMBLY,
        "-O2",
        "-gdwarf-4",
        "-gline-tables-only",
    ),
    *("-fno-omit-frame-pointer", "-fno-stack-protector", "-fno-sanitize=all", "-ffunction-sections"),
)
_SOURCES = (".S", ".s", ".c")


def compile_object(source: Path, flags: Sequence[str], driver: str = "cc") -> bytes:
    """One object file. It is not cached, since a user's file may include anything. The driver `c++` has libc++."""
    return _translate(source, (*flags, "-c"), driver)


def preprocess(source: Path, flags: Sequence[str]) -> str:
    return _translate(source, (*flags, "-E", "-P")).decode(errors="replace")


def _translate(source: Path, flags: Sequence[str], driver: str = "cc") -> bytes:
    with TemporaryDirectory(prefix="amxgen-") as folder:
        output = Path(folder, "output.o")
        # Unless clang's list of dependencies is asked for, zig reads it, and stumbles on quotes in paths.
        native.zig(driver, *flags, "-MD", "-MF", output.with_suffix(".d"), source.absolute(), "-o", output)
        return output.read_bytes()


def build_image(sources: Sequence[Path], flags: Sequence[str] = (), keep: Sequence[str] = ()) -> Image:
    """Assemble or compile each file, unless it is an ELF object already, and link them all with no C library.

    With `keep`, only what those symbols reach is linked, so that the rest may call functions that are absent.
    Raises BuildError with the compiler's words.
    """
    return link({f"{number}-{source.stem}": elf_object(source, flags) for number, source in enumerate(sources)}, keep)


def link(contents: Mapping[str, bytes], keep: Sequence[str] = ()) -> Image:
    """ELF objects, each under the name that the linker's errors give it."""
    support = native.build(
        "freestanding.o", [Path(__file__).with_name("freestanding.c")], (*ELF, "-g0", "-fno-builtin", "-c")
    )
    roots = ["--gc-sections", *(f"--undefined={symbol}" for symbol in keep)] if keep else []
    with TemporaryDirectory(prefix="amxgen-") as folder:
        objects = [Path(folder, f"{name}.o") for name in contents]
        for path, content in zip(objects, contents.values(), strict=True):
            path.write_bytes(content)
        output = Path(folder, "image")
        layout = f"--image-base={IMAGE_BASE:#x}", "--entry=0", "-z", "separate-loadable-segments"
        native.zig("ld.lld", "--static", *layout, *roots, *objects, support, "-o", output)
        return ElfImage(output.read_bytes())


def elf_object(source: Path, flags: Sequence[str]) -> bytes:
    """With a line table, if it is built here."""
    try:
        content = source.read_bytes()
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    if source.suffix == ".S":
        return assemble(source, content, (*ELF, *flags))
    if source.suffix in _SOURCES:
        return compile_object(source, (*ELF, *flags))
    relocatable_aarch64 = b"\x01\x00\xb7\x00"
    if not content.startswith(b"\x7fELF") or content[16:20] != relocatable_aarch64:
        raise InputError(f"{source}: not a .S file, a .c file or an AArch64 ELF object")
    return content


def assemble(source: Path, content: bytes, flags: Sequence[str]) -> bytes:
    """An object in which every instruction has its line. A file that states its own lines keeps them."""
    if re.search(rb"(?m)^[ \t]*\.loc[ \t]+\d", content):
        return compile_object(source, (*flags, "-g0"))
    # If the marked copy fails, the file itself either builds or gives the error in the user's own terms.
    with suppress(native.BuildError), TemporaryDirectory(prefix="amxgen-") as folder:
        marked = Path(folder, source.name)
        marked.write_bytes(b"".join(_with_line_marks(source, content)))
        return compile_object(marked, ("-iquote", str(source.absolute().parent), *flags, "-g0"))
    return compile_object(source, flags)


def _with_line_marks(source: Path, content: bytes) -> Iterator[bytes]:
    """The same assembly with a `.loc` before each line, since clang leaves `.inst` out of its own line table."""
    yield b'.file 1 "%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(source.absolute()))
    continued, depth = False, 0
    for number, line in enumerate(content.removeprefix(BOM_UTF8).splitlines(), 1):
        if not continued and not depth:  # a macro's instructions belong to the line that uses it
            yield b".loc 1 %d\n#line %d\n" % (number, number)
        yield line + b"\n"
        continued = line.rstrip().endswith(b"\\")
        depth += bool(re.match(rb"\s*\.macro\b", line)) - bool(re.match(rb"\s*\.endm", line))
