"""The segmenter's training batches. Each depends on the seed and its step alone."""

import random
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import torch

from distill.runtime.segmenting.config import SegmenterConfig
from distill.runtime.segmenting.features import NetworkInput, network_input
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.segmenting.protected import find_protected
from distill.runtime.segmenting.units import Units, cut_units
from distill.runtime.word_list import WordList
from distill.training.loop import Stream
from distill.training.segmenter.examples import Token, Tokens, abbreviations_in, stops_in
from distill.training.segmenter.layouts import Augmenter, cut_short, has_clitics, with_initials

_BATCH_TOKENS = 1000
_CORPUS_SHARE = 0.5  # of a batch
_TREEBANK_ONLY = 0.1  # share of the run, at its end
_LONGEST_PARAGRAPH = 6  # sentences
_COUNTED_AT_ONCE = 1000  # sentences
# A treebank of fewer tokens has hardly any short sentences. The network would learn that a full
# stop soon after another ends nothing, as in a numbered list. So some sentences are cut short.
_TINY_TREEBANK_TOKENS = 5000
_SHORT_SHARE = 0.3
# Of the corpus's sentences. Theirs teach no token ends, on which treebanks differ for initials.
_INITIALS_SHARE = 0.15


class SegmenterBatch(NamedTuple):
    inputs: NetworkInput
    targets: np.ndarray  # [n_units, 2]: whether a token ends there, and a sentence
    is_known: np.ndarray  # [n_units, 2]; a corpus says little of where its tokens end
    n_words: int


class SegmenterBatches:
    def __init__(
        self,
        paragraphs: Sequence[Sequence[Tokens]],
        corpus: Sequence[str],
        config: SegmenterConfig,
        words: WordList,
        *,
        sentence_space: str,
        seed: int,
        corpus_teaches_stops: bool = False,
        token_teacher: NetworkSegmenter | None = None,
    ) -> None:
        """A `token_teacher` says where the corpus's tokens end, which is otherwise unknown."""
        self._paragraphs = paragraphs
        self._sentences_so_far = list(accumulate(map(len, paragraphs)))
        self._is_tiny = sum(map(len, chain.from_iterable(paragraphs))) < _TINY_TREEBANK_TOKENS
        self._adds_clitics = not has_clitics(chain.from_iterable(paragraphs))
        self._corpus = corpus
        self._corpus_teaches_stops = corpus_teaches_stops
        self._token_teacher = token_teacher
        self._abbreviations = abbreviations_in(corpus, words)
        self._config = config
        self._words = words
        self._sentence_space = sentence_space
        self._seed = seed
        self.streams: dict[str, Stream] = {}  # there is no position to save

    def count_words(self, batch: SegmenterBatch) -> int:
        return batch.n_words

    def row_counts(self) -> np.ndarray:
        """How often the treebank, as it is, uses each row of the network's table."""
        counts = np.zeros(self._config.shape.rows, np.float32)
        sentences = [sentence for paragraph in self._paragraphs for sentence in paragraph]
        for start in range(0, len(sentences), _COUNTED_AT_ONCE):
            some = sentences[start : start + _COUNTED_AT_ONCE]
            text = self._sentence_space.join("".join(chain(*tokens)).strip() for tokens in some)
            counts += np.bincount(self._encode(text)[1].features.ravel(), minlength=len(counts))
        return counts

    def draw(self, step: int, done: float) -> SegmenterBatch:
        rng = random.Random(f"{self._seed} {step}")
        augmenter = Augmenter(
            rng, self._sentence_space, self._abbreviations, adds_clitics=self._adds_clitics
        )
        has_corpus = self._corpus and done < 1 - _TREEBANK_ONLY
        n_from_treebank = _BATCH_TOKENS * (1 - _CORPUS_SHARE) if has_corpus else _BATCH_TOKENS
        parts: list[str] = []
        token_ends: list[int] = []
        sentence_ends: list[int] = []
        stops: list[tuple[int, bool]] = []
        length = treebank_length = 0
        while len(token_ends) < _BATCH_TOKENS:
            is_gold = len(token_ends) < n_from_treebank
            drawn = self._from_treebank(rng) if is_gold else self._from_corpus(rng)
            if self._is_tiny:
                drawn = [
                    cut_short(tokens, rng) if rng.random() < _SHORT_SHARE else tokens
                    for tokens in drawn
                ]
            for sentence in augmenter.paragraph(drawn):
                if self._corpus_teaches_stops and not is_gold:
                    stops += stops_in(sentence, length)
                for form, space in sentence:
                    token_ends.append(length + len(form))
                    length += len(form) + len(space)
                    parts += form, space
                sentence_ends.append(token_ends[-1])
            parts.append("\n\n")
            length += 2
            if is_gold:
                treebank_length = length

        text = "".join(parts)
        units, inputs = self._encode(text)
        ends_here = np.zeros((len(text) + 1, 2), np.float32)
        ends_here[token_ends, 0] = ends_here[sentence_ends, 1] = 1
        is_known = np.ones((len(units.ends), 2), np.float32)
        if self._token_teacher and length > treebank_length:
            taught, log_odds = self._token_teacher.log_odds(text[treebank_length:])
            probabilities = torch.from_numpy(log_odds[:, 0]).sigmoid().numpy()
            ends_here[treebank_length + taught.ends, 0] = probabilities
        else:
            is_known[units.ends > treebank_length, 0] = 0
        for place, is_token in stops:
            ends_here[place, 0] = is_token
            is_known[units.ends == place, 0] = 1
        return SegmenterBatch(inputs, ends_here[units.ends], is_known, len(token_ends))

    def _encode(self, text: str) -> tuple[Units, NetworkInput]:
        units = cut_units(text, find_protected(text), by_letter=self._config.by_letter)
        return units, network_input(units, self._words, n_rows=self._config.shape.rows)

    def _from_treebank(self, rng: random.Random) -> list[Tokens]:
        """Neighbours in a paragraph, or a few runs of them, so that no join is memorized."""
        sentences: list[Tokens] = []
        for _ in range(rng.choice([1, 1, 2, 3])):
            [paragraph] = rng.choices(self._paragraphs, cum_weights=self._sentences_so_far)
            size = rng.randint(2, _LONGEST_PARAGRAPH)
            start = rng.randint(1 - size, len(paragraph) - 1)
            sentences += paragraph[max(0, start) : start + size]
            # Headings and signatures end paragraphs. Joined, they would look like sentences.
            if sentences[-1] is paragraph[-1] and sentences[-1][-1].form[-1].isalnum():
                break
        return sentences

    def _from_corpus(self, rng: random.Random) -> list[Tokens]:
        lines = rng.choices(self._corpus, k=rng.randint(2, _LONGEST_PARAGRAPH))
        sentences = [[Token(chunk, " ") for chunk in line.split()] for line in lines]
        return [
            with_initials(tokens, rng) if rng.random() < _INITIALS_SHARE else tokens
            for tokens in sentences
        ]
