"""Tables of text, which read well in a terminal and are Markdown too."""

from collections.abc import Iterable, Sequence


def share(value: float | None) -> str:
    """A figure from 0 to 1, or a dash where there is none."""
    return "–" if value is None else f"{value:.3f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """The first text_columns are set to the left, and the others to the right."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (headings, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * (width - 1) + ("-" if n < text_columns else ":") for n, width in enumerate(widths)])
    padded = (
        [cell.ljust(widths[n]) if n < text_columns else cell.rjust(widths[n]) for n, cell in enumerate(row)]
        for row in cells
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)
