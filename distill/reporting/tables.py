"""Markdown tables, in which users' text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

HEADLINE_SCORES = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")


def escape(text: str) -> str:
    """Markdown gives no meaning to an underscore inside a word, as in `nl_alpino`."""
    return re.sub(r"[\\`*|<>\[\]&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is aligned left and the others right, in the source too."""
    cells = [[escape(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def score_cells(scores: Mapping[str, float]) -> list[str]:
    return [f"{scores[name]:.2f}" for name in HEADLINE_SCORES]


def comparison_table(rows: Sequence[Mapping[str, Any]]) -> str:
    header = ["model", *HEADLINE_SCORES, "MiB", "shrink", "words/s", "speed-up"]
    cells = (
        [
            f"{row['model']} ({row['backend']}, {row['precision']})",
            *score_cells(row),
            f"{row['size_mib']:,.1f}",
            f"{row['shrink']:.1f}x",
            f"{row['words_per_s']:,.0f}",
            f"{row['speedup']:.1f}x",
        ]
        for row in rows
    )
    return markdown_table(header, cells)
