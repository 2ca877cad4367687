"""A table for a paper. It needs no package, and users' text stays text."""

import re
from collections.abc import Sequence

from distill.drawing.escaping import escape_latex
from distill.reporting.marks import CHOSEN, SIGNIFICANT

_SYMBOLS = {"±": r"$\pm$", "×": r"$\times$", SIGNIFICANT: r"$^\dagger$", CHOSEN: r"$\star$"}
_UNICODE_LETTER = r"""% pdfLaTeX shows ? for a letter that it lacks; use XeLaTeX for those.
\providecommand{\unicodeletter}[1]{\ifdefined\Umathchar#1\else
  \ifcsname u8:\detokenize{#1}\endcsname{\fontencoding{T1}\selectfont#1}\else?\fi\fi}%
"""


def latex_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], n_names: int, note: str
) -> str:
    r"""A `tabular` in small type with a note below it, to `\input` into a `table`.

    Args:
        header: Plain text, like the cells and the note.
        rows: Their cells.
        n_names: How many columns are aligned left; the others hold numbers.
        note: On how the figures were measured.
    """
    head = _row([_text(cell) for cell in header])
    body = "".join(_row(_cells(row, n_names)) for row in rows)
    columns = ("l" * n_names).ljust(len(header), "r")
    text = (
        "{\\footnotesize\\setlength{\\tabcolsep}{4pt}\\renewcommand{\\arraystretch}{1.15}%\n"
        "\\noindent\n"
        f"\\begin{{tabular}}{{{columns}}}\n"
        f"\\hline\n{head}\\hline\n{body}\\hline\n"
        "\\end{tabular}\\par\\smallskip\n"
        f"\\raggedright {_text(note)}\\par}}\n"
    )
    return _UNICODE_LETTER + text if r"\unicodeletter" in text else text


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


def _cells(row: Sequence[str], n_names: int) -> list[str]:
    cells = [_text(cell) for cell in row[:n_names]]
    for cell in row[n_names:]:
        text = _text(cell.removesuffix(SIGNIFICANT))
        if cell.endswith(SIGNIFICANT):  # without width, so that the digits line up
            text += f"\\rlap{{{_SYMBOLS[SIGNIFICANT]}}}"
        cells.append(text)
    return cells


def _text(text: str) -> str:
    def outside_ascii(match: re.Match[str]) -> str:
        return _SYMBOLS.get(match[0], f"\\unicodeletter{{{match[0]}}}")

    return re.sub(r"[^\x00-\x7f]", outside_ascii, escape_latex(" ".join(text.split())))
