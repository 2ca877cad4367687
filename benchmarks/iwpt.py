"""Enhanced graphs from raw text, beside He and Choi's in the IWPT 2020 shared task.

python benchmarks/iwpt.py run CODE --treebank T --corpus C --out RUN
python benchmarks/iwpt.py table [--plot FILE]
"""

import argparse
import json
import sys
from itertools import cycle
from operator import itemgetter
from pathlib import Path
from typing import Any, get_args

from matplotlib.figure import Figure
from measuring import (
    FAINT,
    RESULTS,
    STRONG,
    add_command,
    has_vnni,
    measure_command,
    passes_udvalidate,
    save_result,
)

import distill
from distill.data.stored_splits import read_split
from distill.formats.folders import JOB, GraphMethod, read_config
from distill.pipeline.record import JobRecord
from distill.reporting.tables import markdown_table
from distill.runtime.accuracy import raw_accuracy
from distill.ud.samples import running_text

# Their best test ELAS of the three graph methods, in the languages that we have treebanks for.
HE_AND_CHOI = {
    "bg": ("Bulgarian", 88.19),
    "cs": ("Czech", 85.51),
    "nl": ("Dutch", 80.72),
    "en": ("English", 85.30),
    "et": ("Estonian", 81.36),
    "fi": ("Finnish", 82.96),
    "it": ("Italian", 88.52),
    "lv": ("Latvian", 79.19),
    "pl": ("Polish", 82.39),
    "sk": ("Slovak", 82.72),
    "sv": ("Swedish", 78.19),
    "ta": ("Tamil", 54.26),
    "uk": ("Ukrainian", 79.69),
}
_METHODS = get_args(GraphMethod)

Row = dict[str, Any]


def run_language(given: argparse.Namespace) -> None:
    """Run `distill run`, and score its teacher and its parser from raw text. Needs Linux.

    All other options are passed on to that command, and the same command resumes. Paths through
    empty nodes are collapsed, as they were in the shared task.
    """
    run, options = given.out, [*given.passed_on, "--time-budget", given.time_budget]
    if status := measure_command("run", *options, "--out", run)["status"]:
        sys.exit(status)

    config = read_config(run / "parser")
    if config.graph is None:
        sys.exit("the treebank has no enhanced graphs")
    split = given.score_on or config.split
    gold = read_split(run / "student", split)
    figures = {
        "vnni": has_vnni(),
        "command": config.command,
        "seconds": round(JobRecord.read(run / JOB).seconds),
        "split": split,
        "training_words": config.treebank.train_words,
        "text_words": config.cached_words,
        "graph_method": config.graph.method,  # chosen on dev
        "teacher": raw_accuracy(distill.load(run / "teacher"), gold),
        "parser": {name: raw_accuracy(distill.load(run, graph=name), gold) for name in _METHODS},
        "passes_udvalidate": passes_udvalidate(distill.load(run).parse(running_text(gold))),
    }
    save_result(f"iwpt-{given.language}", figures, save=given.save)


def print_table(given: argparse.Namespace) -> None:
    """The saved results as a Markdown table. Our lead is by the method that dev chose."""
    rows = []
    for code, (language, theirs) in HE_AND_CHOI.items():
        if (path := given.results / f"iwpt-{code}.json").exists():
            row = json.loads(path.read_text(encoding="utf-8"))
            ours = row["parser"][row["graph_method"]]["ELAS"]
            rows.append(row | {"language": language, "theirs": theirs, "lead": ours - theirs})
    ours = "our training words", "teacher", *_METHODS, "chosen"
    print(markdown_table(["language", *ours, "He and Choi", "our lead"], map(_cells, rows)))
    if given.plot:
        _plot(rows, given.plot)


def _cells(row: Row) -> list[str]:
    models = row["teacher"], *(row["parser"][name] for name in _METHODS)
    scores = (f"{model['ELAS']:.2f}" for model in models)
    ours = f"{row['training_words']:,}", *scores, row["graph_method"]
    return [row["language"], *ours, f"{row['theirs']:.2f}", f"{row['lead']:+.2f}"]


def _plot(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color=FAINT, linestyle="--", linewidth=1)
    by_size = sorted(rows, key=itemgetter("training_words"))
    # Names stand to the right and to the left of their points in turn, so that they do not overlap.
    sides = cycle([(6, "left"), (-6, "right")])
    for row, (shift, alignment) in zip(by_size, sides, strict=False):
        place = row["training_words"], row["lead"]
        axes.plot(*place, marker="o", color=STRONG)
        axes.annotate(row["language"], place, (shift, -3), textcoords="offset points", ha=alignment)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [10_000, 30_000, 100_000, 300_000], [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.margins(0.1)
    axes.set(xlabel="our training words (log scale)", ylabel="parser's ELAS, less He and Choi's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = add_command(commands, "run", run_language)
    command.add_argument("language", choices=HE_AND_CHOI)
    command.add_argument("--time-budget", default="15m")
    command.add_argument("--score-on", choices=["dev"], help="to try a change; the default is test")
    command.add_argument("--out", type=Path, required=True)

    command = add_command(commands, "table", print_table)
    command.add_argument("--results", type=Path, default=RESULTS, help="the folder that has them")
    command.add_argument("--plot", type=Path, help="a picture of our lead against training words")

    given, others = parser.parse_known_args()
    if others and given.function is not run_language:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    given.passed_on = others
    given.function(given)


if __name__ == "__main__":
    main()
