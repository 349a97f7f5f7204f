"""Renders a schedule record as its `.S`, `.c`, `.h` and `.schedule.json`."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import jinja2

from amxgen.codegen.emit.scalar import REGISTERS, Issue, Line, LoopEnd, LoopStart, Scalar, lower
from amxgen.codegen.program import CONSTANTS, Instr
from amxgen.codegen.record import SUFFIX, Record
from amxgen.ir.promises import contract_sentences
from amxgen.isa import ElementType, Generation, Opcode

SUFFIXES = (".S", ".c", ".h", SUFFIX)


def render(record: Record) -> dict[str, str]:
    """Returns the text of each file, by file name."""
    program = record.program
    lines = lower(program.code, record.pointers).lines
    cycles = record.issue_cycles
    width = 44 if record.version < 4 else 36  # of an instruction's text; from version 4 on, two places may follow it

    def remark(issue: Issue) -> str:
        return comment(f"{cycles[issue.position]:>5} {describe(issue.instr):<{width}} {issue.instr.at.short}")

    context = {
        "record": record,
        "symbol": f"amx_{record.kernel}_{record.soc}",
        "parameters": [
            (f"{'const ' * (buffer.role == 'input')}{ElementType[buffer.dtype].c_name} *", buffer.name)
            for buffer in record.buffers
        ]
        + [("void *", "scratch")],
        "extension": "__extension__ " * any(buffer.dtype == "f16" for buffer in record.buffers),  # or -pedantic objects
        "contract_sentences": contract_sentences,
        "valid_mask": sum(1 << Generation.parse(chip) - 1 for chip in record.valid_on),
        "constants": [program.constants[start : start + 16] for start in range(0, len(program.constants), 16)],
        "registers": range(len(record.pointers), REGISTERS),
        "assembly": _listing(lines, _assembly, remark),
        "c": _listing(lines, _c, remark),
    }
    stem = "version_1/kernel" if record.version == 1 else "kernel"  # a record makes the files that it always made
    files = {record.kernel + one: template(f"{stem}{one}.j2").render(context) for one in SUFFIXES if one != SUFFIX}
    return files | {record.kernel + SUFFIX: record.text()}


def describe(instr: Instr) -> str:
    """The instruction as it is on the first trip of its loops. An address is shown with its loop indices."""
    varies = " ..." if instr.shape.terms else ""
    if instr.pointer is None:
        return f"{instr.decoded}{varies}"
    pointer = "constants" if instr.pointer == CONSTANTS else instr.pointer
    offset = f"+{instr.address}".replace("+-", "-") if instr.address.high else ""
    return f"{instr.decoded}, [{pointer}{offset}]{varies}"


def comment(text: str) -> str:
    """Text that cannot end a `//` comment, or continue it onto the next line by a backslash or its trigraph."""
    printable = "".join(char if char.isprintable() else " " for char in text).rstrip()
    while "??" in printable:
        printable = printable.replace("??", "? ?")
    return printable + " ." if printable.endswith("\\") else printable


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = comment
    return environment.get_template(name)


def _listing(lines: tuple[Line, ...], spell: Callable[[Line], str], remark: Callable[[Issue], str]) -> Iterator[str]:
    depth = 1
    for line in lines:
        depth -= isinstance(line, LoopEnd)
        for text in spell(line).splitlines():
            yield "  " * depth + (f"{text} // {remark(line)}" if isinstance(line, Issue) else text)
        depth += isinstance(line, LoopStart)


def _assembly(line: Line) -> str:
    match line:
        case Issue(instr, register):
            return f".inst {Opcode(instr.opcode).word(register):#010x}"
        case LoopStart(label, index):
            return f"{label}: // for {index} < {index.trips}"
        case LoopEnd(label, counter):
            return f"subs x{counter}, x{counter}, #1\nb.ne {label}b"
    kind, target, source, value, shift, other, factor = line
    shifted = f", lsl #{shift}" if shift else ""
    return {
        "add": f"{'sub' if value < 0 else 'add'} x{target}, x{source}, #{abs(value)}{shifted}",
        "add_register": f"add x{target}, x{source}, x{other}",
        "msub": f"msub x{target}, x{other}, x{factor}, x{source}",
        "movz": f"movz x{target}, #{value:#x}{shifted}",
        "movk": f"movk x{target}, #{value:#x}{shifted}",
        "constants": f"adrp x{target}, PAGE(CONSTANTS)\nadd x{target}, x{target}, PAGE_OFFSET(CONSTANTS)",
    }[kind]


def _c(line: Line) -> str:
    match line:
        case Issue(instr, register):
            return f"AMX({instr.opcode:d}, x{register});"
        case LoopStart(_, index):
            return f"do {{ // for {index} < {index.trips}"
        case LoopEnd(_, counter):
            return f"}} while (AGAIN(x{counter}));"
        case Scalar(kind, target, source, value, shift, other, factor):
            return {
                "add": f"ADD(x{target}, x{source}, {value << shift});",
                "add_register": f"ADD_REGISTER(x{target}, x{source}, x{other});",
                "msub": f"MSUB(x{target}, x{other}, x{factor}, x{source});",
                "movz": f"MOVZ(x{target}, {value:#x}, {shift});",
                "movk": f"MOVK(x{target}, {value:#x}, {shift});",
                "constants": f"x{target} = (uintptr_t)constants;",
            }[kind]
