"""The page that says what one model loses against another."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from distill.reporting.pages import Block, Heading, Paragraph, Plot, html_page, markdown_page
from distill.reporting.plots import line_plot
from distill.reporting.tables import Table
from distill.reporting.trees import Trees

CompareFormat = Literal["md", "json", "html"]
Records = Sequence[Mapping[str, Any]]


def render_comparison(facts: Mapping[str, Any], format: CompareFormat) -> str:
    if format == "json":
        return json.dumps(facts, indent=1, ensure_ascii=False) + "\n"
    title = "{} (A) against {} (B)".format(*facts["models"])
    if format == "html":
        return html_page(title, _blocks(facts))
    return markdown_page([Heading(title, 1), *_blocks(facts)])


def _blocks(facts: Mapping[str, Any]) -> Iterator[Block]:
    yield Paragraph(
        f"On {facts['test']}: {facts['sentences']:,} sentences, {facts['words']:,} gold words. "
        f"An interval holds 95% of {facts['resamples']:,} paired resamples of the sentences; "
        "where it holds 0, the test set cannot tell the models apart."
    )
    overall = [
        [metric, *_pair(one["scores"]), "{:+.2f} to {:+.2f}".format(*one["interval"])]
        for metric, one in facts["overall"].items()
    ]
    yield Table(["score", "A", "B", "B - A", "interval"], overall)
    attachment = [metric for metric in ("LAS", "ELAS") if metric in facts["overall"]]

    yield Heading("By sentence length")
    yield from _binned(facts["by_sentence_length"], "words in the sentence", attachment)
    yield Heading("By arc length")
    yield Paragraph("The F1 of labelled arcs, by how many words lie from head to dependent.")
    yield from _binned(facts["by_arc_length"], "arc length", ["F1"])
    yield Heading("Out-of-vocabulary words")
    if facts["by_vocabulary"] is None:
        yield Paragraph("These need the training sentences: give --treebank.")
    else:
        yield Paragraph("A word is out of vocabulary if no training sentence has its exact form.")
        yield _table(facts["by_vocabulary"], "forms", ["UPOS", "Lemmas", *attachment])
    yield Heading("By relation")
    yield _table(facts["by_relation"], "relation", ["F1"])

    yield Heading("The commonest confusions")
    confusions = [
        [
            one["gold"],
            one["predicted"] + " (wrong head)" * (one["gold"] == one["predicted"]),
            *_pair(one["counts"], digits=0),
        ]
        for one in facts["confusions"]
    ]
    yield Table(["gold", "predicted", "A", "B", "B - A"], confusions, 2)

    yield Heading("Telling sentences")
    yield Paragraph(
        "Where one model does much better than the other. Wrong arcs are marked."
        if facts["telling_sentences"]
        else "The models make equally many errors in every sentence."
    )
    for one in facts["telling_sentences"]:
        yield Heading(one["text"], 3)
        yield Paragraph("Sentence {}. Wrong arcs: A {}, B {}.".format(one["id"], *one["errors"]))
        first, second = one["predicted"]
        yield Trees(one["forms"], {"gold": one["gold"], "A": first, "B": second})


def _pair(values: Sequence[float], *, digits: int = 2) -> list[str]:
    first, second = values
    return [f"{first:.{digits}f}", f"{second:.{digits}f}", f"{second - first:+.{digits}f}"]


def _table(records: Records, name: str, metrics: Sequence[str]) -> Table:
    header = [f"{metric} {column}" for metric in metrics for column in ("A", "B", "B - A")]
    rows = [
        [one["name"], f"{one['words']:,}", *(cell for key in metrics for cell in _pair(one[key]))]
        for one in records
    ]
    return Table([name, "words", *header], rows)


def _binned(records: Records, name: str, metrics: Sequence[str]) -> Iterator[Block]:
    panels = {
        metric: {model: [one[metric][i] for one in records] for i, model in enumerate("AB")}
        for metric in metrics
    }
    yield Plot(partial(line_plot, [one["name"] for one in records], panels, name))
    yield _table(records, name, metrics)
