"""Amounts of sentences, counted in words."""

import random
from collections.abc import Sequence

from distill.ud.sentence import Sentence


def count_words(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def sample_of(sentences: Sequence[Sentence], n_words: float) -> list[Sentence]:
    """A fixed random choice of about this many words."""
    sample = []
    for sentence in random.Random(0).sample(sentences, len(sentences)):
        sample.append(sentence)
        n_words -= len(sentence.words)
        if n_words <= 0:
            break
    return sample
