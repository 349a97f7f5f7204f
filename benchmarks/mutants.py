"""Damages the generated assembly and audits each mutant. Run it with `python benchmarks/mutants.py [--dir DIR]`.

Target: of at least 500 mutants, each is rejected or shown to be equivalent. One has escaped if the audit proves it
while the self-test's inputs show it wrong.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

from mutation import Fate, try_mutants

from amxgen.codegen.outputs import Output, generated_folder
from amxgen.parallel import Workers
from amxgen.report.table import table
from amxgen.workflows.audit import hinted_choices
from amxgen.workflows.catalogue import find_kernel

MUTANTS_PER_SOC = {
    "ntru_mul_509": 40,
    "ntru_mul_677": 8,
    "ntru_mul_509_paper": 8,
    "saber_matvec_2": 32,
    "saber_inner_2": 40,
    "frodo_sample_640": 16,
    "frodo_as_rows_640": 40,
    "frodo_sa_rows_640": 16,
    "frodo_sb4_640": 32,
    "frodo_transpose_640": 32,
    "sntrup_mul_761": 22,
    "mldsa_cs_44": 8,
    "mldsa_ct0_44": 8,
    "mlkem_ntt32": 11,
    "mlkem_intt32": 11,
}


def tally(task: tuple[Output, int, int]) -> Counter[tuple[str, str]]:
    output, count, seed = task
    kernel = find_kernel(output.name).trace(hinted_choices(output))
    outcomes = try_mutants(kernel, output.folder, count, seed)
    return Counter((outcome.kind, outcome.fate) for outcome in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path)
    folder, start = generated_folder(parser.parse_args().dir), time.perf_counter()
    targets = [(Output(folder / soc, name), count) for name, count in MUTANTS_PER_SOC.items() for soc in ("m1", "m3")]
    with Workers(None) as workers:
        tallies = workers.map("mutating", tally, [(*target, seed) for seed, target in enumerate(targets)])
    counts = sum(tallies, Counter[tuple[str, str]]())
    kinds = dict.fromkeys(kind for kind, _ in counts)
    rows = [[kind, *(counts[kind, fate] for fate in Fate)] for kind in kinds]
    totals = {fate: sum(counts[kind, fate] for kind in kinds) for fate in Fate}
    print(table(["mutation", *Fate], [*rows, ["all", *totals.values()]], "<>>>>"))
    wall, cpu = time.perf_counter() - start, sum(os.times()[:4])
    print(f"\n{counts.total()} mutants in {wall:.0f} s, {cpu:.0f} s of CPU")
    sys.exit(totals[Fate.ESCAPED] > 0)


if __name__ == "__main__":
    main()
