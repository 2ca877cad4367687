from typing import Annotated

from typer import Option

import distill
from distill.cli import options
from distill.formats.recipes import parse_settings


def command(
    teacher: options.Teacher,
    out: options.Out,
    treebank: options.OptionalTreebank = None,
    labels: options.Labels = None,
    corpus: options.OptionalCorpus = None,
    recipe: options.Recipe = "default",
    time_budget: options.TimeBudget = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    split: options.Split = None,
    encoding: options.Encoding = None,
    start: Annotated[
        str | None,
        Option(metavar="MODEL", help="A parser, student, run or trial to go on from."),
    ] = None,
    shape: Annotated[
        str | None,
        Option(metavar="RECIPE", help="Shrink the --start model to this recipe's shape."),
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Distill a student, from cached --labels or beside its teacher on a --corpus.

    \b
    distill student --teacher runs/teacher --treebank UD_Dutch-Alpino --labels runs/labels \\
        --out runs/student --time-budget 25m
    """
    distill.student(
        teacher=teacher,
        treebank=treebank,
        out=out,
        labels=labels,
        corpus=corpus,
        recipe=recipe,
        time_budget=time_budget,
        settings=parse_settings(assignments or ()),
        seed=seed,
        device=device,
        split=split,
        encoding=encoding,
        threads=threads,
        start=start,
        shape=shape,
    )
