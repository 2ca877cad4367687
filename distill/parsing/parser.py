"""The one class that predicts, over any backend."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any

from distill.base.errors import InputError
from distill.encoding.batches import Batcher, SplitSentence
from distill.encoding.decoding import Decoder
from distill.parsing.backend import Backend
from distill.parsing.inputs import sentence_from_words, without_annotation
from distill.parsing.segmenter import Segmenter
from distill.ud.sentence import Sentence

MAX_WORDS = 5000

# Sentences are sorted by length within a chunk, so larger chunks waste less on padding.
_CHUNK_BATCHES = 32


class Parser:
    """Tags, lemmatises and parses. Get one from `distill.load`.

    It is safe to share between threads. Sent to another process, it reloads itself there.
    """

    def __init__(
        self,
        backend: Backend,
        batcher: Batcher,
        decoder: Decoder,
        segmenter: Segmenter,
        *,
        batch_pieces: int | None = None,
        max_words: int = MAX_WORDS,
        reload: Callable[[], "Parser"] | None = None,
    ) -> None:
        self.segmenter = segmenter
        self.backend_name = backend.name
        self._backend = backend
        self._batcher = batcher
        self._decoder = decoder
        self._batch_pieces = batch_pieces or backend.batch_pieces
        self.max_words = max_words
        self._reload = reload

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reload is None:
            raise TypeError("only a parser that was loaded from a folder can be sent elsewhere")
        return self._reload, ()

    def parse(self, text: str) -> list[Sentence]:
        """Split running text into sentences and words, and annotate them."""
        return list(self.annotate(self._segment(text)))

    def parse_many(self, texts: Iterable[str]) -> Iterator[list[Sentence]]:
        """Yield each text's sentences, lazily and in order. Batches span texts."""
        if isinstance(texts, str):
            raise InputError("parse_many takes several texts; for one, call parse(text)")
        return self._annotate_groups(list(self._segment(text)) for text in texts)

    def parse_tokens(self, sentences: Iterable[Sequence[str]]) -> Iterator[Sentence]:
        """Yield a sentence for each list of words, lazily and in order."""
        if isinstance(sentences, Sequence) and sentences:
            sentence_from_words(sentences[0], max_words=self.max_words)  # a flat list fails at once
        return self.annotate(
            sentence_from_words(forms, max_words=self.max_words) for forms in sentences
        )

    def reannotate(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Annotate blank copies of sentences, such as a test set's."""
        return self.annotate(map(without_annotation, sentences))

    def annotate(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Fill in sentences that have only words, and number those without an id."""
        return (group[0] for group in self._annotate_groups([one] for one in sentences))

    def _segment(self, text: str) -> Iterator[Sentence]:
        if not isinstance(text, str):
            raise InputError(
                f"expected a string, not {text!r:.40}; lists of words go to parse_tokens"
            )
        return self.segmenter.segment(text, max_words=self.max_words)

    def _annotate_groups(self, groups: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """The workers score one chunk while this thread reads and segments the next."""
        numbers = count(1)
        running: deque[tuple[list[list[Sentence]], list[Future[None]]]] = deque()
        pool = ThreadPoolExecutor(self._backend.workers)

        def finish_oldest() -> list[list[Sentence]]:
            chunk, futures = running.popleft()
            for future in futures:
                future.result()
            return chunk

        try:
            for chunk in _chunks(groups, _CHUNK_BATCHES * self._batch_pieces):
                sentences = [sentence for group in chunk for sentence in group]
                for sentence, number in zip(sentences, numbers, strict=False):
                    _ensure_id(sentence, number)
                running.append((chunk, self._submit(sentences, pool)))
                if len(running) > 1:
                    yield from finish_oldest()
            while running:
                yield from finish_oldest()
        finally:
            pool.shutdown(cancel_futures=True)

    def _submit(self, sentences: list[Sentence], pool: ThreadPoolExecutor) -> list[Future[None]]:
        split = [self._batcher.splitter.split(sentence.forms) for sentence in sentences]
        return [
            pool.submit(self._run, [sentences[i] for i in group], [split[i] for i in group])
            for group in self._batcher.plan(split, batch_pieces=self._batch_pieces)
        ]

    def _run(self, sentences: list[Sentence], split: list[SplitSentence]) -> None:
        self._decoder.annotate(sentences, self._backend.score(self._batcher.batch(split)))


def _chunks(groups: Iterable[list[Sentence]], n_words: int) -> Iterator[list[list[Sentence]]]:
    chunk, size = [], 0
    for group in groups:
        chunk.append(group)
        size += 1 + sum(len(sentence.words) for sentence in group)
        if size >= n_words:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _ensure_id(sentence: Sentence, number: int) -> None:
    if sentence.id is None:
        comments = sentence.comments
        at = next(
            (i for i, line in enumerate(comments) if line.startswith("# text")), len(comments)
        )
        comments.insert(at, f"# sent_id = {number}")
