"""Cutting running text into passages, which give the same sentences apart as together.

The segmenter decides each boundary from the few hundred characters around it. So a short probe
is enough to find where a sentence starts, and a worker that sees the probe's text on both sides
of that cut segments its passage as if it had the whole file. The segmenter never looks past a blank
line, so a cut there needs no probe, and only a character on either side.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from distill.base.errors import InputError
from distill.base.logs import held_warnings
from distill.runtime.parser import Parser
from distill.runtime.segmenting import stream
from distill.runtime.segmenting.segmenter import Segmenter
from distill.ud.sentence import Sentence

_PROBE = 3000  # characters
_CONTEXT = 1000  # at least so many of them lie on either side of a cut
_BETWEEN_PARAGRAPHS = re.compile(r"\S[^\S\n]*\n[^\S\n]*\n\s*\S")
_CHARACTER_IN_WARNING = re.compile(r"(?<=of character )[\d,]+")


@dataclass
class Passage:
    text: str  # with context on both sides
    offset: int  # of `text` in its file
    start: int  # of the passage itself, in `text`
    stop: int

    @property
    def size(self) -> int:
        return len(self.text)

    def read(self, segmenter: Segmenter, max_words: int) -> list[Sentence | InputError]:
        """Its sentences. Their offsets index `text`."""
        segment = partial(self._segment, segmenter, max_words)
        sentences = segment(0, len(self.text))
        if sentences is None:
            # The cut splits a sentence that is too long, or the probe found another boundary.
            sentences = segment(self.start, len(self.text))
        if sentences is None:
            sentences = segment(self.start, self.stop)
        return list(sentences or [])

    def place_in_file(self, warning: str) -> str:
        """The segmenter's warning, with its position counted from the start of the file."""
        return _CHARACTER_IN_WARNING.sub(
            lambda found: f"{int(found[0].replace(',', '')) + self.offset:,}", warning
        )

    def _segment(
        self, segmenter: Segmenter, max_words: int, first: int, last: int
    ) -> list[Sentence] | None:
        """The sentences as they are found in `text[first:last]`. None if one crosses a cut."""
        text = self.text[first:last]
        own = []
        for sentence in segmenter.segment(text, max_words=max_words):
            start, end = first + (sentence.start or 0), first + (sentence.end or 0)
            if start < self.start < end or start < self.stop < end:
                return None
            if self.start <= start < self.stop:
                own.append(sentence)
        if own and self.offset + first > 0 and "# newdoc" in own[0].comments:
            # The segmenter took it for the start of the text.
            own[0].comments.remove("# newdoc")
            own[0].comments.remove("# newpar")
        if first:
            shift_offsets(own, first)
        return own


def shift_offsets(sentences: list[Sentence], n_characters: int) -> None:
    for sentence in sentences:
        for word in sentence.words:
            if word.start is not None and word.end is not None:
                word.start += n_characters
                word.end += n_characters


class _Cut(NamedTuple):
    context_start: int
    position: int  # of the next passage's first sentence
    context_stop: int


class PassageCutter:
    """Takes a text line by line, and gives it out in passages of about `size` characters."""

    def __init__(self, parser: Parser, size: int) -> None:
        self._parser = parser
        self._size = size
        self._parts: list[str] = []
        self._n_characters = 0  # in the parts
        self._offset = 0  # of the parts in the file
        self._start = 0  # of the next passage in the parts; what is before it is context
        self._probe_start = size
        self._max_size = 8 * size

    def feed(self, line: str) -> Iterator[Passage]:
        for start in range(0, len(line), self._size):  # or a huge line would be copied at each cut
            yield from self._add(line[start : start + self._size])

    def _add(self, part: str) -> Iterator[Passage]:
        self._parts.append(part)
        self._n_characters += len(part)
        while self._n_characters >= self._probe_start + _PROBE:
            text = "".join(self._parts)
            self._parts = [text]
            cut = self._find_cut(text)
            if cut is None:
                self._probe_start += _PROBE - 2 * _CONTEXT
                continue
            yield Passage(text[: cut.context_stop], self._offset, self._start, cut.position)
            self._move_on(text, cut.context_start, cut.position)

    def pause(self) -> Iterator[Passage]:
        """A passage of the sentences that are finished, while no more text comes."""
        text = "".join(self._parts)
        arriving = self._parser.segmenter.stream(max_words=self._parser.max_words)
        with held_warnings(stream.__name__):
            finished = [*arriving.feed(text[self._start :]), *arriving.pause()]
        if finished:
            unfinished = text[self._start + (finished[-1].end or 0) :].lstrip()
            stop = len(text) - len(unfinished)
            yield Passage(text, self._offset, self._start, stop)
            self._move_on(text, max(0, stop - _CONTEXT), stop)

    def _move_on(self, text: str, context_start: int, start: int) -> None:
        self._parts = [text[context_start:]]
        self._n_characters -= context_start
        self._offset += context_start
        self._start = start - context_start
        self._probe_start = self._start + self._size
        self._max_size = 8 * self._size

    def rest(self) -> Passage:
        return Passage("".join(self._parts), self._offset, self._start, self._n_characters)

    def _find_cut(self, text: str) -> _Cut | None:
        stop = self._probe_start + _PROBE
        if found := _BETWEEN_PARAGRAPHS.search(text, self._probe_start, stop):
            return _Cut(found.start(), found.end() - 1, found.end())
        # No probe has this many words, so only true ends are found.
        cut = self._last_start(text, self._probe_start, stop, max_words=10 * _PROBE)
        if cut is not None and cut >= self._probe_start + _CONTEXT:
            return _Cut(self._probe_start, cut, stop)
        if self._probe_start < self._max_size:
            return None
        # A text without sentence ends is split at the limit on words, counted from a known start.
        self._max_size *= 2
        cut = self._last_start(text, self._start, stop, max_words=self._parser.max_words)
        return None if cut is None else _Cut(max(self._start, cut - _CONTEXT), cut, stop)

    def _last_start(self, text: str, first: int, last: int, *, max_words: int) -> int | None:
        """The last boundary between sentences in `text[first:last]` with context after it."""
        # The worker that gets this text will give the warnings.
        with held_warnings(stream.__name__):
            sentences = self._parser.segmenter.segment(text[first:last], max_words=max_words)
            starts = [first + (sentence.start or 0) for sentence in sentences]
        return max((start for start in starts[1:] if start <= last - _CONTEXT), default=None)
