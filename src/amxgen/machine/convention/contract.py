"""Checks the comments in a header that tell a C caller each buffer's range and modulus, which no compiler checks."""

import re
from pathlib import Path

from amxgen.ir.kernel import Kernel
from amxgen.ir.promises import contract_sentences

_BUFFER = re.compile(r"^// (\w+)(?:\[\d+\])+: \w+\n((?://   .*\n)+)", re.MULTILINE)


def misstated_contract(kernel: Kernel, header: Path) -> str | None:
    """What is wrong, if the header does not say just what the clean source declares."""
    text = header.read_text(encoding="utf-8", errors="replace")
    stated = {name: [line[2:].strip() for line in lines.splitlines()] for name, lines in _BUFFER.findall(text)}
    for buffer in kernel.arguments:
        if stated.get(buffer.name, []) != contract_sentences(buffer.limits, *buffer.promise):
            return (
                f"{header.name} gives {buffer.name!r} another range or modulus than {buffer.at.short} does; "
                "generate it again"
            )
    return None
