"""Running text to sentences, tokens and words."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, repeat
from pathlib import Path
from typing import Self

from distill.formats.folders import SEGMENTER_CONFIG, SEGMENTER_GRAPH, WORD_LIST
from distill.formats.older.folders import UDPIPE_SEGMENTER, has_udpipe_segmenter
from distill.runtime.segmenting.boundaries import Boundaries, BoundaryFinder
from distill.runtime.segmenting.config import SegmenterConfig
from distill.runtime.segmenting.exceptions import FinderWithExceptions
from distill.runtime.segmenting.multiwords import MultiwordRules, TokenSplitter
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.segmenting.plain_finder import PlainFinder
from distill.runtime.segmenting.short_texts import Item, PrefetchedFinder, in_groups
from distill.runtime.segmenting.stream import SentenceStream
from distill.runtime.word_list import NO_WORD_LIST, WordList
from distill.ud.sentence import MAX_WORDS, Sentence


class Segmenter:
    """Splits text as its treebank does. Safe to share between threads."""

    def __init__(
        self,
        finder: BoundaryFinder,
        multiwords: MultiwordRules,
        exceptions: Collection[str] = (),
        words: WordList = NO_WORD_LIST,
    ) -> None:
        """`exceptions` are tokens that are never split, and never end a sentence."""
        self._finder: BoundaryFinder = PlainFinder(finder, words)
        if exceptions:
            self._finder = FinderWithExceptions(self._finder, exceptions)
        # UDPipe's boundaries depend on where its window starts, so its texts stay as they are.
        self.may_cut_and_join = isinstance(finder, NetworkSegmenter)
        self._splitter: TokenSplitter | None = None
        if multiwords.tokens or multiwords.endings:
            self._splitter = TokenSplitter(multiwords, exceptions)

    @classmethod
    def load(cls, folder: Path, exceptions: Collection[str] = ()) -> Self:
        """The segmenter of a model's folder."""
        if has_udpipe_segmenter(folder):
            udpipe = _UDPipeFinder(folder / UDPIPE_SEGMENTER)
            return cls(udpipe, udpipe.multiwords, exceptions)
        config = SegmenterConfig.read(folder / SEGMENTER_CONFIG)
        words = WordList.load(folder / WORD_LIST)
        network = NetworkSegmenter(folder / SEGMENTER_GRAPH, config, words)
        return cls(network, config.multiwords, exceptions, words)

    def segment(
        self,
        text: str,
        *,
        one_sentence: bool = False,
        max_words: int = MAX_WORDS,
        check_cancelled: Callable[[], None] | None = None,
    ) -> Iterator[Sentence]:
        """The sentences of `text`, lazily, with offsets into it and marks for its layout.

        A blank line ends a sentence, and a sentence is split at `max_words` with a warning.
        With `one_sentence` nothing ends it, and more than `max_words` is an error.
        `check_cancelled` is called before each window of text, and may raise to end the work.
        """
        stream = SentenceStream(
            self._finder.find, self._splitter, max_words=max_words, check_cancelled=check_cancelled
        )
        if one_sentence:
            return stream.one_sentence(text)
        return chain(stream.feed(text), stream.end_paragraph())

    def reading_ahead(
        self, items: Iterable[Item], text_of: Callable[[Item], object]
    ) -> Iterator[tuple[Item, Self]]:
        """Each item, with a segmenter for its text. Short texts are segmented in batches."""
        for group in in_groups(items, text_of):
            prepared = copy(self)
            if self.may_cut_and_join:
                prepared._finder = PrefetchedFinder(self._finder, map(text_of, group))
            yield from zip(group, repeat(prepared))

    def split_tokens(self, forms: Sequence[str]) -> list[list[str] | None]:
        """The words of each multiword token of a sentence, and None for its other tokens."""
        return self._splitter.split_sentence(forms) if self._splitter else [None] * len(forms)

    def stream(self, *, max_words: int = MAX_WORDS) -> SentenceStream:
        """For text that arrives a line at a time."""
        return SentenceStream(self._finder.find, self._splitter, max_words=max_words)


class _UDPipeFinder:
    """A UDPipe tokenizer as a `BoundaryFinder`."""

    def __init__(self, path: Path) -> None:
        from distill.formats.older.udpipe import UDPipeTokenizer  # few models need UDPipe

        self._tokenizer = UDPipeTokenizer(path)
        self.multiwords = MultiwordRules(**self._tokenizer.multiword_rules)

    def find(self, text: str) -> Boundaries:
        offsets, ends_token, ends_sentence = self._tokenizer.mark_ends(text)
        return Boundaries.from_marks(offsets, offsets + 1, ends_token, ends_sentence)
