"""Counting a treebank's lemmas, compound modifiers and tags, for a lexicon."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from distill.runtime.lemmas.joiners import particles_and_verbs, split_compound
from distill.ud.sentence import Sentence, Word

# UPOS -> form -> its lemmas, commonest first.
RankedLemmas = Mapping[str, Mapping[str, list[str]]]

# A digit, a mention or hashtag, or a word that goes on as in `example.org` or `http://`.
_NUMBER_OR_ADDRESS = re.compile(r"\d|@\w|\w@|(?<!\w)#\w|\w\.\w\w|://")
_MIN_COMPOUND_SHARE = 0.05  # of a part of speech's lemmas


def is_private(text: str) -> bool:
    """Whether it holds a number, a handle or an address, which no lexicon may give away."""
    return _NUMBER_OR_ADDRESS.search(text) is not None


def is_typo(word: Word) -> bool:
    return "Typo=Yes" in word.feats or "CorrectForm=" in word.misc


def count_lemmas(
    sentences: Sequence[Sentence], joiner: str, is_wanted: Callable[[str], bool]
) -> RankedLemmas:
    """The lemmas of the forms that are wanted."""
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for sentence in sentences:
        for word, lemma in zip(sentence.words, gold_lemmas(sentence, joiner), strict=True):
            if lemma and is_wanted(word.form) and not is_private(f"{word.form}\t{lemma}"):
                counts[word.upos][word.form][lemma] += 1
    return {
        upos: {form: [lemma for lemma, _ in seen.most_common()] for form, seen in forms.items()}
        for upos, forms in counts.items()
    }


def count_modifiers(lemmas: RankedLemmas, joiner: str) -> dict[str, dict[str, str]]:
    """For each UPOS that has compounds: how a modifier is written, and how its lemma starts."""
    modifiers = {}
    for upos, forms in lemmas.items():
        parts = [split_compound(form, ranked[0], joiner) for form, ranked in forms.items()]
        seen = Counter((written, modifier) for written, modifier, _ in parts if written)
        if seen.total() >= _MIN_COMPOUND_SHARE * len(parts):
            modifiers[upos] = dict(pair for pair, _ in reversed(seen.most_common()))
    return modifiers


def count_tag_pairs(sentences: Sequence[Sentence]) -> dict[str, dict[str, int]]:
    """For each UPOS, how many words have each XPOS and features, joined by a tab."""
    counts: dict[str, dict[str, int]] = defaultdict(Counter)
    for sentence in sentences:
        for word in sentence.words:
            counts[word.upos][f"{word.xpos}\t{word.feats}"] += 1
    return counts


def gold_lemmas(sentence: Sentence, joiner: str, *, with_typos: bool = False) -> list[str | None]:
    """Each word's lemma, without a separate particle. None where there is none to learn."""
    lemmas = [word.lemma for word in sentence.words]
    if joiner:
        for particle, verb in particles_and_verbs(sentence.words):
            lemmas[verb.id - 1] = lemmas[verb.id - 1].removeprefix(particle.lemma + joiner)
    if not with_typos:
        for word_id in _typos(sentence):
            lemmas[word_id - 1] = "_"
    return [None if lemma == "_" else lemma for lemma in lemmas]


def _typos(sentence: Sentence) -> Iterator[int]:
    """The IDs of typos and of the parts of a word that a space has broken.

    Their lemmas are those of what was meant: "Daniel" in "Daniel Smith@EXAMPLE" has the whole
    address. A word within a multiword token, as "nt" is in "dont", never stands for itself.
    """
    for word in sentence.words:
        if word.deprel == "goeswith" and word.head:
            yield from (word.id, word.head)
        elif is_typo(word):
            tokens = sentence.multiword_tokens
            if not any(token.first < word.id <= token.last for token in tokens):
                yield word.id
