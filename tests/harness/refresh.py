"""Writes the generated files that let harness_c/ build without Python. `make harness-tables` runs it."""

from pathlib import Path

from amxgen.files import write_whole
from amxgen.machine.harness import ROOT
from amxgen.models.device.microbenchmarks import microbenchmarks
from amxgen.workflows.catalogue import catalogue
from amxgen.workflows.harness import vectors_of

COMMAND = "make harness-tables"


def committed_files() -> dict[Path, str]:
    banner = f"/* Written by `{COMMAND}`. Do not edit. */\n"
    return {
        ROOT / "catalogue/vectors.inc": banner + vectors_of(sorted(catalogue(), key=lambda one: one.name)),
        ROOT / "microbenchmarks.inc": banner + "".join(one.text for one in microbenchmarks()),
    }


if __name__ == "__main__":
    write_whole(committed_files())
