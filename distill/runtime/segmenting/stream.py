"""Segmenting a text of any length, a window at a time and as it arrives."""

import logging
from collections.abc import Callable, Generator, Iterator

import numpy as np

from distill.runtime.segmenting.boundaries import Boundaries
from distill.runtime.segmenting.limits import check_text, too_long
from distill.runtime.segmenting.multiwords import TokenSplitter
from distill.runtime.segmenting.sentences import TokenColumns
from distill.runtime.segmenting.spacing import (
    has_blank_line,
    misc_for_last_token,
    misc_for_space_after,
    with_mark,
)
from distill.runtime.segmenting.tidy_text import FULL_STOPS, NfcConverter, refuse_surrogates
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

_WINDOW = 16_384  # characters; it doubles for as long as it holds no whole sentence
_MARGIN = 400  # a window's first and last characters are only context
_CLOSING_MARKS = "\"'”’»)」』"


class SentenceStream:
    """Segments one text. Take all the sentences of one call before you make the next."""

    def __init__(
        self,
        find: Callable[[str], Boundaries],
        splitter: TokenSplitter | None,
        *,
        max_words: int,
        check_cancelled: Callable[[], None] | None = None,
    ) -> None:
        self._find = find
        self._splitter = splitter
        self._max_words = max_words
        self._check_cancelled = check_cancelled
        self._nfc = NfcConverter()
        self._text = ""  # a little context, and then what has not been emitted yet
        self._arrived: list[str] = []  # the parts that are yet to be joined to it
        self._n_dropped = 0  # characters before `_text`
        self._done = 0  # in `_text`
        self._n_waiting = 0  # characters
        self._window = _WINDOW
        self._space_after_last: str | None = None  # None until a sentence has been emitted
        self._has_warned = False

    def feed(self, lines: str) -> Iterator[Sentence]:
        """Take whole lines with their ends. If they are refused, the stream stays as it was."""
        self._add(lines)
        return self._emit_windows()

    def pause(self) -> Iterator[Sentence]:
        """The sentences that are finished, while no more text comes. An unfinished one waits."""
        self._join_arrived()
        text = self._text.rstrip()
        has_full_stop = text.rstrip(_CLOSING_MARKS)[-1:] in FULL_STOPS
        is_finished = has_full_stop or has_blank_line(self._text[len(text) :])
        return self._emit_until(len(self._text), is_finished=is_finished)

    def end_paragraph(self) -> Iterator[Sentence]:
        """All that is left, as at the end of the text."""
        self._join_arrived()
        yield from self._emit_until(len(self._text), is_finished=True)
        self._drop(self._done)

    def one_sentence(self, text: str) -> Iterator[Sentence]:
        """All of `text` as one sentence, without marks for its layout. It may be blank."""
        self._add(text)
        self._join_arrived()
        while True:
            self._before_window()
            stop = min(self._window, len(self._text))
            if not self._text[:stop].strip():
                n_tokens = 0
            else:
                columns, _ = self._tokens(stop)
                n_tokens = len(columns.forms)
                if columns.n_fitting(0, n_tokens, self._max_words) < n_tokens:
                    raise too_long(self._max_words)
            if stop == len(self._text):
                break
            self._window *= 4
        if n_tokens:
            columns.miscs = [misc if misc == "SpaceAfter=No" else "_" for misc in columns.miscs]
            yield columns.sentence(0, n_tokens)

    def _add(self, text: str) -> None:
        refuse_surrogates(text)
        check_text(text)
        self._arrived.append(self._nfc.compose(text))
        self._n_waiting += len(self._arrived[-1])

    def _join_arrived(self) -> None:
        if self._arrived:
            self._drop(max(0, self._done - _MARGIN))
            self._text += "".join(self._arrived)
            self._arrived = []

    def _drop(self, n_characters: int) -> None:
        self._text = self._text[n_characters:]
        self._n_dropped += n_characters
        self._done -= n_characters
        self._nfc.forget(self._n_dropped)

    def _before_window(self) -> None:
        if self._check_cancelled:
            self._check_cancelled()

    def _emit_windows(self) -> Iterator[Sentence]:
        while self._n_waiting > self._window:
            self._join_arrived()
            before = self._done
            yield from self._emit_until(before + self._window, is_finished=False, margin=_MARGIN)
            self._window = _WINDOW if self._done > before else 2 * self._window

    def _emit_until(self, stop: int, *, is_finished: bool, margin: int = 0) -> Iterator[Sentence]:
        """Emit the sentences that end at least `margin` characters before `stop`.

        Unless the text `is_finished` there, the last token is not known to end anything.
        """
        self._before_window()
        if not self._text[self._done : stop].strip():
            return
        columns, found = self._tokens(stop)
        n_final = len(found.ends)
        if not is_finished:
            n_final = min(n_final - 1, int(found.ends.searchsorted(stop - margin, "right")))
        first = 0
        for last in np.flatnonzero(found.ends_sentence[:n_final]).tolist():
            first = yield from self._split_if_long(columns, first, last + 1)
            yield self._emit(columns, first, last + 1)
            first = last + 1
        yield from self._split_if_long(columns, first, n_final)

    def _tokens(self, stop: int) -> tuple[TokenColumns, Boundaries]:
        """Those from where we are up to `stop`, found with the text before them in view."""
        start = max(0, self._done - _MARGIN)
        window = self._text[start:stop]
        if "\r" in window:
            window = window.replace("\r\n", " \n").replace("\r", "\n")
        starts, ends, ends_sentence = self._find(window)
        rest = window[self._done - start :]
        resume = len(window) - len(rest.lstrip())
        is_new = ends > resume
        found = Boundaries(
            np.maximum(starts[is_new], resume) + start, ends[is_new] + start, ends_sentence[is_new]
        )
        columns = TokenColumns(self._text, found.starts, found.ends, self._splitter, self._given)
        return columns, found

    def _given(self, positions: np.ndarray) -> np.ndarray:
        return self._nfc.given(positions + self._n_dropped)

    def _split_if_long(
        self, columns: TokenColumns, first: int, stop: int
    ) -> Generator[Sentence, None, int]:
        """Emit full sentences until the tokens up to `stop` fit in one. Returns its first."""
        while (size := max(1, columns.n_fitting(first, stop, self._max_words))) < stop - first:
            sentence = self._emit(columns, first, first + size)
            if not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "Found no sentence end within %s words of character %s; splitting there.",
                    f"{self._max_words:,}",
                    f"{sentence.words[0].start:,}",
                )
            yield sentence
            first += size
        return first

    def _emit(self, columns: TokenColumns, first: int, stop: int) -> Sentence:
        """A sentence with its marks for paragraphs and spaces, past which we then move."""
        space_before = self._text[self._done : columns.starts[first]]
        is_last = stop == len(columns.starts)
        done = len(self._text) if is_last else columns.starts[stop]
        space_after = self._text[columns.ends[stop - 1] : done]
        mark = misc_for_last_token if is_last else misc_for_space_after
        columns.miscs[stop - 1] = mark(space_after)
        if space_before:
            columns.miscs[first] = with_mark(columns.miscs[first], "SpacesBefore", space_before)

        sentence = columns.sentence(first, stop)
        if self._space_after_last is None:
            sentence.comments[:0] = "# newdoc", "# newpar"
        elif has_blank_line(self._space_after_last + space_before):
            sentence.comments.insert(0, "# newpar")
        self._space_after_last = space_after
        self._n_waiting -= done - self._done
        self._done = done
        return sentence
