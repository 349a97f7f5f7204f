"""Builds kem_c as AArch64 machine code with the `.S` kernels, and runs whole operations in Unicorn."""

from collections.abc import Sequence
from pathlib import Path

from amxgen.errors import CheckError
from amxgen.isa import Generation
from amxgen.machine import kem_library
from amxgen.machine.cpu import Cpu, Run
from amxgen.machine.image import Image
from amxgen.machine.kem_library import INCLUDES, PORTABLE, ROOT, Scheme
from amxgen.machine.toolchain import ELF, build_image

OPERATIONS = ("keypair", "enc", "dec")
BATCHES = ("enc4", "dec4")
RANDOM_SOURCE = ("supply", "amxkem_system_random")
"""The functions that hand over `Machine.random`. They call no other."""

_FAMILIES = {"m1": 0x1B588BB3, "m2": 0xDA33D83D, "m3": 0xFA33415E, "m4": 0x6F5129AC, PORTABLE: 0}
_ENTRIES = (
    *(f"amxkem_{name}" for name in (*OPERATIONS, *BATCHES, "scheme_at", "use_random", "path_in_use")),
    *("pretend_chip", "supply", "drbg_seed", "drbg_generate"),
)
_ARENA_BYTES = 2 << 20
_RANDOM_BYTES = 8192
_SEED_BYTES = 48
_INSTRUCTION_LIMIT = 1 << 30


def build(
    folder: Path, path: str, flags: Sequence[str] = (), extra: Sequence[Path] = (), keep: Sequence[str] = ()
) -> Image:
    """The library with the kernels that it takes on that path, by Clang at -O2 unless the flags say otherwise."""
    socs = [] if path == PORTABLE else [kem_library.kernels_for(path, folder)]
    kernels = kem_library.kernel_sources(folder, socs, ".S")
    table, common = ROOT / "src/kernels.c", (*ELF, "-std=c11", *INCLUDES, *flags)
    sources = [source for source in kem_library.library_sources() if source.name not in ("system.c", table.name)]
    objects = [
        *kem_library.objects([*sources, ROOT / "programs/drbg.c", kem_library.BARE_SYSTEM, *extra], common),
        *kem_library.objects([table], (*common, *kem_library.kernel_flags(folder, socs))),
        *kem_library.objects(kernels, ELF),
    ]
    return build_image(objects, keep=(*_ENTRIES, *keep))


class Machine:
    """An emulated core that reports itself as the Mac of that path, so that the library chooses the path by itself."""

    def __init__(self, image: Image, scheme: Scheme, path: str) -> None:
        self.cpu = cpu = Cpu(image, Generation.M1 if path == PORTABLE else Generation.parse(path))
        self.sizes = scheme
        self.arena, self.random = cpu.allocate("the arena", _ARENA_BYTES), cpu.allocate("the randomness", _RANDOM_BYTES)
        self.pk, self.sk = cpu.allocate("pk", scheme.pk), cpu.allocate("sk", scheme.sk)
        self.ct, self.ss = cpu.allocate("ct", 4 * scheme.ct), cpu.allocate("ss", 4 * scheme.ss)
        self._scheme = cpu.call("amxkem_scheme_at", kem_library.schemes().index(scheme)).result
        cpu.call("pretend_chip", _FAMILIES[path], False)

    def run(self, operation: str, *, record: bool = False) -> Run:
        """One call, on the machine's own buffers. Its randomness is the start of `random`."""
        buffers = {"key": (self.pk, self.sk), "enc": (self.ct, self.ss, self.pk), "dec": (self.ss, self.ct, self.sk)}
        self.cpu.call("supply", self.arena, self.random)
        symbol, given = f"amxkem_{operation}", buffers[operation[:3]]
        run = self.cpu.call(symbol, self._scheme, *given, record=record, instruction_limit=_INSTRUCTION_LIMIT)
        if run.result % 2**32 or self.cpu.amx.on:
            raise CheckError(f"{self.sizes.name}: {operation} {'leaves AMX on' if self.cpu.amx.on else 'fails'}")
        return run

    def first_record(self) -> str:
        """The first of NIST's known answers, as its response text."""
        cpu, sizes = self.cpu, self.sizes
        drbg, seed = cpu.allocate("the generator", _SEED_BYTES), cpu.allocate("the seed", bytes(range(_SEED_BYTES)))
        cpu.call("drbg_seed", drbg, seed)
        cpu.call("drbg_generate", drbg, seed, _SEED_BYTES)
        cpu.call("drbg_seed", drbg, seed)
        cpu.call("amxkem_use_random", cpu.image.address("drbg_generate"), drbg)
        self.run("keypair")
        self.run("enc")
        cpu.call("amxkem_use_random", 0, 0)

        sent, self.ss.data[:] = self.ss.data[: sizes.ss].copy(), 0
        self.run("dec")
        if (sent != self.ss.data[: sizes.ss]).any():
            raise CheckError(f"{sizes.name}: decapsulation gives another secret than encapsulation")
        fields = {"seed": seed.data, "pk": self.pk.data, "sk": self.sk.data, "ct": self.ct.data[: sizes.ct], "ss": sent}
        return "count = 0\n" + "".join(f"{name} = {data.tobytes().hex().upper()}\n" for name, data in fields.items())
