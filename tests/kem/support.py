"""Holds what the tests of kem_c share: calls to the library through ctypes, and headers for stand-in kernels."""

import ctypes
import random
from contextlib import contextmanager
from pathlib import Path

from amxgen.machine import kem_library

HERE = Path(__file__).parent
SOCS = ("m1", "m3")
PATH_NUMBERS = {"best": 0, "portable": 1, "m1": 2, "m3": 3}
OK, NO_MEMORY, NO_RANDOMNESS, UNSUPPORTED = 0, -1, -2, -3
NAMES = [scheme.name for scheme in kem_library.schemes()]
RANDOM_SOURCE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class Kem:
    """One parameter set of a loaded library."""

    def __init__(self, library, name):
        self.library, self.sizes = library, kem_library.find_scheme(name)
        library.amxkem_scheme_named.restype = ctypes.c_void_p
        self.scheme = ctypes.c_void_p(library.amxkem_scheme_named(name.encode()))

    def _call(self, function, output_sizes, *inputs):
        outputs = [ctypes.create_string_buffer(size) for size in output_sizes]
        assert self.library[f"amxkem_{function}"](self.scheme, *outputs, *inputs) == OK
        return [output.raw for output in outputs]

    def keypair(self):
        return self._call("keypair", [self.sizes.pk, self.sizes.sk])

    def enc(self, pk):
        return self._call("enc", [self.sizes.ct, self.sizes.ss], pk)

    def dec(self, ct, sk):
        return self._call("dec", [self.sizes.ss], ct, sk)[0]

    def enc4(self, pk):
        return self._call("enc4", [4 * self.sizes.ct, 4 * self.sizes.ss], pk)

    def dec4(self, ct, sk):
        return self._call("dec4", [4 * self.sizes.ss], ct, sk)[0]


@contextmanager
def randomness(library, seed, draws=10**9):
    """Repeatable randomness for this thread, which fails after that many draws."""
    generator, left = random.Random(seed), iter(range(draws))

    @RANDOM_SOURCE
    def source(_, out, size):
        ctypes.memmove(out, generator.randbytes(size), size)
        return next(left, None) is None

    library.amxkem_use_random(source, None)
    try:
        yield
    finally:
        library.amxkem_use_random(None, None)


@contextmanager
def on_path(library, path):
    assert library.amxkem_use_path(PATH_NUMBERS[path]) == OK
    library.amxgen_emulate_generation(3 if path == "m3" else 1)
    try:
        yield
    finally:
        library.amxkem_use_path(PATH_NUMBERS["best"])


def flip(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def write_stand_in_headers(folder, valid_on=lambda name, soc: 15):
    """Headers for stand_in_kernels.c, laid out like generated/. Every kernel asks for the largest scratch."""
    for soc in SOCS:
        (folder / soc).mkdir(parents=True)
        for name in kem_library.kernel_names():
            inputs = (
                0 if "sample" in name else 1 if "transpose" in name else 3 if "_as_" in name or "sb4" in name else 2
            )
            output, given = ("int16_t", "int8_t") if "trits" in name else ("uint16_t", "uint16_t")
            arguments = f"{output} *, {f'const {given} *, ' * inputs}void *"
            macro = f"#define AMX_{name}_{soc}_".upper().replace("#DEFINE", "#define")
            (folder / soc / f"{name}.h").write_text(
                f"void amx_{name}_{soc}({arguments}), amx_{name}_{soc}_raw({arguments});\n"
                f"{macro}SCRATCH_BYTES 262144\n{macro}VALID_ON {valid_on(name, soc)}\n"
            )
    return kem_library.kernel_flags(folder, SOCS)
