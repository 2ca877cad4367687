"""What a parser keeps of its accuracy, and gains in speed, when it is shrunk to other shapes.

python benchmarks/shapes.py PARSER TREEBANK RECIPE... --corpus C --out DIR

Each student starts from the parser, and trains on the same labels for the same number of passes.
The parser is its own teacher here, so this needs no other model. A real teacher gives better
students. The test set is never read, and the same command resumes.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median
from typing import Any

from measuring import argument_parser, has_vnni, official_scores, save_result, write_conllu

import distill
from distill.base.cores import available_cores
from distill.base.files import folder_size_mib
from distill.data.stored_splits import store_splits
from distill.data.treebank import load_treebank, read_source
from distill.evaluation.timing import time_in_turns
from distill.formats.finding import find_model
from distill.formats.folders import CONFIG, read_config
from distill.model.checkpoint import copy_segmenter
from distill.model.devices import choose_device
from distill.model.reopening import reopen
from distill.model.sizes import shape_name
from distill.teaching.labeller import save_state_projection
from distill.training.finishing import score_and_save, treebank_record
from distill.ud.samples import sample_of
from distill.ud.sentence import Sentence

_PROJECTION_WORDS = 8000
_TURNS = 5


def save_as_teacher(parser: Path, treebank: Path, out: Path) -> None:
    out.mkdir(exist_ok=True)
    copy_segmenter(parser, out)
    gold, model = load_treebank([treebank]), reopen(parser, choose_device(None))
    model.folder, model.config.kind = out, "teacher"
    model.config.treebank = treebank_record(gold, split=model.config.treebank.split_shares, seed=0)
    store_splits(out, train=gold.train)
    save_state_projection(model, [one.forms for one in sample_of(gold.train, _PROJECTION_WORDS)])
    score_and_save(model, gold, n_trained=0)


def parser_of(given: argparse.Namespace, recipe: str) -> Path:
    return given.out / Path(recipe).stem / "parser"


def train(given: argparse.Namespace, treebank: Path, recipe: str) -> None:
    """In processes of its own, since several may share a GPU."""
    out, threads = given.out, max(1, available_cores() // given.jobs)
    student = parser_of(given, recipe).with_name("student")
    options = ["--teacher", out / "teacher", "--treebank", treebank, "--labels", out / "labels"]
    options += ["--start", given.parser, "--shape", recipe, "--recipe", recipe]
    options += ["--set", f"epochs={given.epochs}", "--out", student]
    for command in (["student", *options], ["export", student, "--out", parser_of(given, recipe)]):
        arguments = map(str, [*command, "--threads", threads])
        subprocess.run([sys.executable, "-m", "distill", *arguments], check=True)


def measured(folders: dict[str, Path], dev: list[Sentence]) -> dict[str, Any]:
    """Speed is on one core, against the first."""
    loaders = [partial(distill.load, folder, threads=1) for folder in folders.values()]
    times, outputs = time_in_turns(loaders, dev, raw=False, repeats=_TURNS)
    figures = {}
    for (name, folder), seconds, parsed in zip(folders.items(), times, outputs, strict=True):
        config = read_config(folder)
        figures[name] = {
            "shape": shape_name(config.encoder.model_dump()),
            "trained_words": config.trained_words,
            "size_mib": round(folder_size_mib(folder), 1),
            "times_as_fast": round(median(map(truediv, times[0], seconds)), 2),
            **official_scores(dev, parsed, ["UPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS"]),
        }
    return figures


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("parser")
    options.add_argument("treebank", help="the UD folder that the parser learned")
    options.add_argument("recipes", nargs="+", help="names or files")
    options.add_argument("--corpus", action="append", required=True)
    options.add_argument("--label-words", type=int, default=2_000_000)
    options.add_argument("--epochs", type=float, default=4)
    options.add_argument("--jobs", type=int, default=1, help="how many students train at once")
    options.add_argument("--out", type=Path, required=True)
    given = options.parse_args()

    source, start = read_source(given.treebank, None), find_model(given.parser)
    treebank, teacher = given.out / source.name, given.out / "teacher"
    treebank.mkdir(parents=True, exist_ok=True)
    for split in ("train", "dev"):
        write_conllu(treebank / f"{source.name}-ud-{split}.conllu", source.splits[split])
    if to_train := [one for one in given.recipes if not (parser_of(given, one) / CONFIG).exists()]:
        if not (teacher / CONFIG).exists():
            save_as_teacher(start, treebank, teacher)
        labels = given.out / "labels"
        distill.label(teacher=teacher, corpus=given.corpus, out=labels, max_words=given.label_words)
        with ThreadPoolExecutor(given.jobs) as pool:
            list(pool.map(partial(train, given, treebank), to_train))

    folders = {Path(given.parser).name: start}
    folders |= {Path(recipe).stem: parser_of(given, recipe) for recipe in given.recipes}
    figures = {"vnni": has_vnni(), "parsers": measured(folders, source.splits["dev"])}
    save_result(f"shapes-{source.name}", figures, save=given.save)


if __name__ == "__main__":
    main()
