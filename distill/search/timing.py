"""Timing a trial's parser against one fixed parser, so that a busy machine changes no speed."""

from collections.abc import Sequence
from functools import partial
from operator import truediv
from pathlib import Path

from distill.parsing.load import load
from distill.reporting.measure import race
from distill.ud.samples import count_words, sample_of
from distill.ud.sentence import Sentence

# Every key that bears on speed, so that no change of a default changes a study's scale.
REFERENCE_SHAPE = {
    "vocab": 8000,
    "embedding": 64,
    "hidden": 256,
    "heads": 4,
    "inner": 1024,
    "layers": 4,
    "groups": 4,
    "piece_layers": 1,
    "activation": "gelu",
    "mix_layers": True,
    "vocabulary": "trimmed",
    "tag_width": 128,
    "arc_width": 256,
    "label_width": 64,
    "graph_arc_width": 128,
    "graph_label_width": 32,
    "label_scorer": "biaffine",
}

_TIMED_WORDS = 6000
_ROUGH_TURNS = 3  # enough to place a student in a band of speed
_CAREFUL_TURNS = 7


class Timer:
    def __init__(self, reference: Path, dev: Sequence[Sentence]) -> None:
        self.reference = reference
        self._sentences = sample_of(dev, _TIMED_WORDS)

    def reference_speed(self) -> float:
        """Words a second in its best turn, as the machine's speed when it is not busy."""
        [seconds] = self._race([self.reference], _CAREFUL_TURNS)
        return count_words(self._sentences) / min(seconds)

    def relative_speeds(self, parser: Path, *, carefully: bool) -> list[float]:
        """Its speed over the reference's, in each turn. Whatever slows one slows the other."""
        turns = _CAREFUL_TURNS if carefully else _ROUGH_TURNS
        return list(map(truediv, *self._race([self.reference, parser], turns)))

    def _race(self, folders: list[Path], turns: int) -> list[list[float]]:
        loaders = [partial(load, folder) for folder in folders]
        return race(loaders, self._sentences, raw=False, rounds=turns)[0]
