"""Whether the order of a sweep's front holds once its students are trained on.

python benchmarks/rankings.py SWEEP --teacher T --treebank B --labels L --time-budget 20m --work DIR

The students of the front each train on from their parsers. Their order by dev LAS is then set
against that of each of the sweep's rounds. The same command resumes, and finds the students that
other calls have trained: give those `--trials` and `--threads`, to train several at once.
"""

import argparse
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

from measuring import argument_parser, save_result

import distill
from distill.data.stored_splits import read_split
from distill.formats.folders import read_config
from distill.formats.front import FrontTrial, read_front
from distill.runtime.accuracy import accuracy


def train_on(student: FrontTrial, given: argparse.Namespace) -> dict[str, Any]:
    """Scored as the sweep scores: in int8, on dev."""
    checkpoint, parser = (given.work / str(student.trial) / name for name in ("student", "parser"))
    start = given.sweep / str(student.parser)
    if not parser.exists():
        distill.student(
            teacher=given.teacher,
            treebank=given.treebank,
            labels=given.labels,
            start=start,
            time_budget=given.time_budget,
            threads=given.threads,
            out=checkpoint,
        )
        distill.export(checkpoint, out=parser, threads=given.threads)
    words, earlier_words = (read_config(model).trained_words or 0 for model in (parser, start))
    return {
        "LAS": accuracy(distill.load(parser), read_split(checkpoint, "dev"))["LAS"],
        "more_words": words - earlier_words,
    }


def pairs_in_wrong_order(predicted: Mapping[int, float], measured: Mapping[int, float]) -> int:
    return sum(
        (predicted[one] - predicted[other]) * (measured[one] - measured[other]) < 0
        for one, other in combinations(measured, 2)
    )


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("sweep", type=Path, help="a finished sweep's folder")
    options.add_argument("--teacher", required=True)
    options.add_argument("--treebank", action="append", required=True)
    options.add_argument("--labels", required=True)
    options.add_argument("--time-budget", default="20m", help="for each student")
    options.add_argument("--trials", type=int, nargs="+", help="only these of the front")
    options.add_argument("--threads", type=int)
    options.add_argument("--work", type=Path, required=True, help="a folder for the students")
    given = options.parse_args()

    front = read_front(given.sweep)
    students = [one for one in front.students if not given.trials or one.trial in given.trials]
    if not students or not all(student.parser for student in students):
        options.error("the sweep's front must have these students, with their parsers")
    trained = {student.trial: train_on(student, given) for student in students}
    measured = {trial: outcome["LAS"] for trial, outcome in trained.items()}
    by_round = [
        {student.trial: point.LAS for student, point in zip(students, points, strict=True)}
        for points in zip(*(student.curve for student in students), strict=False)
    ]
    speeds = [student.words_per_s or 1 for student in front.students]
    shown = {"trial", "name", "words_per_s", "size_mib", "LAS_noise", "curve"}
    figures = {
        "treebank": front.treebank,
        "time_budget": given.time_budget,
        "threads": given.threads,
        "speed_span": round(max(speeds) / min(speeds), 2),
        "students": [
            {**one.model_dump(include=shown), "shape": one.shape, "trained_on": trained[one.trial]}
            for one in students
        ],
        "pairs_in_wrong_order_by_round": [pairs_in_wrong_order(one, measured) for one in by_round],
    }
    save_result("rankings", figures, save=given.save)


if __name__ == "__main__":
    main()
