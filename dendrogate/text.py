"""Tables and counts for the terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    """One line for each row, with the columns lined up."""
    texts = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) + 2 for column in zip(*texts, strict=True)]
    return [indent + "".join(map(str.ljust, row, widths)).rstrip() for row in texts]


def counted(count: int, noun: str) -> str:
    """``"1 neuron"``, ``"2,000 neurons"``."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
