"""Scoring a segmenter on dev, and choosing its threshold for sentence ends there."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from distill.runtime.segmenting.config import SegmenterConfig
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.tidy_text import tidy
from distill.ud.samples import running_text, starts_paragraph
from distill.ud.scoring import score
from distill.ud.sentence import Sentence

_THRESHOLDS = np.arange(-4, 4.1, 0.5)
_SENTENCES_A_THRESHOLD = 3  # that dev must gain for a step of 1 away from even odds


def segmenting_merit(segmenter: Segmenter, gold: Sequence[Sentence]) -> float:
    """The F1 of words and of sentences, weighted by about what each costs in LAS."""
    spelled = [
        replace(sentence, comments=["# newpar"] if starts_paragraph(sentence) else [])
        for sentence in gold
    ]
    text = running_text(spelled)
    scores = score(spelled, segmenter.segment(text, max_words=len(text)))
    return 0.9 * scores["Words"] + 0.1 * scores["Sentences"]


class DevText:
    """Dev sentences as running text."""

    def __init__(self, sentences: Sequence[Sentence], space: str) -> None:
        self.n_sentences = len(sentences)
        self._text = ""
        ends = []
        for sentence in sentences:
            self._text += "\n\n" if starts_paragraph(sentence) else space
            self._text += tidy(sentence.text) or "_"
            ends.append(len(self._text))
        self._spans = _spans(ends)

    def sentence_f1(self, segmenter: NetworkSegmenter) -> float:
        found = segmenter.find(self._text)
        spans = _spans(found.ends[found.ends_sentence].tolist())
        return 200 * len(spans & self._spans) / (len(spans) + len(self._spans))


def _spans(ends: Iterable[int]) -> set[tuple[int, int]]:
    return set(pairwise([0, *ends]))


def best_threshold(segmenter: NetworkSegmenter, config: SegmenterConfig, dev: DevText) -> float:
    """Synthetic layouts and a corpus skew how common sentence ends seem, so dev decides."""

    def merit(threshold: float) -> float:
        config.sentence_threshold = threshold
        caution = 100 * _SENTENCES_A_THRESHOLD * abs(threshold) / dev.n_sentences
        return dev.sentence_f1(segmenter) - caution

    return max(_THRESHOLDS.tolist(), key=merit)
