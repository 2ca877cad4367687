"""A page of blocks, as Markdown or as one HTML file that needs nothing else."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from textwrap import indent
from typing import Protocol

from markupsafe import Markup

from distill.drawing.diagram import Diagram
from distill.drawing.terminal import side_by_side, tree_lines
from distill.reporting.tables import Table, escape
from distill.reporting.templating import render, render_macro

_LIST_MARK = re.compile(r"^(\d*)([-+.)])(?= )")


class Block(Protocol):
    def markdown(self) -> str: ...

    def html(self) -> Markup: ...


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2

    def markdown(self) -> str:
        return f"{'#' * self.level} {escape(self.text)}\n"

    def html(self) -> Markup:
        return render_macro("heading", self.text, self.level)


@dataclass(frozen=True)
class Paragraph:
    text: str

    def markdown(self) -> str:
        # A paragraph may begin with a model's name, which must not start a list.
        return _LIST_MARK.sub(r"\1\\\2", escape(self.text)) + "\n"

    def html(self) -> Markup:
        return render_macro("paragraph", self.text)


class Lead(Paragraph):
    """The conclusion with which a page opens."""

    def html(self) -> Markup:
        return render_macro("paragraph", self.text, "lead")


class Note(Paragraph):
    """The small print below a table."""

    def html(self) -> Markup:
        return render_macro("paragraph", self.text, "note")


@dataclass(frozen=True)
class Terms:
    """What words mean. Only HTML shows it, since Markdown is read in a terminal too."""

    meanings: Mapping[str, str]

    def markdown(self) -> str:
        return ""

    def html(self) -> Markup:
        return render_macro("terms", self.meanings)


@dataclass(frozen=True)
class Code:
    text: str

    def markdown(self) -> str:
        return f"{indent(self.text, '    ')}\n"  # unlike a fence, no text can end this

    def html(self) -> Markup:
        return render_macro("code", self.text)


class Command(Code):
    """Shell lines, which a page may wrap."""

    def html(self) -> Markup:
        return render_macro("command", self.text)


@dataclass(frozen=True)
class Plot:
    """Only HTML shows it, so only HTML waits for it to be drawn. It needs matplotlib."""

    svg: Callable[[], str]
    caption: str = ""

    def markdown(self) -> str:
        return ""

    def html(self) -> Markup:
        if find_spec("matplotlib") is None:  # as in a parse-only install
            return render_macro("paragraph", "For a plot here, install matplotlib.")
        return render_macro("plot", Markup(self.svg()), self.caption)


@dataclass(frozen=True)
class Trees:
    """Diagrams of the same words, by name."""

    diagrams: Mapping[str, Diagram]

    def markdown(self) -> str:
        columns = [[name, *tree_lines(diagram)] for name, diagram in self.diagrams.items()]
        return Code("\n".join(side_by_side(columns, gap=4))).markdown()

    def html(self) -> Markup:
        return render_macro("aligned_drawings", self.diagrams)


def markdown_page(blocks: Iterable[Block], *, width: int | None = None) -> str:
    """The blocks, with a blank line between them.

    Args:
        blocks: In order.
        width: Of a terminal. A wider table is cut into several.
    """
    parts = []
    for block in blocks:
        if width and isinstance(block, Table):
            parts += [table.markdown() for table in block.split(width)]
        else:
            parts.append(block.markdown())
    return "\n".join(part for part in parts if part)


def html_page(title: str, blocks: Iterable[Block]) -> str:
    return str(render("page.html", title=title, parts=[block.html() for block in blocks]))
