"""Learning to tell by its neighbours whether an ambiguous token is one word or several.

French "des" is an article in "mange des pommes", and "de les" in "prix des pommes". A treebank has
too few of the words that can stand before it. A corpus has them, before tokens that have only one
of the two readings: "mange une" is like the first, and "prix de" like the second.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import torch
from torch.nn import functional

from distill.runtime.lemmas.counting import is_typo
from distill.runtime.segmenting.ambiguous_tokens import (
    AmbiguousTokens,
    features_at,
    features_before,
)
from distill.runtime.segmenting.multiwords import rule_key
from distill.runtime.word_list import Case, WordList
from distill.ud.sentence import Sentence, Token

_MIN_USES = 3  # of each reading, for a token to be ambiguous
# Of their rarer reading, for such tokens to be worth the space. Fewer are mostly annotators' slips.
_MIN_GROUP_USES, _MIN_GROUP_SHARE = 10, 0.05
_MIN_PURITY = 0.8  # the share of its uses that a stand-in has in its reading
_CORPUS_WEIGHT = 0.3  # of a use in the corpus, against one in the treebank
_DECAY = 0.3  # the L2 penalty on the weights
_MIN_WEIGHT = 0.35  # the smaller ones take most of the space, and decide next to nothing
_STEPS = 60
# A bias for the corpus's examples alone, since the readings have other frequencies there.
_FROM_CORPUS = "corpus"
_ROUGH_TOKEN = re.compile(r"\w+'?|\S")


class _Use(NamedTuple):
    token: Token
    keys: list[str]  # of its sentence
    place: int

    @property
    def is_split(self) -> bool:
        return len(self.token.words) > 1

    @property
    def reading(self) -> str:
        """A split token stands where its first word would, and a whole one where its class does."""
        first = self.token.words[0]
        return f"{first.upos} {first.lemma}" if self.is_split else first.upos


class _Example(NamedTuple):
    features: list[str]
    is_split: bool
    weight: float


def learn_ambiguous_tokens(
    sentences: Sequence[Sentence], lines: Sequence[str], words: WordList
) -> list[AmbiguousTokens]:
    uses = _uses_by_key(sentences)
    groups = _groups(uses)
    ambiguous = set(chain.from_iterable(groups.values()))
    learned = []
    for readings, keys in groups.items():
        examples = [
            _Example(features_at(use.keys, use.place), use.is_split, 1)
            for key in keys
            for use in uses[key]
        ]
        stand_ins = {
            key: is_split
            for is_split, reading in zip((False, True), readings, strict=True)
            for key in uses
            if key not in ambiguous and _stands_in_for(reading, uses[key])
        }
        examples += _corpus_examples(lines, stand_ins)
        features = _public({name for example in examples for name in example.features}, words)
        weights = _logistic_regression(examples, features)
        weights.pop(_FROM_CORPUS, None)
        learned.append(AmbiguousTokens(keys, weights))
    return learned


def _uses_by_key(sentences: Sequence[Sentence]) -> dict[str, list[_Use]]:
    """Without typos, or "its" would be taken for "it's" in edited text too."""
    uses = defaultdict(list)
    for sentence in sentences:
        tokens = sentence.tokens
        keys = [rule_key(token.form) for token in tokens]
        for place, token in enumerate(tokens):
            if not any(map(is_typo, token.words)):
                uses[keys[place]].append(_Use(token, keys, place))
    return uses


def _groups(uses: dict[str, list[_Use]]) -> dict[tuple[str, str], list[str]]:
    """The ambiguous tokens, by their usual readings: whole, and split."""
    groups = defaultdict(list)
    for key, own in uses.items():
        whole = Counter(use.reading for use in own if not use.is_split)
        split = Counter(use.reading for use in own if use.is_split)
        if min(whole.total(), split.total()) >= _MIN_USES:
            groups[whole.most_common(1)[0][0], split.most_common(1)[0][0]].append(key)
    return {
        readings: keys
        for readings, keys in groups.items()
        if _are_both_common([use.is_split for key in keys for use in uses[key]])
    }


def _are_both_common(is_split: list[bool]) -> bool:
    n_rarer = min(is_split.count(True), is_split.count(False))
    return n_rarer >= max(_MIN_GROUP_USES, _MIN_GROUP_SHARE * len(is_split))


def _stands_in_for(reading: str, uses: list[_Use]) -> bool:
    """Whether a token's first word mostly has that class, or that class and lemma."""
    firsts = [use.token.words[0] for use in uses]
    n_right = sum(reading in (word.upos, f"{word.upos} {word.lemma}") for word in firsts)
    return n_right > _MIN_PURITY * len(uses)


def _corpus_examples(lines: Sequence[str], stand_ins: dict[str, bool]) -> list[_Example]:
    """`stand_ins` says of each whether it is like the split reading."""
    counts: Counter[tuple[str, str, bool]] = Counter()
    for line in lines:
        keys = _ROUGH_TOKEN.findall(rule_key(line))
        for key, (earlier, previous) in zip(keys, pairwise(["", "", *keys]), strict=False):
            if key in stand_ins:
                counts[earlier, previous, stand_ins[key]] += 1
    return [
        _Example([_FROM_CORPUS, *features_before(earlier, previous)], is_split, _CORPUS_WEIGHT * n)
        for (earlier, previous, is_split), n in counts.items()
    ]


def _logistic_regression(examples: list[_Example], names: Iterable[str]) -> dict[str, float]:
    """The weights of the features with these names, but for the small ones."""
    features = sorted(names)
    numbers = {name: number for number, name in enumerate(features)}
    rows = [[numbers[name] for name in example.features if name in numbers] for example in examples]
    indices = torch.tensor(list(chain.from_iterable(rows)))
    offsets = torch.tensor(list(accumulate(map(len, rows[:-1]), initial=0)))
    targets = torch.tensor([float(example.is_split) for example in examples])
    importance = torch.tensor([float(example.weight) for example in examples])
    weights = torch.zeros(len(features), 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        log_odds = functional.embedding_bag(indices, weights, offsets, mode="sum")[:, 0]
        total = functional.binary_cross_entropy_with_logits(
            log_odds, targets, importance, reduction="sum"
        )
        total = total + _DECAY / 2 * weights.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    fitted = zip(features, weights[:, 0].tolist(), strict=True)
    return {name: round(weight, 1) for name, weight in fitted if abs(weight) > _MIN_WEIGHT}


def _public(features: set[str], words: WordList) -> Iterator[str]:
    """Those that may be stored as text: no number, no name and no rare word."""
    for feature in features:
        text = feature.partition(" ")[2]
        if any(map(str.isdigit, text)):
            continue
        is_word = text[:1].isalpha()
        if not is_word or words.usual_case(text.rstrip("'")) == Case.LOWER:
            yield feature
