"""Implements `audit`, which proves each kernel in a folder of generated code, for each SoC."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from amxgen.audit import Certificate, Check, Status, audit_kernel
from amxgen.codegen.outputs import Output
from amxgen.codegen.record import FORMAT, SUFFIX
from amxgen.errors import InputError
from amxgen.ir.kernel import Choice
from amxgen.parallel import Workers
from amxgen.workflows.subjects import Specified, chosen_outputs, specification_of, stale_originals


@dataclass(frozen=True)
class Summary:
    directory: Path
    certificates: list[Certificate]
    skipped: dict[str, str]
    """Kernels in the folder whose clean source is not at hand, each with the reason."""
    strict: bool = False
    warnings: Sequence[str] = ()

    @property
    def accepted(self) -> bool:
        if self.strict:
            return not self.skipped and all(one.status is Status.PROVED for one in self.certificates)
        return all(certificate.accepted for certificate in self.certificates)


def audit_outputs(
    definitions: Sequence[Specified],
    directory: Path,
    socs: str | None = None,
    jobs: int | None = None,
    *,
    strict: bool = False,
) -> Summary:
    """With no definitions, audits every kernel in the folder that is retuned or of the catalogue."""
    tasks, skipped = chosen_outputs(definitions, directory, socs)
    with Workers(jobs) as workers:
        return Summary(directory, workers.map("auditing", _audit, tasks), skipped, strict, stale_originals(tasks))


def _audit(task: tuple[str | None, Output]) -> Certificate:
    reference, output = task
    return audit_output(specification_of(reference, output), output)


def audit_output(definition: Specified, output: Output) -> Certificate:
    """Reads the record only to learn which variant to compare with. Without one, it tries each variant in turn."""
    variants = definition.variants()
    if output.path(SUFFIX).exists():
        choices = hinted_choices(output)
        with suppress(InputError):  # the source may have changed; if it is broken, its variants say so
            variants = iter([definition.trace(choices)])
    certificates = []
    for kernel in variants:
        certificates.append(audit_kernel(kernel, output.folder, output.soc))
        if certificates[-1].findings[Check.EQUIVALENCE].status is Status.PROVED:
            return certificates[-1]
    return certificates[0]


def hinted_choices(output: Output) -> dict[str, Choice]:
    """Reads only the choices from the record, so that no edit to it can affect a proof."""
    path = output.path(SUFFIX)
    if not isinstance(choices := FORMAT.document(path).get("choices"), dict):
        raise InputError(f"{path}:1: the record has no table of choices")
    return choices
