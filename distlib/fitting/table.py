"""Prints lines of text in columns."""

from collections.abc import Sequence


def table(lines: Sequence[Sequence[str]]) -> str:
    """Align the first column to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    padded = ("  ".join([cells[0].ljust(first), *map(str.rjust, cells[1:], others)]) for cells in lines)
    return "\n".join(line.rstrip() for line in padded)
