"""Time our parsers and spaCy side by side, and the start of a new process.

python benchmarks/speed.py CORPUS --spacy PIPELINE [--parsers en en-tiny] [--encoder NAME]

Needs Linux and idle cores. The corpus has a sentence a line, which are joined as running text. The
contestants take turns `--rounds` times, and each ratio is the median of those. `--encoder` also
sets a bare pretrained encoder against the first parser, on two cores.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from contestants import Contestant, int8_share, pinned_process, ratio, speeds_in_turns, work_of
from measuring import argument_parser, has_vnni, parser_name, save_result

_STARTS_A_ROUND = 3  # a start is so short that its time varies much more than the others
_SENTENCE = "The quick brown fox jumped over the lazy dog."
_SPACY_PARSE = """import sys
sys.modules["torch"] = None
import spacy
print([(word.text, word.head.i) for word in spacy.load(sys.argv[1], exclude=["ner"])(input())])
"""


def parsers_by_name(given: argparse.Namespace) -> dict[str, str]:
    return {parser_name(parser): parser for parser in given.parsers}


def contests(given: argparse.Namespace) -> list[dict[str, Contestant]]:
    """In each, the last is the rival. They are timed in this order, as a machine's speed drifts."""
    parsers, found = parsers_by_name(given), []
    for kind in ("text", "tokens"):
        ours = {f"{name}, {kind}": Contestant("ours", at, 1, kind) for name, at in parsers.items()}
        found.append(ours | {f"spaCy, {kind}": Contestant("spacy", given.spacy, 1, kind)})
    if given.encoder:
        name, first = next(iter(parsers.items()))
        encoder = Contestant("encoder", given.encoder, 2)
        found.append({f"{name}, 2 cores": Contestant("ours", first, 2), "encoder": encoder})
    return found


def throughput(given: argparse.Namespace) -> dict[str, Any]:
    work, groups = work_of(given.parsers[0], given.corpus, given.words), contests(given)
    everyone = {name: (who, work) for group in groups for name, who in group.items()}
    speeds = speeds_in_turns(everyone, given.rounds)
    shares = {}
    for name, who in groups[0].items():
        if who.kind == "ours":
            with pinned_process(who.cores) as process:
                shares[name] = round(process.submit(int8_share, who, work).result(), 2)
    ratios = {
        f"{name} / {rival}": ratio(speeds[name], speeds[rival])
        for *ours, rival in groups
        for name in ours
    }
    return {
        "words": work.n_words,
        "words_per_s": speeds,
        "ratios": ratios,
        "share_in_int8_products": shares,
    }


def cold_starts(given: argparse.Namespace) -> dict[str, Any]:
    """Seconds to start, parse one sentence and end, with bytecode and files cached."""
    parse = [sys.executable, "-m", "distill", "parse"]
    ours = {name: [*parse, parser] for name, parser in parsers_by_name(given).items()}
    commands = ours | {"spaCy": [sys.executable, "-c", _SPACY_PARSE, given.spacy]}
    caching = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(1 + _STARTS_A_ROUND * given.rounds):  # the first fills the caches
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(
                command, input=_SENTENCE, text=True, capture_output=True, check=True, env=caching
            )
            times[name].append(time.perf_counter() - start)
    return {
        "seconds": {name: round(median(seconds[1:]), 3) for name, seconds in times.items()},
        "share_of_spacy": {name: ratio(times[name][1:], times["spaCy"][1:]) for name in ours},
    }


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--spacy", default="en_core_web_sm", help="its name or folder")
    options.add_argument("--parsers", nargs="+", default=["en", "en-tiny"])
    options.add_argument("--encoder", help="such as FacebookAI/xlm-roberta-base")
    options.add_argument("--words", type=int, default=25_000, help="counted by spaces")
    options.add_argument("--rounds", type=int, default=5)
    given = options.parse_args()

    figures = {"vnni": has_vnni(), **throughput(given), "cold_start": cold_starts(given)}
    name = f"speed-{next(iter(parsers_by_name(given)))}" + ("-vnni" if figures["vnni"] else "")
    save_result(name, figures, save=given.save)


if __name__ == "__main__":
    main()
