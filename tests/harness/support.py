"""Makes small folders of generated kernels, and builds the harness with make on stand-ins for macOS."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from amxgen.codegen.outputs import SHIPPED
from amxgen.machine.harness import ROOT
from amxgen.models.device.results import Results, read_results

HERE = Path(__file__).parent
KERNEL = "saber_inner_2"
PORTABLE = "portable-c"  # the target under which the harness reports the portable C version


def copy_kernels(folder, *names, socs=("m1", "m3")):
    for soc in socs:
        (folder / soc).mkdir(parents=True, exist_ok=True)
        for name in names:
            for path in (SHIPPED / soc).glob(f"{name}.*"):
                shutil.copy(path, folder / soc)
    return folder


def make(generated, build, **variables):
    """With apple.c, whatever the target."""
    variables = {"GENERATED": generated, "BUILD": build, "OTHER_SYSTEM": "host.c", **variables}
    command = ["make", "-j2", "-C", ROOT.resolve(), *(f"{name}={value}" for name, value in variables.items())]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return build / "amx-harness"


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    results: Results | None

    def kernel(self, target, name=KERNEL):
        (entry,) = (one for one in self.results.kernels if (one.name, one.target) == (name, target))
        return entry


def run(command, out, mac="", **environment):
    result = subprocess.run(
        [*command, "--out", out],
        env=os.environ | {"MAC": mac} | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    return Outcome(result.returncode, result.stdout, result.stderr, read_results(out) if out.is_file() else None)


def results_document(kernels=(), microbenchmarks=(), generation="m3", chip="Apple M3 Max"):
    """As a chip would write it. Each entry is a name, a target, a digest and a median."""

    def entries(rows, verdict, column):
        return [
            {"name": name, "target": target, "digest": digest, "verdict": verdict, "detail": ""}
            | {"timings": {column: {"median": median, "low": median, "high": median, "samples": 31, "dropped": 0}}}
            for name, target, digest, median in rows
        ]

    machine = {"chip": chip, "model": "Mac15,9", "system": "macOS 14.5", "family": "", "generation": generation}
    return {
        "format": "amxgen-results",
        "version": 1,
        "emulated": False,
        "machine": machine | {"asked_for_performance_cores": True, "dit": True},
        "clock": {"unit": "cycles", "source": "proc_pidinfo", "tells_core_types": True},
        "emulator": {"instructions": 100000, "mismatches": 0, "detail": ""},
        "kernels": entries(kernels, "right", "raw"),
        "kems": [],
        "microbenchmarks": entries(microbenchmarks, "ran", "call"),
    }


def write_json(path, document):
    path.write_text(json.dumps(document, indent=1))
    return path
