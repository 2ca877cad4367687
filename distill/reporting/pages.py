"""A page of blocks, as Markdown or as one HTML file that needs nothing else."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape as escape_html
from textwrap import indent
from typing import Protocol

from distill.reporting.tables import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
p { max-width: 60rem }
h2 { margin-top: 2.2rem }
.wide, pre { overflow-x: auto }
pre { background: #f4f4f4; padding: .7rem }
table { border-collapse: collapse; margin: .8rem 0 }
th, td { padding: .2rem .5rem; border-bottom: 1px solid #ddd }
th { border-color: #555; vertical-align: bottom }
.name { text-align: left }
.number { text-align: right; font-variant-numeric: tabular-nums }
figure { margin: 1rem 0 }
figure > svg { max-width: 100%; height: auto }
.trees { display: flex; gap: 1.5rem; overflow-x: auto }
figcaption { font-weight: 600 }
"""


class Block(Protocol):
    def markdown(self) -> str: ...

    def html(self) -> str: ...


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2

    def markdown(self) -> str:
        return f"{'#' * self.level} {escape(self.text)}\n"

    def html(self) -> str:
        return f"<h{self.level}>{escape_html(self.text)}</h{self.level}>\n"


@dataclass(frozen=True)
class Paragraph:
    text: str

    def markdown(self) -> str:
        return f"{escape(self.text)}\n"

    def html(self) -> str:
        return f"<p>{escape_html(self.text)}</p>\n"


@dataclass(frozen=True)
class Code:
    text: str

    def markdown(self) -> str:
        return f"{indent(self.text, '    ')}\n"  # unlike a fence, no text can end this

    def html(self) -> str:
        return f"<pre>{escape_html(self.text)}</pre>\n"


@dataclass(frozen=True)
class Plot:
    """Only HTML shows it, so only HTML waits for it to be drawn."""

    svg: Callable[[], str]

    def markdown(self) -> str:
        return ""

    def html(self) -> str:
        return f"<figure>{self.svg()}</figure>\n"


def markdown_page(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, (block.markdown() for block in blocks)))


def html_page(title: str, blocks: Iterable[Block]) -> str:
    return html_document(title, "".join(block.html() for block in blocks))


def html_document(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape_html(title)}</title>\n<style>{_STYLE}</style>\n"
        f"{Heading(title, 1).html()}{body}</html>\n"
    )
