"""New sentences made from a treebank's own, for the teacher to label when there is no corpus."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

from distill.formats.folders import Stored
from distill.ud.samples import count_words
from distill.ud.sentence import Sentence, Word

NEW_WORDS = "new_words.json"  # in a teacher's folder
OPEN_CLASSES = {"ADJ", "ADV", "NOUN", "NUM", "PROPN", "VERB"}

_NEW_SHARE = 0.6  # of the words for whose kind there are new ones
_SWAPPED_SHARE = 0.4  # of the others
_FLATTENING = 0.5  # a power of the new words' weights, so that unlikely ones get their turn
_MAX_ROUNDS = 10
_MAX_ROUNDS_OF_SWAPS = 3  # the treebank's own words soon have nothing more to teach
_ENOUGH_WORDS = 200_000  # with the treebank's own


class NewWords(Stored):
    indent = None

    weights: dict[str, dict[str, float]] = {}  # by `kind_of` the word that they can stand for

    @classmethod
    def of_teacher(cls, teacher: Path) -> Self:
        """None are stored if it had a corpus, or if its encoder has no masked-word head."""
        return cls.read(teacher / NEW_WORDS) if (teacher / NEW_WORDS).exists() else cls()


def kind_of(word: Word) -> str:
    return f"{word.upos} {word.feats} {'upper' if word.form[0].isupper() else 'lower'}"


def variation_rounds(train: Sequence[Sentence], *, has_new_words: bool) -> int:
    most = _MAX_ROUNDS if has_new_words else _MAX_ROUNDS_OF_SWAPS
    return min(most, max(0, _ENOUGH_WORDS // count_words(train) - 1))


def variations(train: Sequence[Sentence], new_words: NewWords, *, seed: int) -> Iterator[list[str]]:
    """Each sentence a few times, with new words, or with others that play the same part."""
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for word in (word for sentence in train for word in sentence.words):
        alike[_role(word)].append(word.form)
    for role, forms in alike.items():
        if role[0] in OPEN_CLASSES:  # rare words, which the student knows least, get equal turns
            alike[role] = list(dict.fromkeys(forms))
    proposed = {
        kind: (list(weights), list(accumulate(weight**_FLATTENING for weight in weights.values())))
        for kind, weights in new_words.weights.items()
    }
    chance = random.Random(seed)

    def varied(word: Word) -> str:
        if kind_of(word) in proposed and chance.random() < _NEW_SHARE:
            forms, weights = proposed[kind_of(word)]
            return chance.choices(forms, cum_weights=weights)[0]
        if chance.random() < _SWAPPED_SHARE:
            return chance.choice(alike[_role(word)])
        return word.form

    for _ in range(variation_rounds(train, has_new_words=bool(proposed))):
        for sentence in chance.sample(train, len(train)):
            yield [varied(word) for word in sentence.words]


def _role(word: Word) -> tuple[str, ...]:
    return word.upos, word.xpos, word.feats, word.deprel, "first" if word.id == 1 else ""
