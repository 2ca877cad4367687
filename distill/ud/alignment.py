"""Pairing the words of two analyses of one text, by the rules of the CoNLL 2018 shared task."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from distill.base.errors import InputError
from distill.ud.conllu import line_of_word
from distill.ud.sentence import Sentence

_SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's category Zs


class Slot(NamedTuple):
    """Where a word lies. The words of a multiword token all have that token's span."""

    start: int
    end: int
    shared: bool
    form: str  # in lower case


class Layout:
    """Sentences laid end to end, with spans that index their text without its spaces."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.sentence_spans: list[tuple[int, int]] = []
        self.token_spans: list[tuple[int, int]] = []
        self.slots: list[Slot] = []
        forms = []
        start = end = 0
        for sentence in sentences:
            sentence_start = end
            multiword = {token.first: token for token in sentence.multiword_tokens}
            shared_until = 0
            for number, word in enumerate(sentence.words, 1):
                if number > shared_until:
                    token = multiword.get(number)
                    shared_until = token.last if token else 0
                    forms.append(_SPACES.sub("", (token or word).form))
                    start, end = end, end + len(forms[-1])
                    self.token_spans.append((start, end))
                form = word.form if shared_until else forms[-1]
                self.slots.append(Slot(start, end, shared_until > 0, form.lower()))
            self.sentence_spans.append((sentence_start, end))
        self.text = "".join(forms)

    def describe(self, offset: int) -> str:
        """The words from `offset` on, and where to find them."""
        if offset >= len(self.text):
            return f"ends after {len(self.sentences)} sentence(s)"
        index = bisect_right(self.sentence_spans, offset, key=lambda span: span[1])
        sentence = self.sentences[index]
        n_before = sum(len(earlier.words) for earlier in self.sentences[:index])
        first = bisect_right(self.slots, offset, key=lambda slot: slot.end) - n_before
        line = line_of_word(sentence, first + 1)
        place = f"sentence {index + 1}" + ("" if line is None else f", line {line}")
        return f"has {' '.join(sentence.forms[first : first + 4])[:60]!r} in {place}"


def align(gold: Layout, predicted: Layout) -> list[tuple[int, int]]:
    """Pairs of indices of a gold word and the predicted word that stands for it."""
    if gold.text != predicted.text:
        characters = enumerate(zip_longest(gold.text, predicted.text))
        offset = next(offset for offset, (a, b) in characters if a != b)
        raise InputError(
            f"the texts differ: the gold file {gold.describe(offset)}, "
            f"but the predicted file {predicted.describe(offset)}"
        )
    if gold.slots == predicted.slots:
        return [(index, index) for index in range(len(gold.slots))]
    return list(_pair_slots(gold.slots, predicted.slots))


def _pair_slots(left: list[Slot], right: list[Slot]) -> Iterator[tuple[int, int]]:
    """Plain words pair up by their span, and words around multiword tokens by their form."""
    i = j = 0
    while i < len(left) and j < len(right):
        a, b = left[i], right[j]
        if a.shared or b.shared:
            # A plain word that starts before the multiword token stays out of its stretch.
            i += not a.shared and a.start < b.start
            j += not b.shared and b.start < a.start
            stop_i, stop_j = _end_of_stretch(left, right, i, j, a.end if a.shared else b.end)
            for x, y in _common_forms(left[i:stop_i], right[j:stop_j]):
                yield i + x, j + y
            if (stop_i, stop_j) == (i, j):  # a multiword token of nothing but spaces
                stop_i, stop_j = i + a.shared, j + b.shared
            i, j = stop_i, stop_j
        elif (a.start, a.end) == (b.start, b.end):
            yield i, j
            i, j = i + 1, j + 1
        elif b.start < a.start:
            j += 1
        else:
            i += 1


def _end_of_stretch(
    left: list[Slot], right: list[Slot], i: int, j: int, limit: int
) -> tuple[int, int]:
    """Take words in text order until no multiword token reaches across the end."""

    def inside(slots: list[Slot]) -> bool:
        return any(slot.start < limit if slot.shared else slot.end <= limit for slot in slots)

    while inside(heads := left[i : i + 1] + right[j : j + 1]):
        first = min(heads, key=lambda slot: slot.start)
        if i < len(left) and first is left[i]:
            i += 1
        else:
            j += 1
        if first.shared:
            limit = max(limit, first.end)
    return i, j


def _common_forms(left: list[Slot], right: list[Slot]) -> Iterator[tuple[int, int]]:
    """A longest common subsequence. At a tie the gold word is the one passed over."""
    # ahead[x][y] is the length of the best match of left[x:] with right[y:].
    ahead = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]
    for x in range(len(left) - 1, -1, -1):
        for y in range(len(right) - 1, -1, -1):
            same = left[x].form == right[y].form
            ahead[x][y] = ahead[x + 1][y + 1] + 1 if same else max(ahead[x + 1][y], ahead[x][y + 1])
    x = y = 0
    while ahead[x][y]:
        if left[x].form == right[y].form:
            yield x, y
            x, y = x + 1, y + 1
        elif ahead[x + 1][y] < ahead[x][y]:
            y += 1
        else:
            x += 1
