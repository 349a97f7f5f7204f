"""Computes NIST's known answers for the KEMs on the emulator, and compares them with the official ones."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from amxgen import native
from amxgen.errors import CheckError, InputError, ToolError, unknown_name
from amxgen.machine import kem_library
from amxgen.machine.kem_library import PORTABLE, ROOT, SOCS, Scheme
from amxgen.selftest.response_file import read_records

OFFICIAL_COUNTS = (1, 100)


@dataclass(frozen=True)
class Verdict:
    """The digest of a scheme's first `records` records beside the official one. `fault` says why there is none."""

    scheme: str
    soc: str
    records: int
    sha256: str | None
    official: str
    fault: str | None = None

    @property
    def matches(self) -> bool:
        return self.sha256 == self.official


@dataclass(frozen=True)
class Decapsulation:
    count: int
    line: int
    expected: str
    computed: str

    @property
    def matches(self) -> bool:
        return self.computed == self.expected


def find_paths(names: str) -> list[str]:
    """Parses a list such as "m1,portable". A path is the set of kernels that the library computes with."""
    paths = list(dict.fromkeys(name.strip().lower() for name in names.split(",")))
    for path in paths:
        if path not in (*SOCS, PORTABLE):
            raise unknown_name("SoC", path, (*SOCS, PORTABLE))
    return paths


@cache
def _official_digests() -> dict[tuple[str, int], str]:
    lines = (ROOT / "digests.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {(scheme, int(records)): digest for scheme, records, digest in rows}


class Program:
    """kem_c's known-answer program for one path. It has its own process, so that a faulty kernel cannot end ours."""

    def __init__(self, path: str, folder: Path) -> None:
        self.path, self._kernels = path, kem_library.kernels_for(path, folder)
        library = kem_library.emulated_library(folder, [] if path == PORTABLE else [self._kernels])
        sources = [ROOT / "programs/kat.c", ROOT / "programs/drbg.c"]
        own = kem_library.host_objects(sources, (*kem_library.INCLUDES, *kem_library.EMULATED))
        self._file = native.build_program("amxkem_kat", [*own, *library])

    def _run(self, scheme: Scheme, task: str, given: bytes = b"") -> str:
        command = [str(self._file), scheme.name, self._kernels, task, *[self.path] * (self.path != PORTABLE)]
        try:
            run = subprocess.run(command, input=given, capture_output=True, check=False)
        except OSError as error:
            raise ToolError(f"cannot run {self._file}: {error.strerror}") from None
        if run.returncode:
            said = re.sub(r"\Apath: .*", "", run.stderr.decode(errors="replace"))
            cause = said.strip() or f"ended by signal {-run.returncode}"
            raise (ToolError if run.returncode > 1 else CheckError)(f"{scheme.name} on {self.path}: {cause}")
        return run.stdout.decode("ascii")

    def response_text(self, scheme: Scheme, count: int) -> str:
        return self._run(scheme, str(count))

    def decapsulate(self, scheme: Scheme, keys_and_ciphertexts: Sequence[tuple[bytes, bytes]]) -> list[str]:
        return self._run(scheme, "dec", b"".join(sk + ct for sk, ct in keys_and_ciphertexts)).split()


def judge(scheme: Scheme, path: str, text: str) -> Verdict:
    """Compares the text with the official digest of the most records that it holds."""
    records = text.removesuffix("\n").split("\n\n")
    count = max(count for count in OFFICIAL_COUNTS if count <= len(records))
    digest = hashlib.sha256(("\n\n".join(records[:count]) + "\n").encode()).hexdigest()
    return Verdict(scheme.name, path, count, digest, _official_digests()[scheme.name, count])


def verify(
    schemes: Sequence[Scheme],
    paths: Sequence[str],
    count: int,
    folder: Path,
    jobs: int | None = None,
    progress: Callable[[Verdict], None] = lambda verdict: None,
) -> list[Verdict]:
    """Checks the known answers of every scheme on every path."""
    if count not in OFFICIAL_COUNTS:
        raise InputError(f"there are official digests only of 1 record and of 100, not of {count}")
    programs = [Program(path, folder) for path in paths]

    def one(task: tuple[Scheme, Program]) -> Verdict:
        scheme, program = task
        try:
            verdict = judge(scheme, program.path, program.response_text(scheme, count))
        except CheckError as error:
            verdict = Verdict(
                scheme.name, program.path, count, None, _official_digests()[scheme.name, count], str(error)
            )
        progress(verdict)
        return verdict

    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        return list(pool.map(one, [(scheme, program) for scheme in schemes for program in programs]))


def check_file(scheme: Scheme, path: str, file: Path, folder: Path) -> list[Decapsulation]:
    records = read_records(file, scheme)
    secrets = Program(path, folder).decapsulate(scheme, [(record.sk, record.ct) for record in records])
    return [
        Decapsulation(record.count, record.line, record.ss.hex().upper(), secret)
        for record, secret in zip(records, secrets, strict=True)
    ]
