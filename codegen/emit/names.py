"""Checks that a kernel's header will not hide one of the C library's, once its folder is on the include path."""

from amxgen.errors import InputError

# What <stdint.h> and the emulator include, on Linux or macOS. All are in lower case, as macOS folds file names.
_NEEDED = (
    *("alloca", "endian", "features", "inttypes", "ptrcheck", "stdarg", "stdbool", "stddef", "stdint", "stdio"),
    *("stdlib", "string", "strings", "availability", "availabilityinternal", "availabilityinternallegacy"),
    "availabilityversions",
)
_COMMON = (
    *("assert", "complex", "ctype", "errno", "fenv", "float", "iso646", "limits", "locale", "math", "setjmp"),
    *("signal", "stdalign", "stdatomic", "stdbit", "stdckdint", "stdnoreturn", "tgmath", "threads", "time", "uchar"),
    *("wchar", "wctype", "dlfcn", "fcntl", "pthread", "sched", "unistd", "emulator"),
)


def check_name(name: str, where: object) -> None:
    """Refuses a name with which the generated C could not be compiled."""
    if name.lower() in _NEEDED:
        raise InputError(
            f"{where}: a kernel cannot be named {name!r}, since its header would hide the C library's; try my_{name}"
        )


def name_warnings(name: str) -> list[str]:
    warning = f"{name}.h hides the usual header of that name if its folder is given with -I; use -iquote, or rename it"
    return [warning] if name.lower() in _COMMON else []
