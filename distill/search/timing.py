"""Timing a trial's parser against one fixed parser, so that a busy machine changes no speed."""

from collections.abc import Sequence
from functools import partial
from operator import truediv
from pathlib import Path

from distill.evaluation.timing import time_in_turns
from distill.runtime.load import load
from distill.ud.samples import count_words, sample_of
from distill.ud.sentence import Sentence

# Every key that bears on speed, so that no change of a default changes a study's scale.
REFERENCE_SHAPE = {
    "vocab": 8000,
    "embedding": 64,
    "hidden": 256,
    "attention": 0,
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

# On several threads, Python's share of the work would make all the small shapes look alike.
# Large input does not meet that limit, since it gets a process for each core.
TIMED_THREADS = 1

_ROUGH_WORDS, _ROUGH_TURNS = 6000, 3  # enough to place a student in a band of speed
# A parser takes some thousand words to reach its speed: its caches begin empty.
_CAREFUL_WORDS, _CAREFUL_TURNS = 20_000, 5


class Timer:
    def __init__(
        self, reference: Path, dev: Sequence[Sentence], train: Sequence[Sentence], *, threads: int
    ) -> None:
        """Training sentences fill up what a small dev set leaves."""
        self.reference = reference
        self.threads = threads
        self._rough_sample = sample_of(dev, _ROUGH_WORDS)
        self._careful_sample = sample_of(dev, _CAREFUL_WORDS)
        if (n_missing := _CAREFUL_WORDS - count_words(dev)) > 0:
            self._careful_sample = [*dev, *sample_of(train, n_missing)]

    def reference_speed(self) -> float:
        """Words a second in its best turn, as the machine's speed when it is not busy."""
        [seconds] = self._time([self.reference], carefully=True)
        return count_words(self._careful_sample) / min(seconds)

    def relative_speeds(self, parser: Path, *, carefully: bool) -> list[float]:
        """Its speed over the reference's, in each turn. Whatever slows one slows the other."""
        return list(map(truediv, *self._time([self.reference, parser], carefully=carefully)))

    def _time(self, folders: list[Path], *, carefully: bool) -> list[list[float]]:
        """For each parser, its seconds in each turn."""
        sample = self._careful_sample if carefully else self._rough_sample
        turns = _CAREFUL_TURNS if carefully else _ROUGH_TURNS
        loaders = [partial(load, folder, threads=self.threads) for folder in folders]
        return time_in_turns(loaders, sample, raw=False, repeats=turns)[0]
