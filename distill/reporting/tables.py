"""Tables as Markdown, CSV, LaTeX and HTML. In each, users' text stays text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_HEADLINE_SCORES = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # the `\\` before a row would take these
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "-": "-{}",  # two would make a dash
    }
)


def escape(text: str) -> str:
    """Markdown gives no meaning to an underscore inside a word, as in `nl_alpino`."""
    return re.sub(r"[\\`*|<>\[\]&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns are aligned left, and the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1

    def markdown(self) -> str:
        cells = [[escape(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        left, right = widths[: self.n_names], widths[self.n_names :]
        cells.insert(1, [*("-" * n for n in left), *("-" * (n - 1) + ":" for n in right)])
        lines = (
            [*map(str.ljust, row, left), *map(str.rjust, row[self.n_names :], right)]
            for row in cells
        )
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            kinds = ("name" if i < self.n_names else "number" for i in range(len(row)))
            cells = (
                f'<{tag} class="{kind}">{html.escape(cell)}</{tag}>'
                for kind, cell in zip(kinds, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>\n"

        body = "".join(line("td", row) for row in self.rows)
        return f'<div class="wide"><table>\n{line("th", self.header)}{body}</table></div>\n'

    def latex(self) -> str:
        """A plain `tabular`, which needs no package."""
        header, *rows = (
            " & ".join(" ".join(cell.split()).translate(_LATEX) for cell in row) + " \\\\\n"
            for row in (self.header, *self.rows)
        )
        columns = ("l" * self.n_names).ljust(len(self.header), "r")
        body = "\\hline\n".join(["", header, "".join(rows), ""])
        return f"\\begin{{tabular}}{{{columns}}}\n{body}\\end{{tabular}}\n"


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
    writer.writerows({key: inert(value) for key, value in one.items()} for one in records)
    return text.getvalue()


def score_names(scores: Mapping[str, float]) -> list[str]:
    """The columns for a model with these scores. One without enhanced graphs has no ELAS."""
    return [*_HEADLINE_SCORES, *["ELAS"] * bool(scores.get("ELAS"))]


def score_table(models: Mapping[str, Mapping[str, float]]) -> str:
    names = max(map(score_names, models.values()), key=len)
    rows = ([model, *(f"{scores[n]:.2f}" for n in names)] for model, scores in models.items())
    return markdown_table(["model", *names], rows)
