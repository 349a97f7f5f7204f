"""Times `analyze` and `retune` on C projects that run the published programs, and prints the modelled gains."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from amxgen.models import M1, M3
from amxgen.models.programs import Program, build_program
from amxgen.report.table import table

TESTS = Path(__file__).parents[1] / "tests"
sys.path[0] = str(TESTS)
from retune.originals import signature  # noqa: E402

CASES = (
    ("cyclic_mul", 509, M1, M1),
    ("cyclic_mul", 821, M1, M3),
    ("full_mul", 256, M1, M3),
    ("saber_matvec", 3, M1, M3),
    ("saber_matvec_lazy", 2, M1, M1),
    ("frodo_sample", 640, M3, M1),
    ("frodo_sample", 640, M1, M3),
    ("frodo_sa", 640, M1, M1),
    ("frodo_as", 1344, M3, M1),
)


def write_project(folder: Path, program: Program, arrays: list[str]) -> None:
    """One file replays the program's instructions. In the other, a constructor maps its tables."""
    starts = [*(program.arrays[name] for name in arrays), *program.constants]
    steps = []
    for (opcode, operand), address in zip(program.trace, program.trace.addresses.tolist(), strict=True):
        start = max(one for one in starts if one <= address) if opcode < 8 else None
        steps.append(
            f"{{{operand - (start or 0)}u, {opcode}, {len(starts) if start is None else starts.index(start)}}}"
        )
    pointers = [*arrays, *(f"tables[{n}]" for n in range(len(program.constants))), "0"]
    cases = "".join(f"case {opcode}: OP({opcode}, operand); break;\n" for opcode in set(program.trace.opcodes.tolist()))
    (folder / "main.c").write_text(f"""#include "op.h"
extern char *tables[];
static const struct {{ uint64_t operand; int opcode, pointer; }} steps[] = {{{", ".join(steps)}}};
void run({", ".join(f"char *{name}" for name in arrays)}) {{
  char *pointers[] = {{{", ".join(pointers)}}};
  for (int i = 0; i < {len(steps)}; i++) {{
    uint64_t operand = steps[i].operand + (uint64_t)pointers[steps[i].pointer];
    switch (steps[i].opcode) {{ {cases} }}
  }}
}}
""")
    copies = "".join(
        f"tables[{n}] = memcpy(mmap(0, 64, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), "
        f"(short[]){{{', '.join(map(str, lanes))}}}, 64);\n"
        for n, lanes in enumerate(program.constants.values())
    )
    (folder / "tables.c").write_text(f"""#include <string.h>
#include <sys/mman.h>
char *tables[16];
__attribute__((constructor)) static void start(void) {{ {copies} }}
""")


def timed(folder: str, command: str, *words: str) -> tuple[dict, str]:
    files = "main.c", "tables.c", f"-I{TESTS / 'cases' / 'existing_code'}"
    line, start = [sys.executable, "-m", "amxgen", command, *files, "--json", *words], time.perf_counter()
    report = json.loads(subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
    return report, f"{time.perf_counter() - start:.1f}"


def main() -> None:
    effort, rows = (sys.argv[1:] or ["normal"])[0], []
    for family, size, written_for, model in CASES:
        arrays = signature(family, size)
        arguments = [f"--arg={name}:{2 * count}:{role}" for name, (role, count) in arrays.items()]
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), build_program(family, size, written_for.generation), list(arrays))
            analysis, analysing = timed(folder, "analyze", "--soc", written_for.name, *arguments)
            result, retuning = timed(folder, "retune", "--soc", model.name, "--effort", effort, *arguments)
        case = f"{family} {size}", f"{written_for.name} to {model.name}", analysis["instructions"]
        figures = f"{result['cycles_before']:.0f}", f"{result['cycles_after']:.0f}", result["modelled"]["code_bytes"]
        rows.append([*case, *figures, result["equivalence"]["status"], analysing, retuning])
    header = ["program", "SoCs", "instructions", "before", "after", "bytes", "equivalence", "analyze s", "retune s"]
    print(table(header, rows, "<<>>>><>>"))


if __name__ == "__main__":
    main()
