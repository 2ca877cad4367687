"""Train a segmenter on one core, and score it on running text with the official scorer.

python benchmarks/segmenter.py TREEBANK [--corpus C]... --work DIR [--split dev] [--start multi]

Sentences are joined as in UD's own text files. In a script without any spaces, such as Japanese,
nothing stands between them, not even at the start of a document.
"""

import time
from pathlib import Path

from measuring import argument_parser, official_scores, save_result

from distill.base.clock import Clock, parse_duration
from distill.base.files import folder_size_mib
from distill.data.corpus import Corpus
from distill.data.treebank import load_treebank
from distill.formats.finding import find_any_teacher
from distill.formats.recipes import TeacherRecipe
from distill.runtime.segmenting.segmenter import Segmenter
from distill.training.segmenter.examples import script_of
from distill.training.segmenter.training import train_segmenter
from distill.training.workspace import Workspace
from distill.ud.samples import running_text


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("treebank")
    options.add_argument("--corpus", action="append", default=[])
    options.add_argument("--work", type=Path, required=True, help="a new folder for the segmenter")
    options.add_argument("--split", choices=["dev", "test"], default="test")
    options.add_argument("--epochs", type=int, default=TeacherRecipe.load().segmenter_epochs)
    options.add_argument("--start", help="a teacher with a segmenter to learn from, such as multi")
    options.add_argument("--time-budget", help="of the segmenter alone")
    given = options.parse_args()
    if given.work.exists():
        options.error(f"{given.work} exists, so its training could not be timed")

    treebank, corpus = load_treebank([given.treebank]), Corpus(given.corpus, 0, None)
    start = find_any_teacher(given.start)[0] if given.start else None
    work = Workspace(given.work, Clock(parse_duration(given.time_budget)))
    began = time.process_time()
    train_segmenter(treebank, corpus, work, epochs=given.epochs, seed=0, start=start)
    seconds = time.process_time() - began

    gold = getattr(treebank, given.split)
    text = running_text(gold)
    if not script_of(treebank.train).sentence_space:
        text = "".join(sentence.text for sentence in gold)
    found = list(Segmenter.load(given.work).segment(text))
    for word in (word for sentence in found for word in sentence.words):
        word.head = word.id - 1  # the scorer takes only trees
    scores = official_scores(gold, found)
    figures = {
        "split": given.split,
        "corpora": corpus.names,
        "time_budget": given.time_budget,
        **{name: scores[name] for name in ("Words", "Sentences")},
        "training_cpu_seconds": round(seconds),
        "size_mib": round(folder_size_mib(given.work), 2),
    }
    name = f"segmenter-{treebank.name}" + (f"-from-{start.name}" if start else "")
    save_result(name, figures, save=given.save)


if __name__ == "__main__":
    main()
