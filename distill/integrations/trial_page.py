"""The service's page: a form, and the parsed sentences drawn. It needs no script."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

from distill.reporting.arcs import arc_diagram
from distill.reporting.pages import Code, html_document
from distill.ud.sentence import Sentence

_DRAWN_SENTENCES, _DRAWN_WORDS = 20, 300


def trial_page(names: Sequence[str], chosen: str, text: str, sentences: list[Sentence]) -> str:
    options = "".join(
        f'<option value="{escape(name)}"{" selected" * (name == chosen)}>{escape(name)}</option>'
        for name in names
    )
    form = (
        '<form method="post" accept-charset="utf-8">\n<label>Text<br>'
        '<textarea name="data" rows="4" dir="auto" style="width: 100%; font: inherit" autofocus>\n'
        f"{escape(text)}</textarea></label>\n"
        f'<p><label>Parser <select name="model">{options}</select></label> <button>Parse</button>'
        "</p></form>\n"
    )
    return html_document("ud-distill", form + (_result(sentences) if sentences else ""))


def _result(sentences: list[Sentence]) -> str:
    conllu = b64encode("".join(one.to_conllu() for one in sentences).encode()).decode()
    drawn = [one for one in sentences if len(one.words) <= _DRAWN_WORDS][:_DRAWN_SENTENCES]
    notes = []
    if any(one.words[0].deps != "_" for one in drawn):
        notes.append("The tree is above the words. Enhanced arcs that it lacks are below them.")
    if len(drawn) < len(sentences):
        notes.append(f"{len(drawn)} of {len(sentences):,} sentences are drawn; the file has all.")
    figures = (
        f'<figure><div class="wide">{arc_diagram(one)}</div>'
        f"<details><summary>CoNLL-U</summary>{Code(one.to_conllu().rstrip()).html()}</details>"
        "</figure>\n"
        for one in drawn
    )
    return (
        f'<p><a download="parsed.conllu" href="data:application/octet-stream;base64,{conllu}">'
        f"Download the CoNLL-U</a>. {' '.join(notes)}</p>\n{''.join(figures)}"
    )
