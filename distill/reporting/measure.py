"""Accuracy and speed of a parser."""

import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from distill.parsing.parser import Parser
from distill.ud.scoring import score
from distill.ud.sentence import Sentence

_ENOUGH_SECONDS = 8


def accuracy(parser: Parser, gold: Sequence[Sentence]) -> dict[str, float]:
    """Scores with gold words."""
    return rounded(score(gold, list(parser.reannotate(gold))))


def rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in scores.items()}


def running_text(gold: Iterable[Sentence]) -> str:
    """As UD's own text files have it: a blank line before each marked paragraph or document."""
    parts = []
    for sentence in gold:
        if any(line.startswith(("# newpar", "# newdoc")) for line in sentence.comments):
            parts.append("\n\n")
        parts += sentence.text, " "
    return "".join(parts)


def timed_parse(
    parser: Parser, gold: Sequence[Sentence], *, raw: bool
) -> tuple[float, list[Sentence]]:
    """The seconds from running text or ready words to annotated sentences, and those sentences."""
    text = running_text(gold) if raw else ""
    list(parser.parse_tokens(sentence.forms for sentence in gold[:4]))
    start = time.perf_counter()
    parsed = parser.parse(text) if raw else list(parser.reannotate(gold))
    return time.perf_counter() - start, parsed


def race(
    loaders: Sequence[Callable[[], Parser]], gold: Sequence[Sentence], *, raw: bool, rounds: int
) -> tuple[list[list[float]], list[list[Sentence]]]:
    """Each parser's seconds in each round, and its output. They take turns; a slow one stops early.

    Every round loads a parser anew, so that it does not find the words in its caches.
    """
    times: list[list[float]] = [[] for _ in loaders]
    outputs: list[list[Sentence]] = [[] for _ in loaders]
    for _ in range(rounds):
        for index, load in enumerate(loaders):
            if sum(times[index]) < _ENOUGH_SECONDS:
                seconds, outputs[index] = timed_parse(load(), gold, raw=raw)
                times[index].append(seconds)
    return times, outputs


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
