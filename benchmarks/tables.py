"""Tables for the manual."""

from collections.abc import Iterable, Sequence


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> str:
    """`align` has `<` or `>` for each column."""
    rule = ["---:" if side == ">" else "---" for side in align]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def section(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> str:
    return f"### {title}\n\n{markdown_table(header, rows, align)}"
