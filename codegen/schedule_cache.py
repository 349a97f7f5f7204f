"""Caches schedules that have passed the self-test, under a digest of everything that they depend on."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache as memoised
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

import amxgen
from amxgen import cache
from amxgen.codegen.model_digests import model_digest
from amxgen.codegen.record import Record
from amxgen.files import digest
from amxgen.ir.kernel import Choice, Kernel
from amxgen.ir.trials import trials, whole_numbers
from amxgen.models import Model

_LIBRARIES = ("jinja2", "numpy", "ortools", "pyelftools", "slothy", "unicorn", "ziglang")
_NOT_INVOLVED = ("algebra", "cli", "generated", "harness_c", "kem_c", "kernels_clean", "report")


class Made(BaseModel):
    """A record with the files that it makes, and the digest of the specification that they were tested against."""

    record: Record
    files: dict[str, str]
    specification: str


def name_for(source_digest: str, model: Model, effort: str, choices: Mapping[str, Choice], anneal: bool) -> str:
    asked = {name: str(value) for name, value in sorted(choices.items())}
    key = [source_digest, model_digest(model, floating=True), effort, asked, anneal, _tool_digest()]
    return f"schedules/{digest(json.dumps(key))}.json"


def read(name: str) -> Made | None:
    content = cache.read(name)
    return Made.model_validate_json(content) if content else None


def write(name: str, made: Made) -> None:
    cache.write(name, made.model_dump_json().encode())


def specification_digest(kernel: Kernel) -> str:
    """Hashes its results on every input that the checks try. Its text is not enough, since it may call anything."""
    results = (
        [kernel.specified(whole_numbers(kernel))] if kernel.is_over_reals else (t.expected for t in trials(kernel))
    )
    return hashlib.sha256(b"".join(array.tobytes() for one in results for array in one.values())).hexdigest()


@memoised
def _tool_digest() -> str:
    package, key = Path(amxgen.__file__).parent, hashlib.sha256(repr([*map(version, _LIBRARIES)]).encode())
    for part in sorted(package.iterdir()):
        for path in (part, *sorted(part.rglob("*"))) if part.name not in _NOT_INVOLVED else ():
            if path.suffix in (".py", ".c", ".h", ".inc", ".j2"):
                key.update(hashlib.sha256(path.read_bytes()).digest())
    return key.hexdigest()
