"""The report that ends a run: what it has made, what each stage saw, and what to do next."""

import re
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from distill.distilling.run_steps import PARSER, STUDENT
from distill.formats.folders import CONFIG, read_config
from distill.jobs.command_line import RunCommand
from distill.jobs.progress import activity
from distill.reporting.advice import Advice, advise
from distill.reporting.calibration import reliability
from distill.reporting.model_rows import Row, measure_models, with_note, with_scores
from distill.reporting.models_page import conclusion, model_blocks, render_records
from distill.reporting.pages import (
    Block,
    Code,
    Heading,
    Lead,
    Paragraph,
    Plot,
    html_page,
    markdown_page,
)
from distill.reporting.run_stages import RunStages
from distill.reporting.tables import TERMINAL_WIDTH
from distill.ud.sentence import Sentence

# In the order of writing. The last one marks the report as whole.
REPORT_FILES = ("report.json", "report.html", "report.md")

_NOTABLE_SEGMENTING_LOSS = 5  # in LAS


@activity("report: timing the models")
def report_texts(
    run: Path, teacher: Path, timed: Sequence[Sentence], *, command: RunCommand, seconds: float
) -> dict[str, str]:
    """The text of each of `REPORT_FILES`. Scores are those saved with each model.

    Args:
        run: The run's folder. Checkpoints that the user has removed get no row.
        teacher: The folder of its teacher.
        timed: The sentences on which the models are timed.
        command: The run's, from which the next one is made.
        seconds: Its budget, or the time that it took if that is more.
    """
    stages = RunStages.read(run, teacher)
    advice = advise(stages.outcome(seconds))
    next_command = _next_command(command, advice)
    rows = _rows({"teacher": teacher, "student": run / STUDENT, "parser": run / PARSER}, timed)
    rows[-1]["advice"] = {"more": advice.kind, "text": advice.text, "command": next_command.line()}

    named = [row | {"name": f"the {row['name']}"} for row in rows[:-1]]
    lead = Lead(conclusion([*named, rows[-1] | {"name": "The parser"}]))
    opening: list[Block] = [lead, *_warnings(stages, advice)]
    ending: list[Block] = [
        *stages.blocks(),
        Heading("What to do next"),
        Paragraph(advice.text),
        Code(next_command.lines(TERMINAL_WIDTH - 4)),
    ]
    _, *measures = model_blocks(rows, narrow=True)
    markdown = markdown_page([*opening, *measures, *ending], width=TERMINAL_WIDTH)

    _, *measures, glossary = model_blocks(rows)
    tables = [block for block in measures if not isinstance(block, Plot)]
    plots = [block for block in measures if isinstance(block, Plot)]
    html = html_page(
        f"A parser for {stages.parser.treebank.name}",
        [*opening, *tables, *ending, Heading("Speed, size and confidence"), *plots, glossary],
    )
    texts = render_records(rows, "json", ()), html, _wrapped(markdown)
    return dict(zip(REPORT_FILES, texts, strict=True))


def _wrapped(markdown: str) -> str:
    """With its prose broken for a terminal, but never before a word that would start a list."""
    lines = []
    for line in markdown.splitlines():
        if not line.startswith(("|", " ")):
            tied = re.sub(r" (?=[-+=]|\d+[.)] )", "\0", line)
            line = fill(tied, TERMINAL_WIDTH, break_on_hyphens=False).replace("\0", " ")
        lines.append(f"{line}\n")
    return "".join(lines)


def _rows(folders: dict[str, Path], timed: Sequence[Sentence]) -> list[Row]:
    models = [(name, folder) for name, folder in folders.items() if (folder / CONFIG).exists()]
    configs = [read_config(folder) for _, folder in models]
    measured, outputs = measure_models(models, timed, rounds=1)
    rows = []
    for row, config in zip(measured, configs, strict=True):
        row["trained_words"] = config.trained_words
        row["dev_curve"] = [point.model_dump() for point in config.dev_curve]
        rows.append(with_scores(row, config.scores, config.raw_scores))
    rows[-1]["reliability"] = reliability(timed, outputs[-1])
    return with_note(rows, f"{configs[-1].treebank.name} {configs[-1].split} set, gold words")


def _warnings(stages: RunStages, advice: Advice) -> list[Block]:
    """What a reader of the first lines alone must know."""
    blocks: list[Block] = []
    if advice.is_unfinished:
        blocks.append(Paragraph("This parser is unfinished: its teacher had too little time."))
    scores, raw = stages.parser.scores, stages.parser.raw_scores
    if raw:
        text = (
            f"In running text it finds words with F1 {raw['Words']:.2f} and sentences with "
            f"{raw['Sentences']:.2f}."
        )
        if scores["LAS"] - raw["LAS"] > _NOTABLE_SEGMENTING_LOSS:
            text += " That costs it much of its LAS, so give it ready tokens if you have them."
        blocks.append(Paragraph(text))
    return blocks


def _next_command(command: RunCommand, advice: Advice) -> RunCommand:
    changed = command.changed(time_budget=advice.time_budget)
    if advice.kind == "text":
        changed = changed.with_more("corpus", "MORE.txt")
    if advice.kind == "trees":
        changed = changed.with_more("treebank", "MORE.conllu")
    if advice.needs_new_folder:
        changed = changed.in_new_folder()
    return changed
