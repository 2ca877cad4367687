"""Markdown tables, in which users' text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_HEADLINE_SCORES = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")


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


def score_names(scores: Mapping[str, float]) -> list[str]:
    """The columns for a model with these scores. One without enhanced graphs has no ELAS."""
    return [*_HEADLINE_SCORES, *["ELAS"] * bool(scores.get("ELAS"))]


def score_table(models: Mapping[str, Mapping[str, float]]) -> str:
    names = max(map(score_names, models.values()), key=len)
    rows = ([model, *(f"{scores[n]:.2f}" for n in names)] for model, scores in models.items())
    return markdown_table(["model", *names], rows)


def comparison_table(rows: Sequence[Mapping[str, Any]]) -> str:
    names = max(map(score_names, rows), key=len)
    header = ["model", *names, "MiB", "shrink", "words/s", "speed-up"]
    cells = (
        [
            f"{row['model']} ({row['backend']}, {row['precision']})",
            *(f"{row[name]:.2f}" for name in names),
            f"{row['size_mib']:,.1f}",
            f"{row['shrink']:.1f}x",
            f"{row['words_per_s']:,.0f}",
            f"{row['speedup']:.1f}x",
        ]
        for row in rows
    )
    return markdown_table(header, cells)
