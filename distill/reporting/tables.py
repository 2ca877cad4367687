"""Tables as Markdown, CSV, LaTeX and HTML. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup
from rich.cells import cell_len

from distill.drawing.escaping import visible
from distill.reporting.latex import latex_table
from distill.reporting.marks import SIGNIFICANT
from distill.reporting.templating import render_macro

TERMINAL_WIDTH = 80

_HEADLINE_SCORES = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")
# Markdown gives no meaning to an underscore inside a word, as in `nl_alpino`, or to `< `.
_MARKDOWN_MARK = re.compile(r"[\\`*|>\[\]&~#$]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    """For Markdown, on one line."""
    return _MARKDOWN_MARK.sub(r"\\\g<0>", visible(" ".join(text.split())))


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns are aligned left, and the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1

    def markdown(self) -> str:
        cells = [[escape(cell) for cell in row] for row in (self.header, *self.rows)]
        for column in range(self.n_names, len(self.header)):
            _leave_room_for_marks(cells, column)
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        left, right = widths[: self.n_names], widths[self.n_names :]
        cells.insert(1, [*("-" * n for n in left), *("-" * (n - 1) + ":" for n in right)])
        lines = (
            [*map(str.ljust, row, left), *map(str.rjust, row[self.n_names :], right)]
            for row in cells
        )
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def html(self) -> Markup:
        return render_macro("table", self.header, self.rows, self.n_names, SIGNIFICANT)

    def latex(self, note: str = "") -> str:
        return latex_table(self.header, self.rows, self.n_names, note)

    @property
    def width(self) -> int:
        """Of its Markdown, in a terminal."""
        return max(map(cell_len, self.markdown().splitlines()))

    def transposed(self) -> "Table":
        """With a column for each row."""
        header, *rows = zip(self.header, *self.rows, strict=True)
        return Table(header, rows)

    def split(self, width: int) -> list["Table"]:
        """Share out the columns among as few tables as fit. Each repeats the first column.

        Args:
            width: Of a terminal.
        """
        parts: list[list[int]] = [[0]]
        for column in range(1, len(self.header)):
            if len(parts[-1]) > 1 and self._with_columns([*parts[-1], column]).width > width:
                parts.append([0])
            parts[-1].append(column)
        return [self._with_columns(part) for part in parts]

    def _with_columns(self, columns: Sequence[int]) -> "Table":
        header, *rows = ([row[column] for column in columns] for row in (self.header, *self.rows))
        return Table(header, rows, sum(column < self.n_names for column in columns))


def _leave_room_for_marks(cells: list[list[str]], column: int) -> None:
    """So that the digits of marked and unmarked numbers line up."""
    if any(row[column].endswith(SIGNIFICANT) for row in cells):
        for row in cells:
            if not row[column].endswith(SIGNIFICANT):
                row[column] += " "


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return Table(header, list(rows)).markdown()


def csv_table(records: Sequence[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    for record in records:
        writer.writerow({key: inert(value) for key, value in record.items()})
    return text.getvalue()


def score_names(*models: Mapping[str, float]) -> list[str]:
    """The columns for these models: the scores that any has. Without enhanced graphs, no ELAS.

    Args:
        models: Each one's scores.
    """
    names = [name for name in _HEADLINE_SCORES if any(name in scores for scores in models)]
    if any(scores.get("ELAS") for scores in models):
        names.append("ELAS")
    return names


def score_table(models: Mapping[str, Mapping[str, float]]) -> str:
    """In Markdown, within 80 columns. It has a row for each model, or if that is too wide a column.

    Args:
        models: Their scores, by name. A model without any is left out.
    """
    names = score_names(*models.values())
    rows = [
        [model, *(f"{scores[name]:.2f}" if name in scores else "-" for name in names)]
        for model, scores in models.items()
        if scores
    ]
    table = Table(["model", *names], rows)
    if table.width <= TERMINAL_WIDTH:
        return table.markdown()
    return "\n".join(part.markdown() for part in table.transposed().split(TERMINAL_WIDTH))
