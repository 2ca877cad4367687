"""From a stretch of text and the boundaries of its tokens, to sentences of words."""

from collections.abc import Callable

import numpy as np

from distill.runtime.segmenting.multiwords import TokenSplitter
from distill.runtime.segmenting.spacing import misc_for_space_after, with_mark
from distill.runtime.segmenting.tidy_text import single_spaced
from distill.runtime.segmenting.units import code_points
from distill.ud.columns import LazySentence
from distill.ud.sentence import MultiwordToken, Sentence


class TokenColumns:
    """A list for each column of a window's tokens. Work by the column is far quicker in Python."""

    def __init__(
        self,
        text: str,
        starts: np.ndarray,
        ends: np.ndarray,
        splitter: TokenSplitter | None,
        given: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`given` turns positions in `text` into the offsets that words get."""
        self._text = text
        self.starts: list[int] = starts.tolist()
        self.ends: list[int] = ends.tolist()
        self._given_starts: list[int] = given(starts).tolist()
        self._given_ends: list[int] = given(ends).tolist()
        self.forms = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        # The caller sets the last token's MISC, since only it knows what follows.
        self.miscs = ["_"] * len(self.forms)
        for index in _without_one_space_after(text, starts, ends):
            space = text[self.ends[index] : self.starts[index + 1]]
            self.miscs[index] = misc_for_space_after(space)
        self._splitter = splitter
        # The most words that each token can have. Its sentence may yet keep it whole.
        self._parts = list(map(splitter.split, self.forms)) if splitter else []

    def n_fitting(self, first: int, stop: int, max_words: int) -> int:
        """How many of the tokens from `first` up to `stop` make at most so many words."""
        parts = self._parts[first:stop]
        if not any(parts):
            return min(stop - first, max_words)
        n_words = np.cumsum([len(words) if words else 1 for words in parts])
        return int(n_words.searchsorted(max_words, side="right"))

    def sentence(self, first: int, stop: int) -> Sentence:
        given_text = self._text[self.starts[first] : self.ends[stop - 1]]
        text = single_spaced(given_text)
        forms, miscs = self.forms[first:stop], self.miscs[first:stop]
        if text != given_text:
            _tidy_forms(forms, miscs)
        starts, ends = self._given_starts[first:stop], self._given_ends[first:stop]
        multiword_tokens = []
        if self._splitter and any(self._parts[first:stop]):
            n_added = 0
            for index, words in enumerate(self._splitter.split_sentence(self.forms[first:stop])):
                if words:
                    at, size = index + n_added, len(words)
                    multiword = MultiwordToken(at + 1, at + size, forms[at], misc=miscs[at])
                    multiword_tokens.append(multiword)
                    forms[at : at + 1], miscs[at : at + 1] = words, ["_"] * size
                    starts[at:at], ends[at:at] = [starts[at]] * (size - 1), [ends[at]] * (size - 1)
                    n_added += size - 1
        return LazySentence.of(
            forms,
            [f"# text = {text}"],
            miscs=miscs,
            offsets=(starts, ends),
            multiword_tokens=multiword_tokens,
        )


def _without_one_space_after(text: str, starts: np.ndarray, ends: np.ndarray) -> list[int]:
    """The tokens that something else separates from the next."""
    if not len(starts):
        return []
    codes = code_points(text[starts[0] : ends[-1]])
    is_plain = (starts[1:] == ends[:-1] + 1) & (codes[ends[:-1] - starts[0]] == ord(" "))
    return np.flatnonzero(~is_plain).tolist()


def _tidy_forms(forms: list[str], miscs: list[str]) -> None:
    """A form may hold a space, as in Vietnamese, but neither a line break nor two spaces."""
    for index, form in enumerate(forms):
        if not form.isalnum() and single_spaced(form) != form:
            forms[index] = single_spaced(form)
            miscs[index] = with_mark(miscs[index], "SpacesInToken", form)
