"""Compare `evaluate` with the official scorer, on a model's predictions and on damaged copies.

python benchmarks/against_udeval.py MODEL GOLD
"""

import argparse
import random
import tempfile
from copy import deepcopy
from pathlib import Path

from measuring import save_result
from udtools import udeval

import distill
from distill.ud.conllu import read_conllu


def perturbed(sentences: list[distill.Sentence], share: float) -> list[distill.Sentence]:
    """Swap in other words' labels, and lift words to their grandparents, which keeps a tree."""
    chance = random.Random(0)
    sentences = deepcopy(sentences)
    for words in (sentence.words for sentence in sentences):
        for word in words:
            for column in ("lemma", "upos", "xpos", "feats", "deprel"):
                if chance.random() < share:
                    setattr(word, column, getattr(chance.choice(words), column))
            if chance.random() < share:
                word.deps = chance.choice(words).deps
            if word.head and words[word.head - 1].head and chance.random() < share:
                word.head = words[word.head - 1].head
    return sentences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("gold", type=Path)
    arguments = parser.parse_args()
    # udeval drops the edges of empty nodes, which we collapse.
    parsed = zip(
        read_conllu(arguments.gold), distill.parse(arguments.model, arguments.gold), strict=True
    )
    kept = [pair for pair in parsed if not any(sentence.empty_nodes for sentence in pair)]
    gold, predicted = map(list, zip(*kept, strict=True))

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "gold.conllu"), Path(folder, "predicted.conllu")
        for share in (0, 0.1, 0.5):
            both = gold, perturbed(predicted, share)
            for path, sentences in zip(paths, both, strict=True):
                path.write_text("".join(one.to_conllu() for one in sentences), encoding="utf-8")
            ours = distill.evaluate(*paths)
            official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
            pairs = {name: [ours[name], round(100 * official[name].f1, 2)] for name in ours}
            figures[f"{share:.0%} perturbed"] = {
                "equal": all(mine == theirs for mine, theirs in pairs.values()),
                "ours": {name: pair[0] for name, pair in pairs.items()},
                "udeval": {name: pair[1] for name, pair in pairs.items()},
            }
    save_result("udeval", {"gold": arguments.gold.name, "sentences": len(gold), **figures})


if __name__ == "__main__":
    main()
