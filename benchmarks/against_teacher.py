"""Time a run's parser against its teacher: the same sentences and cores, in alternating rounds.

python benchmarks/against_teacher.py RUN [OTHER_MODEL]...
"""

import argparse
from operator import truediv
from pathlib import Path
from statistics import median

from measuring import save_result

import distill
from distill.base.folders import read_config
from distill.model.memory import keep_freed_memory
from distill.reporting.measure import available_cores, parsing_seconds
from distill.training.stored_splits import count_words, read_split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("others", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    config = read_config(arguments.run / "parser")
    sentences = read_split(arguments.run / "student", "dev")

    keep_freed_memory()  # torch is faster so, and the teacher should be at its best
    models = {name: arguments.run / name for name in ("teacher", "parser")}
    models |= {Path(other).name: other for other in arguments.others}
    speeds: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(arguments.rounds):
        for name, rounds in speeds.items():
            # Loaded anew, so that no round finds its words in the caches of the one before.
            model = distill.load(models[name], threads=available_cores())
            rounds.append(round(count_words(sentences) / parsing_seconds(model, sentences), 1))
    figures = {
        "dev_words": count_words(sentences),
        "words_per_s": speeds,
        "speedup": {
            name: round(median(map(truediv, rounds, speeds["teacher"])), 2)
            for name, rounds in speeds.items()
        },
    }
    save_result(f"speed-{config.treebank.name}", figures)


if __name__ == "__main__":
    main()
