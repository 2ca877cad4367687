"""Split a surface token into its syntactic words without inventing any."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from unicodedata import lookup, name, normalize

from distill.runtime.segmenting.ambiguous_tokens import AmbiguousTokens
from distill.runtime.typography import APOSTROPHES

LONGEST_ENDING = 24
_LONGEST_TOKEN = 100  # a longer one is never cut
_CACHED_TOKENS = 2**15
_IN_ADDRESS = re.compile(r"[/@#]|^www\.")


def _vowel_signs() -> dict[str, str]:
    """Each vowel sign of the scripts of India, as a virama and the vowel's own letter."""
    names = {name(sign, ""): sign for sign in map(chr, range(0x0900, 0x0D80))}
    return {
        sign: lookup(f"{title.split()[0]} SIGN VIRAMA") + names[letter]
        for title, sign in names.items()
        if (letter := title.replace("VOWEL SIGN", "LETTER")) != title and letter in names
    }


_SPELLED_OUT = str.maketrans(_vowel_signs())
_PLAIN_APOSTROPHES = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))
_SIGNS = {letters: sign for sign, letters in _vowel_signs().items()}
_SIGN_LETTERS = re.compile("|".join(_SIGNS))


def rule_key(form: str) -> str:
    """The spelling under which rules are kept: lower case, with plain apostrophes.

    Vowel signs are spelled out, since in Tamil and its kin a word can begin within a syllable.
    """
    if form.isascii():
        return form.lower()
    return form.lower().translate(_PLAIN_APOSTROPHES).translate(_SPELLED_OUT)


@dataclass(frozen=True)
class MultiwordRules:
    """Only a token seen in training may get words that it does not spell, as "zum" does.

    An unseen token is at most cut, by its ending: "Kim's" gives "Kim" and "'s".
    """

    tokens: dict[str, list[str]]  # a token's words; a single word forbids a cut by ending
    # The lengths of the words after the first. A negative one is a hyphen that no word gets.
    endings: dict[str, list[int]]
    ambiguous: list[AmbiguousTokens] = field(default_factory=list)

    def split(self, form: str) -> list[str] | None:
        """The words that a token has where it is split, or None if it is always one word."""
        key = rule_key(form)
        if key not in self.tokens and not key.endswith(self._endings_by_last.get(key[-1:], ())):
            return None  # as nearly every token does
        # UD allows no space in a multiword token.
        if len(form.lower()) != len(form) or len(form.split()) > 1 or len(form) > _LONGEST_TOKEN:
            return None
        words = self.tokens.get(key)
        if words is None:
            return self._cut_by_ending(form, key)
        if len(words) == 1:
            return None
        if lengths := cut_lengths(key, words):
            return _cut(form, lengths)
        if form.isupper() and len(form) > 1:
            words = [word.upper() for word in words]
        elif form[0].isupper():
            words = [words[0].capitalize(), *words[1:]]
        return [normalize("NFC", _with_signs(word)) for word in words]

    @cached_property
    def _endings_by_last(self) -> dict[str, tuple[str, ...]]:
        """The endings, by their last character."""
        found = defaultdict(list)
        for ending in self.endings:
            found[ending[-1:]].append(ending)
        return {last: tuple(endings) for last, endings in found.items()}

    def _cut_by_ending(self, form: str, key: str) -> list[str] | None:
        for start in range(max(1, len(key) - LONGEST_ENDING), len(key)):
            if lengths := self.endings.get(key[start:]):
                stem_length = len(key) - sum(map(abs, lengths))
                # In an address, or after bare punctuation, an ending is there by chance.
                if not _IN_ADDRESS.search(key) and any(map(str.isalnum, key[:stem_length])):
                    stem, *others = _cut(form, [stem_length, *lengths])
                    if "'" in rule_key(stem):  # as "shouldn't" is in "shouldn't've"
                        return [*(self.split(stem) or [stem]), *others]
                    return [stem, *others]
        return None


class TokenSplitter:
    """Applies the rules to sentences. The `exceptions` are tokens that it never splits."""

    def __init__(self, rules: MultiwordRules, exceptions: Collection[str] = ()) -> None:
        def split(form: str) -> list[str] | None:
            return None if form in exceptions else rules.split(form)

        self.split = lru_cache(_CACHED_TOKENS)(split)
        self._ambiguous = {key: group for group in rules.ambiguous for key in group.tokens}

    def split_sentence(self, forms: Sequence[str]) -> list[list[str] | None]:
        """The words of each token, or None where it is one word in this sentence."""
        parts = list(map(self.split, forms))
        if not self._ambiguous:
            return parts
        keys = list(map(rule_key, forms))
        for index, key in enumerate(keys):
            if key in self._ambiguous and not self._ambiguous[key].is_split(keys, index):
                parts[index] = None
        return parts


def cut_lengths(key: str, words: Sequence[str]) -> list[int] | None:
    """As in `MultiwordRules.endings`, but of all the words. None unless they spell the token."""
    if "".join(words) == key:
        return [len(word) for word in words]
    if "-".join(words) == key:  # as in Portuguese "diz-se"
        lengths = [len(words[0])]
        for word in words[1:]:
            lengths += -1, len(word)
        return lengths
    return None


def _cut(form: str, lengths: list[int]) -> list[str]:
    letters, ends = form.translate(_SPELLED_OUT), accumulate(map(abs, lengths), initial=0)
    parts = [_with_signs(letters[start:end]) for start, end in pairwise(ends)]
    return [part for part, length in zip(parts, lengths, strict=True) if length > 0]


def _with_signs(letters: str) -> str:
    return _SIGN_LETTERS.sub(lambda found: _SIGNS[found[0]], letters)
