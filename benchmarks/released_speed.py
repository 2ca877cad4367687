"""Time parsers against bare XLM-R base and spaCy, on the words of a CoNLL-U file.

python benchmarks/released_speed.py PARSER... --words DEV_FILE --spacy MODEL...

Needs Linux and two idle cores. The result takes the first parser's name.
"""

import argparse
from operator import truediv
from pathlib import Path
from statistics import median

from contestants import Contestant, speeds_by_round
from measuring import save_result

from distill.ud.conllu import read_conllu

_ENCODER = "FacebookAI/xlm-roberta-base"
_WARM_UP_SENTENCES = 30  # these are not timed


def ratio(ours: list[int], theirs: list[int]) -> dict[str, float]:
    by_round = [round(one, 2) for one in map(truediv, ours, theirs)]
    return {"median": round(median(by_round), 2), "lowest": min(by_round), "highest": max(by_round)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="+", help="released names or folders")
    options.add_argument("--words", type=Path, required=True)
    options.add_argument("--spacy", nargs="+", required=True, help="names or folders")
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()

    forms = [sentence.forms for sentence in read_conllu(given.words)]
    warm_up, timed = forms[:_WARM_UP_SENTENCES], forms[_WARM_UP_SENTENCES:]
    ours = [Contestant("ours", model, cores) for model in given.parsers for cores in (1, 2)]
    rivals = [Contestant("encoder", _ENCODER, 2), *(Contestant("spacy", m, 1) for m in given.spacy)]
    speeds = speeds_by_round(ours + rivals, warm_up, timed, given.rounds)

    names = {who: f"{Path(who.model).name} on {who.cores}" for who in speeds}
    figures = {
        "words": sum(map(len, timed)),
        "words_per_s": {names[who]: values for who, values in speeds.items()},
        "ratios": {
            f"{names[one]} against {names[rival]}": ratio(speeds[one], speeds[rival])
            for one in ours
            for rival in rivals
            if one.cores == rival.cores
        },
    }
    save_result(f"released-speed-{Path(given.parsers[0]).name}", figures)


if __name__ == "__main__":
    main()
