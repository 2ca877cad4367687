"""Time running text against ready tokens, in alternating rounds.

python benchmarks/segmenter_speed.py MODEL FILE
"""

import argparse
import time
from statistics import median

from measuring import running_text, save_result

import distill
from distill.base.folders import find_model, read_config
from distill.ud.conllu import read_conllu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    text = running_text(list(read_conllu(arguments.file)))
    # The segmenter's own words, so that the network has the same work both ways.
    forms = [sentence.forms for sentence in distill.load(arguments.model).segmenter.segment(text)]
    n_words = sum(map(len, forms))
    ways = {
        "ready tokens": lambda model: list(model.parse_tokens(forms)),
        "running text": lambda model: model.parse(text),
    }
    speeds: dict[str, list[int]] = {name: [] for name in ways}
    for _ in range(arguments.rounds):
        for name, parse in ways.items():
            model = distill.load(arguments.model)  # anew, so that its caches are empty
            start = time.perf_counter()
            parse(model)
            speeds[name].append(round(n_words / (time.perf_counter() - start)))
    ratios = [running / ready for ready, running in zip(*speeds.values(), strict=True)]
    figures = {"words": n_words, "words_per_s": speeds, "ratio": round(median(ratios), 3)}
    save_result(f"text-speed-{read_config(find_model(arguments.model)).treebank.name}", figures)


if __name__ == "__main__":
    main()
