"""Kernels and a folder of generated code in; a certificate for each kernel and SoC out."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from amxgen.codegen.record import FORMAT, SUFFIX, VERSION
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.ir.kernel import Choice
from amxgen.isa import Generation
from amxgen.selftest.audit import Certificate, Check, Status, audit_kernel
from amxgen.workflows.catalogue import find_kernel
from amxgen.workflows.outputs import Output
from amxgen.workflows.parallel import Workers
from amxgen.workflows.selftest import chosen_outputs


@dataclass(frozen=True)
class Summary:
    directory: Path
    certificates: list[Certificate]
    skipped: dict[str, str]
    """Kernels in the folder whose clean source is not at hand, each with the reason."""

    @property
    def accepted(self) -> bool:
        return all(certificate.accepted for certificate in self.certificates)


def audit_outputs(
    definitions: Sequence[Definition], directory: Path, socs: str | None = None, jobs: int | None = None
) -> Summary:
    """With no definitions, audits every kernel of the catalogue that the folder holds."""
    tasks, skipped = chosen_outputs(definitions, directory, socs)
    with Workers(jobs) as workers:
        return Summary(directory, workers.map("auditing", _audit, tasks), skipped)


def _audit(task: tuple[str, Output]) -> Certificate:
    reference, output = task
    return audit_output(find_kernel(reference), output)


def audit_output(definition: Definition, output: Output) -> Certificate:
    """The record only says which variant to compare with. Failing that, each variant is tried in turn."""
    generations, variants = claimed_generations(output), definition.variants()
    if output.path(SUFFIX).exists():
        choices = hinted_choices(output)
        with suppress(InputError):  # the source may have changed; if it is broken, its variants say so
            variants = iter([definition.trace(choices)])
    certificates = []
    for kernel in variants:
        certificates.append(audit_kernel(kernel, output.folder, output.soc, generations))
        if certificates[-1].findings[Check.EQUIVALENCE].status is Status.PROVED:
            return certificates[-1]
    return certificates[0]


def hinted_choices(output: Output) -> dict[str, Choice]:
    """Nothing else in the record is read, so that no edit to it can sway a proof."""
    path = output.path(SUFFIX)
    try:
        record = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path}:1: not a schedule record of amxgen")
    if (version := record.get("version")) != VERSION:
        raise InputError(f"{path}:1: a version {version} record, and this amxgen reads version {VERSION}; upgrade it")
    if not isinstance(choices := record.get("choices"), dict):
        raise InputError(f"{path}:1: the record has no table of choices")
    return choices


def claimed_generations(output: Output) -> list[Generation]:
    """The one that the folder is named for, if any, and then all that the header calls the code valid on."""
    header, macro = output.path(".h"), f"AMX_{output.name}_{output.soc}_VALID_ON".upper()
    found = re.search(rf"^\s*#\s*define\s+{re.escape(macro)}\s+0[xX]([1-9a-fA-F])\b", read_text(header), re.MULTILINE)
    if not found:
        raise InputError(f"{header}: {macro} must be defined as a mask from 0x1 to 0xf")
    own = [generation for generation in Generation if generation.label == output.soc]
    return list(dict.fromkeys([*own, *(one for one in Generation if int(found[1], 16) >> one - 1 & 1)]))
