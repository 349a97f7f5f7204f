"""The generated files that harness_c/ keeps, so that it builds without Python. Run this module to write them again."""

from pathlib import Path

from amxgen.files import write_whole
from amxgen.workflows.catalogue import catalogue
from amxgen.workflows.harness.build import ROOT
from amxgen.workflows.harness.microbenchmarks import microbenchmarks
from amxgen.workflows.harness.vectors import vectors_text

COMMAND = "python -m amxgen.workflows.harness.refresh"


def committed_files() -> dict[Path, str]:
    banner = f"/* Written by `{COMMAND}`. Do not edit. */\n"
    return {
        ROOT / "catalogue/vectors.inc": banner + vectors_text(sorted(catalogue(), key=lambda one: one.name)),
        ROOT / "microbenchmarks.inc": banner + "".join(one.text for one in microbenchmarks()),
    }


if __name__ == "__main__":
    write_whole(committed_files())
