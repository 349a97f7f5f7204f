"""Offers the jobs of amxgen's commands as Python functions. docs/python-api.md says what is public.

A `kernel` argument is "NAME", "FILE.py" or "FILE.py:NAME", and `soc` is a list of chips such as "m1,m3". `directory` is
a folder of generated code. It defaults to ./generated, or else to the code that ships with amxgen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from amxgen.audit import Certificate
from amxgen.codegen.outputs import generated_folder
from amxgen.codegen.plans import Effort
from amxgen.codegen.record import Record
from amxgen.dsl.definition import Definition, Family
from amxgen.errors import AmxgenError, CheckError, InputError, ToolError, unknown_name
from amxgen.files import write_whole
from amxgen.ir.definedness import check_definedness
from amxgen.ir.interpreter import decoded_outputs, encoded_inputs, interpret
from amxgen.ir.kernel import Array, Choice
from amxgen.ir.wrong_elements import departure_from_specification
from amxgen.machine import EMULATOR_SOURCE
from amxgen.models import built_in, save_model
from amxgen.models.file import choose_models
from amxgen.report.audit import as_text as audit_text
from amxgen.report.page import as_html
from amxgen.selftest import Result
from amxgen.workflows import catalogue
from amxgen.workflows import generate as generating
from amxgen.workflows.audit import audit_outputs
from amxgen.workflows.compare import Comparison, compare_all, options_for
from amxgen.workflows.selftest import check_outputs
from amxgen.workflows.subjects import find_sources, find_specified, find_subject

__all__ = [
    "EMULATOR_SOURCE",
    "AmxgenError",
    "Certificate",
    "CheckError",
    "Comparison",
    "Definition",
    "InputError",
    "Record",
    "Result",
    "Run",
    "ToolError",
    "audit",
    "compare",
    "find",
    "generate",
    "kernels",
    "run",
    "selftest",
    "write_model",
]

_Path = str | PathLike[str]


@dataclass(frozen=True)
class Run:
    """The result of running a kernel's source on some inputs."""

    outputs: dict[str, Array]
    """The arrays that the kernel computed, by name."""
    expected: dict[str, Array]
    """The arrays that its specification computed from the same inputs."""
    watched: dict[str, list[Array]]
    """For each label of `k.watch`, one array for each time that it was reached."""
    mismatch: str | None
    """The first false claim, or else the first wrong element and the line that stored it. None if all is well."""
    warnings: tuple[str, ...] = ()
    """Lines of the source that may not mean what they say, such as a constant that does not fit its type."""


def kernels() -> list[Definition]:
    """Returns the kernels that ship with amxgen."""
    return catalogue.catalogue()


def find(kernel: _Path) -> Definition:
    """Returns the kernel that NAME, FILE.py or FILE.py:NAME refers to. A file given alone must hold only one."""
    return catalogue.find_kernel(fspath(kernel))


def run(
    kernel: _Path | Definition | Family, inputs: Mapping[str, ArrayLike], *, choices: Mapping[str, Choice] | None = None
) -> Run:
    """Runs a kernel's source on NumPy arrays, without scheduling it, and compares it with its specification.

    `kernel` may also be a function under `@kernel`, called with its sizes if it has any. `inputs` holds an array for
    each input, by name. `choices` sets options of `k.choice`.
    """
    definition = kernel() if isinstance(kernel, Family) else kernel if isinstance(kernel, Definition) else find(kernel)
    traced = definition.trace(choices)
    check_definedness(traced)
    arrays = encoded_inputs(traced, {name: np.asarray(value) for name, value in inputs.items()})
    result = interpret(traced, arrays, float_claims=True)
    expected = traced.specified(arrays)
    mismatch = str(result.false_claim or "") or departure_from_specification(
        traced, arrays, result.outputs, overflows=True
    )
    return Run(decoded_outputs(traced, result.outputs), expected, result.watched, mismatch, traced.warnings)


def generate(
    kernel: _Path,
    out: _Path = "generated",
    *,
    soc: str | None = None,
    models: Sequence[_Path] = (),
    choices: Mapping[str, Choice] | None = None,
    effort: Literal["quick", "normal", "thorough"] = "normal",
    anneal: bool = True,
    jobs: int = 1,
) -> list[Record]:
    """Schedules and self-tests kernels, and writes their code to `<out>/<soc>/<name>.*`.

    It returns a record for each kernel and SoC. If a kernel is wrong, it raises CheckError and writes nothing. `models`
    names timing model files of your own, and `choices` sets options of `k.choice`.
    """
    if effort not in list(Effort):
        raise unknown_name("effort", effort, (one.value for one in Effort))
    request = generating.Request(Effort(effort), choices or {}, anneal=anneal)
    definitions = find_sources([fspath(kernel)], Path(out))
    return generating.generate(definitions, choose_models(soc, _paths(models)), Path(out), request, jobs)


def selftest(kernel: _Path, directory: _Path | None = None, *, soc: str | None = None, jobs: int = 1) -> list[Result]:
    """Tests the generated code on an emulator, and returns a result for each kernel and SoC.

    A failed test does not raise an error: look at the result's `failure`.
    """
    folder = _folder(directory)
    return check_outputs(find_specified([fspath(kernel)], folder), folder, soc, jobs).results


def audit(
    kernel: _Path, directory: _Path | None = None, *, soc: str | None = None, jobs: int = 1, strict: bool = False
) -> list[Certificate]:
    """Proves the generated code correct, and returns a certificate for each kernel and SoC.

    A failed proof does not raise an error, unless `strict` is set. Then anything short of a proof raises CheckError.
    """
    folder = _folder(directory)
    summary = audit_outputs(find_specified([fspath(kernel)], folder), folder, soc, jobs, strict=strict)
    if strict and not summary.accepted:
        raise CheckError(audit_text(summary))
    return summary.certificates


def compare(
    kernel: _Path,
    directory: _Path | None = None,
    *,
    soc: str | None = None,
    models: Sequence[_Path] = (),
    results: Sequence[_Path] = (),
    audit: bool = False,
    html: _Path | None = None,
) -> Comparison:
    """Compares one kernel's schedules for different SoCs.

    `results` names files from `amxgen harness run`, whose measurements are added. `audit` also proves each schedule,
    and `html` is a path to write the comparison to as a web page.
    """
    folder = _folder(directory)
    options = options_for(folder, soc, _paths(models), _paths(results), audit=audit)
    [comparison] = compare_all([find_subject(fspath(kernel), folder)], options, jobs=1)
    if html is not None:
        write_whole({Path(html): as_html([comparison])})
    return comparison


def write_model(soc: str, path: _Path) -> None:
    """Writes the built-in timing model of a chip, "m1" to "m4", to a file that you can edit."""
    save_model(built_in(soc), Path(path))


def _folder(directory: _Path | None) -> Path:
    return generated_folder(None if directory is None else Path(directory))


def _paths(paths: Sequence[_Path]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str) else list(map(Path, paths))
