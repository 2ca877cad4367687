"""The lemmas of a batch. Most words have one in the lexicon, and only the others need rules."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain
from operator import getitem

import numpy as np

from distill.runtime.batches import WordPositions
from distill.runtime.lemmas.choosing import choose_lemma, settled_lemma
from distill.runtime.lemmas.ending_rules import Rule, rules_by_ending
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.segmenting.protected import is_address
from distill.runtime.typography import QUOTE_PAIRS

_LEMMA_RULES = 6  # how many of the best rules are tried on a word


class Lemmatiser:
    def __init__(self, lexicon: Lexicon, rules: Sequence[str]) -> None:
        self._lexicon = lexicon
        self._rules = np.array(rules, object)
        self._unambiguous = cache(partial(_UnambiguousLemmas, lexicon))  # for a UPOS

    def lemmas(
        self,
        sentences: Sequence[list[str]],
        upos: list[str],
        logits: np.ndarray,
        positions: WordPositions,
        retagged: Iterable[int] = (),
    ) -> list[str]:
        """The lemmas of the batch's words in order, before separate particles are joined to verbs.

        The words at the `retagged` indices have another UPOS than the network predicted.
        """
        has_other_upos = set(retagged)
        forms = list(chain.from_iterable(sentences))
        lemmas = list(map(getitem, map(self._unambiguous, upos), forms))
        undecided = [index for index, lemma in enumerate(lemmas) if not lemma]
        classes, scores = _best_classes(
            logits[positions.rows[undecided], positions.nodes[undecided]]
        )
        normalizer = self._lexicon.normalizer
        normalized: dict[int, Sequence[str]] = {}
        for index, *rules in zip(undecided, self._rules[classes].tolist(), scores, strict=True):
            form = forms[index]
            if is_address(form):  # its end may look like an inflection
                lemmas[index] = form
                continue
            if normalizer.may_change(form) and not self._is_known_as_given(form, upos[index]):
                row = bisect_right(positions.starts, index) - 1
                if row not in normalized:
                    normalized[row] = normalizer.normalize(sentences[row])
                form = normalized[row][index - positions.starts[row]]
            ranked: Iterable[Rule] = zip(*rules, strict=True)
            if index in has_other_upos:
                ranked = rules_by_ending(self._lexicon.ending_rules(upos[index]), form) or ranked
            lemma = choose_lemma(self._lexicon, form, upos[index], ranked)
            if lemma in QUOTE_PAIRS:  # a treebank's way to type a mark is no lemma of that mark
                lemma = form
            lemmas[index] = " ".join(lemma.split()) or form
        return lemmas

    def _is_known_as_given(self, form: str, upos: str) -> bool:
        """The pairs that stand for quotation marks are their own lemmas."""
        return form in QUOTE_PAIRS or bool(self._lexicon.lemmas_of(form, upos))


class _UnambiguousLemmas(dict[str, str]):
    """By form, the lemma of each word of a UPOS that has just one, else "". Filled on demand."""

    def __init__(self, lexicon: Lexicon, upos: str) -> None:
        self._lexicon = lexicon
        self._upos = upos

    def __missing__(self, form: str) -> str:
        lexicon = self._lexicon
        lemmas = lexicon.lemmas_of(form, self._upos)
        if not lemmas and lexicon.dictionaries and not lexicon.normalizer.may_change(form):
            settled = settled_lemma(lexicon, form, self._upos)
            lemmas = [settled] if settled else []
        if len(lemmas) != 1:
            return ""  # not cached, since there is no limit to the number of unknown words
        lemma = self[form] = " ".join(lemmas[0].split())
        return lemma


def _best_classes(logits: np.ndarray) -> tuple[np.ndarray, Iterable[list[float]]]:
    """Each row's best classes in order, and their scores less the best's. Overwrites the logits."""
    rows = np.arange(len(logits))
    shape = len(logits), min(_LEMMA_RULES, logits.shape[1])
    classes, scores = np.empty(shape, np.intp), np.empty(shape, logits.dtype)
    for rank in range(shape[1]):
        best = classes[:, rank] = logits.argmax(axis=-1)
        scores[:, rank] = logits[rows, best]
        logits[rows, best] = -np.inf
    # The bonuses that `choose_lemma` adds were chosen for whole numbers.
    return classes, np.round(scores - scores[:, :1]).tolist()
