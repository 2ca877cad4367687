from pathlib import Path
from typing import Annotated

from typer import Option

import distill
from distill.cli import options
from distill.formats.front import read_front
from distill.formats.recipes import parse_settings
from distill.reporting.pages import markdown_page
from distill.search.front_page import front_summary


def command(
    teacher: options.Teacher,
    treebank: options.Treebank,
    out: options.Out,
    labels: options.Labels = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="How many to train: 20, or what the budget allows.")
    ] = None,
    time_budget: options.TimeBudget = None,
    trial_time: Annotated[
        str | None,
        Option(metavar="TIME", help="For each trial, instead of its part of the budget."),
    ] = None,
    trial_words: Annotated[
        int | None, Option(metavar="N", help="Give trials equal words instead of equal time.")
    ] = None,
    rounds: Annotated[
        int | None,
        Option(
            metavar="N",
            help="After the first, the best train on: up to 3, or 1 if trials have a given length.",
        ),
    ] = None,
    student_budget: Annotated[
        str | None, Option(metavar="TIME", help="For training the chosen student fully: 1h.")
    ] = None,
    space: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of ranges, or of a fixed grid.")
    ] = None,
    max_size: Annotated[float | None, Option(metavar="MIB", help="Reject larger shapes.")] = None,
    min_speed: Annotated[
        float | None,
        Option(metavar="WORDS_PER_S", help="Reject shapes that are slower on one core."),
    ] = None,
    storage: Annotated[
        str | None, Option(metavar="URL|FILE", help="A database or journal that workers share.")
    ] = None,
    study: Annotated[str, Option(metavar="NAME", help="The study's name in storage.")] = "sweep",
    assignments: options.Set = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    split: options.Split = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Search for the students that trade accuracy, size and speed best.

    \b
    distill sweep --teacher runs/nl --treebank UD_Dutch-Alpino --labels runs/nl/labels \\
        --out runs/sweep --time-budget 1h --max-size 6
    """
    folder = distill.sweep(
        teacher=teacher,
        treebank=treebank,
        out=out,
        labels=labels,
        trials=trials,
        time_budget=time_budget,
        trial_time=trial_time,
        trial_words=trial_words,
        rounds=rounds,
        student_budget=student_budget,
        space=space,
        max_size=max_size,
        min_speed=min_speed,
        storage=storage,
        study=study,
        settings=parse_settings(assignments or ()),
        seed=seed,
        device=device,
        split=split,
        encoding=encoding,
        threads=threads,
    )
    print(markdown_page(front_summary(read_front(folder))), end="")
