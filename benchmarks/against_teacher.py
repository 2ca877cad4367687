"""Time a run's parser against its teacher: the same sentences and cores, in alternating rounds.

python benchmarks/against_teacher.py RUN
"""

import argparse
from pathlib import Path
from statistics import median

from measuring import save_result

import distill
from distill.base.folders import read_config
from distill.reporting.measure import available_cores, parsing_seconds
from distill.training.stored_splits import count_words, read_split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    config = read_config(arguments.run / "parser")
    sentences = read_split(arguments.run / "student", "dev")

    speeds: dict[str, list[float]] = {"teacher": [], "parser": []}
    for _ in range(arguments.rounds):
        for name, rounds in speeds.items():
            # Loaded anew, so that no round finds its words in the caches of the one before.
            model = distill.load(arguments.run / name, threads=available_cores())
            rounds.append(round(count_words(sentences) / parsing_seconds(model, sentences), 1))
    ratios = [ours / theirs for theirs, ours in zip(*speeds.values(), strict=True)]
    figures = {
        "dev_words": count_words(sentences),
        "words_per_s": speeds,
        "speedup_by_round": [round(ratio, 2) for ratio in ratios],
        "speedup": round(median(ratios), 2),
    }
    save_result(f"speed-{config.treebank.name}", figures)


if __name__ == "__main__":
    main()
