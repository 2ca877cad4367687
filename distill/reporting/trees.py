"""Trees of one sentence, drawn side by side. Words run downwards, so any script fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest

from rich.cells import cell_len

from distill.reporting.arcs import nesting_levels
from distill.reporting.pages import Code

Arcs = Sequence[tuple[int, str]]  # each word's head and relation

_ROW, _LEVEL, _RELATION, _LETTER = 21, 11, 86, 8.5  # pixels
_INK, _WRONG = "#444", "#c62828"


@dataclass(frozen=True)
class Trees:
    """The first tree is the right one. In the others, arcs that differ from it are marked."""

    forms: Sequence[str]
    trees: Mapping[str, Arcs]

    def markdown(self) -> str:
        columns = [[name, *self._outline(arcs)] for name, arcs in self.trees.items()]
        widths = [max(map(cell_len, column)) + 4 for column in columns]
        lines = (
            "".join(cell + " " * (n - cell_len(cell)) for cell, n in zip(row, widths, strict=True))
            for row in zip_longest(*columns, fillvalue="")
        )
        return Code("\n".join(line.rstrip() for line in lines)).markdown()

    def html(self) -> str:
        figures = (
            f"<figure><figcaption>{escape(name)}</figcaption>{self._svg(arcs)}</figure>"
            for name, arcs in self.trees.items()
        )
        return f'<div class="trees">{"".join(figures)}</div>\n'

    def _is_wrong(self, arcs: Arcs, index: int) -> bool:
        return tuple(arcs[index]) != tuple(next(iter(self.trees.values()))[index])

    def _outline(self, arcs: Arcs) -> Iterator[str]:
        """Each word under its head, and one step further in."""
        waiting = [(0, -1)]
        while waiting:
            word, depth = waiting.pop()
            if word:
                mark = " ✗" * self._is_wrong(arcs, word - 1)
                yield f"{'  ' * depth}{arcs[word - 1][1]} {self.forms[word - 1]}{mark}"
            waiting += [(i, depth + 1) for i in range(len(arcs), 0, -1) if arcs[i - 1][0] == word]

    def _svg(self, arcs: Arcs) -> str:
        levels = nesting_levels([sorted((i, head or i)) for i, (head, _) in enumerate(arcs, 1)])
        edge = _LEVEL * (max(levels) + 1) + 2
        parts = []
        for index, (form, (head, relation)) in enumerate(zip(self.forms, arcs, strict=True)):
            y, x = _ROW * (index + 0.5), edge - _LEVEL * (levels[index] + 1)
            start = f"M{edge} {_ROW * (head - 0.5) + 4}H{x}V{y}" if head else f"M0 {y}"
            is_wrong = self._is_wrong(arcs, index)
            colour, dashes = (_WRONG, "4 2") if is_wrong else (_INK, "none")
            parts.append(
                f'<g fill="{colour}" dominant-baseline="central">'
                f'<path d="{start}H{edge}" fill="none" stroke="{colour}" '
                f'stroke-dasharray="{dashes}"/><path d="M{edge + 2} {y}l-7 -3v6z"/>'
                f'<text x="{edge + 6}" y="{y}" font-size="12">{escape(relation)}</text>'
                f'<text x="{edge + _RELATION}" y="{y}">{escape(form)}</text></g>'
            )
        width = edge + _RELATION + _LETTER * (1 + max(map(cell_len, self.forms)))
        return f'<svg width="{width}" height="{_ROW * len(arcs)}">{"".join(parts)}</svg>'
