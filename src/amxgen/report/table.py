"""Plain aligned tables, which read the same in a terminal, a pipe and a Markdown file."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str, *, markdown: bool = False) -> str:
    """`align` has `<` or `>` for each column."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    if markdown:
        cells.insert(1, ["---:" if side == ">" else "---" for side in align])
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(align, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)
