"""The report that ends an adaptation: the scores before and after."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from distill.formats.folders import ModelConfig
from distill.reporting.pages import Block, Paragraph, html_page, markdown_page
from distill.reporting.tables import Table

REPORT_FILES = "report.json", "report.html", "report.md"

_SHOWN = "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS"
_SHOWN_RAW = "Words", "Sentences", "LAS"
_TASK_NAMES = {"upos": "UPOS tags", "xpos": "XPOS tags", "feats": "features", "deprel": "relations"}
_LISTED_CLASSES = 10
_FEW_WORDS = 500


@dataclass(frozen=True)
class Scored:
    config: ModelConfig
    scores: dict[str, float]  # with gold words, for the columns that the user gave
    raw_scores: dict[str, float] | None  # from running text


def adapt_report(
    before: Scored, after: Scored, *, start: str, scored_on: str, n_words: int, notes: Sequence[str]
) -> dict[str, str]:
    """The text of each of its files, by name.

    Args:
        before: The unchanged parser.
        after: The adapted one.
        start: The unchanged parser's name.
        scored_on: A description of the scored sentences.
        n_words: Their words.
        notes: Further sentences for the reader.
    """
    pairs = [(name, before.scores, after.scores, name) for name in _SHOWN]
    raw = before.raw_scores or {}, after.raw_scores or {}
    pairs += [(f"{name}, from running text", *raw, name) for name in _SHOWN_RAW]
    cells = [
        [title, f"{old[name]:.2f}", f"{new[name]:.2f}", f"{new[name] - old[name]:+.2f}"]
        for title, old, new, name in pairs
        if name in old and name in new
    ]
    method = f"Scores: {scored_on}, {n_words:,} words. Before is {start}."
    if n_words < _FEW_WORDS:
        method += " So few words give only a rough figure."
    blocks: list[Block] = [Table(["score", "before", "after", "change"], cells), Paragraph(method)]
    blocks += map(Paragraph, [*_new_classes(before.config, after.config), *notes])
    rows = [
        {"model": name, **one.scores, "raw_scores": one.raw_scores, "scored_on": scored_on}
        for name, one in (("before", before), ("parser", after))
    ]
    return {
        "report.json": json.dumps(rows, indent=1, ensure_ascii=False) + "\n",
        "report.html": html_page("Before and after adapting", blocks),
        "report.md": markdown_page(blocks),
    }


def _new_classes(before: ModelConfig, after: ModelConfig) -> list[str]:
    """A sentence for each kind. A typing mistake in the annotation shows up here."""

    def names(config: ModelConfig, task: str) -> list[str]:
        classes = config.labels.get(task, [])
        if task == "feats":
            return [pair for bundle in classes for pair in bundle.split("|") if pair != "_"]
        return classes

    sentences = []
    for task, title in _TASK_NAMES.items():
        known = set(names(before, task))
        if new := [name for name in dict.fromkeys(names(after, task)) if name not in known]:
            more = f" and {len(new) - _LISTED_CLASSES} more" if len(new) > _LISTED_CLASSES else ""
            sentences.append(f"New {title}: {', '.join(new[:_LISTED_CLASSES])}{more}.")
    return sentences
