"""Accuracy and speed of a parser."""

import os
import platform
import time
from collections.abc import Sequence
from pathlib import Path

from distill.parsing.parser import Parser
from distill.ud.scoring import score
from distill.ud.sentence import Sentence


def accuracy(parser: Parser, gold: Sequence[Sentence]) -> dict[str, float]:
    """Scores with gold words."""
    return rounded(score(gold, list(parser.reannotate(gold))))


def rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in scores.items()}


def parsing_seconds(parser: Parser, sentences: Sequence[Sentence]) -> float:
    """From lists of words to annotated sentences, after a short warm-up."""
    forms = [sentence.forms for sentence in sentences]
    list(parser.parse_tokens(forms[:4]))
    start = time.perf_counter()
    for _ in parser.parse_tokens(forms):
        pass
    return time.perf_counter() - start


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
