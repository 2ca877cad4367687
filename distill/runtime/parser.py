"""The one class that predicts, over any backend."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NoReturn, Self

from distill.base.errors import InputError, OnError, error_handler
from distill.runtime.batches import Batcher
from distill.runtime.decoding import Decoder
from distill.runtime.kept import Keep, check_kept, kept_columns
from distill.runtime.preparing import USAGE_HINT, sentence_from_words, set_id, without_annotation
from distill.runtime.scheduling import Backend, Group, annotate_groups
from distill.runtime.segmenting.segmenter import Segmenter
from distill.ud.sentence import MAX_WORDS, Sentence
from distill.ud.text_fitting import with_fitting_texts


class Parser:
    """Tags, lemmatises and parses. Get one from `distill.load`.

    It is safe to share between threads, and never reads its folder again. Sent to another
    process, it is loaded anew there, and refuses to parse if the folder has changed.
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
        can_reload: Callable[[], bool] = lambda: False,
        identity: Sequence[str | None] = (),
        files: Sequence[Path] = (),
    ) -> None:
        self.identity = identity  # identifies the model and the options that affect results
        self.files = files  # the files that it was loaded from
        self.segmenter = segmenter
        self.key_tasks = decoder.keys  # the keys of MISC that it writes
        self.backend_name = backend.name
        self.n_threads = backend.workers
        self.can_reload = can_reload  # whether another process would still find it in its folder
        self._backend = backend
        self._batcher = batcher
        self._decoder = decoder
        self._batch_pieces = batch_pieces or backend.batch_pieces
        self.max_words = max_words
        self._reload = reload

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reload is None:
            raise TypeError("only a parser that was loaded from a folder can be sent elsewhere")
        return _unpickle, (self._reload,)

    def __deepcopy__(self, memo: object) -> Self:
        """Parsing changes nothing in a parser, and a real copy would have to read the folder."""
        return self

    def parse(self, text: str) -> list[Sentence]:
        """Split running text into sentences and words, and annotate them.

        Args:
            text: Any amount of it. A blank line always ends a sentence.
        """
        return list(self.annotate(self._segment(text, self.segmenter)))

    def parse_many(
        self, texts: Iterable[str], *, on_error: OnError = None
    ) -> Iterator[list[Sentence]]:
        """Yield each text's sentences, lazily and in order. Batches span texts.

        Args:
            texts: Strings of running text, such as a list or one column of a data frame.
            on_error: "skip" gives a bad text no sentences, with a warning. A function gets each
                such error instead. By default it is raised, after the results before it.
        """
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError("parse_many takes several texts; for one, call parse(text)")
        if isinstance(texts, Mapping):
            raise InputError(
                "parse_many would parse this dict's keys; "
                'call parse_many(data.values()), or parse_many(data["text"])'
            )
        if _is_table(texts):
            raise InputError('parse_many takes one column, as in parse_many(table["text"])')
        prepared = self.segmenter.reading_ahead(texts, lambda text: text)
        groups = _read_each(
            prepared, lambda pair: list(self._segment(*pair)), error_handler(on_error)
        )
        return self.annotate_groups(_numbered_groups(groups))

    def parse_tokens(
        self, sentences: Iterable[Iterable[str]], *, on_error: OnError = None
    ) -> Iterator[Sentence]:
        """Yield a sentence for each list of words, lazily and in order.

        Args:
            sentences: One list of words a sentence. The words are neither split nor joined.
            on_error: "skip" leaves out a bad list, with a warning. A function gets each such
                error instead. By default it is raised, after the results before it.
        """
        if _is_table(sentences) or isinstance(sentences, Mapping):
            raise InputError('parse_tokens takes one column, as in parse_tokens(table["words"])')
        if isinstance(sentences, Sequence) and sentences and isinstance(sentences[0], str):
            raise InputError(f"expected a list of words, not {sentences[0]!r:.40}; {USAGE_HINT}")

        def read(forms: Iterable[str]) -> Group:
            return [sentence_from_words(forms, max_words=self.max_words)]

        groups = _numbered_groups(_read_each(sentences, read, error_handler(on_error)))
        return (sentence for group in self.annotate_groups(groups) for sentence in group)

    def reannotate(self, sentences: Iterable[Sentence], *, keep: Keep = None) -> Iterator[Sentence]:
        """Annotate copies of sentences anew, lazily and in order.

        Args:
            sentences: Such as a test set's, or parsed ones that you have corrected. They are left
                as they are.
            keep: Some of lemma, upos, xpos, feats, head and deprel, as a list or with commas. A
                value in such a column stays, and `_` or a head of `None` is filled.
        """
        columns = kept_columns(keep)

        def copies() -> Iterator[Sentence]:
            for index, sentence in enumerate(sentences):
                try:
                    check_kept(sentence, columns, None)
                except InputError as error:
                    raise _with_item_number(error, index) from None
                yield without_annotation(sentence, columns)

        return self.annotate(copies(), keep=columns)

    def annotate(
        self, sentences: Iterable[Sentence], *, keep: frozenset[str] = frozenset()
    ) -> Iterator[Sentence]:
        """Fill in sentences, lazily and in order, and number those without an id.

        Args:
            sentences: They are changed in place. A `# text` or a `SpaceAfter` that does not fit
                the forms is corrected.
            keep: The columns whose values stay. The sentences must have passed `check_kept`.
        """
        groups = ([sentence] for sentence in numbered(with_fitting_texts(sentences)))
        return (group[0] for group in self.annotate_groups(groups, keep=keep))

    def annotate_groups(
        self, groups: Iterable[Group], *, keep: frozenset[str] = frozenset()
    ) -> Iterator[Group]:
        """As `annotate`, for lists of sentences, whose ids and texts stay as they are."""
        decode = partial(self._decoder.annotate, keep=keep)
        return annotate_groups(groups, self._backend, self._batcher, decode, self._batch_pieces)

    def _segment(self, text: str, segmenter: Segmenter) -> Iterator[Sentence]:
        if isinstance(text, str):
            return segmenter.segment(text, max_words=self.max_words)
        cause = f"expected a string, not {text!r:.40}"
        if isinstance(text, list | tuple):
            cause += "; lists of words go to parse_tokens, and lists of texts to parse_many"
        elif isinstance(text, Mapping):
            cause += '; give the text alone, as in record["text"]'
        raise InputError(cause)


class _FailedParser(Parser):
    """Raises the error that kept a pickled parser from loading, as soon as it is used."""

    def __init__(self, error: InputError) -> None:
        self._error = error

    def __getattr__(self, name: str) -> NoReturn:
        raise self._error


def _unpickle(reload: Callable[[], Parser]) -> Parser:
    """An error while unpickling would kill a pool's worker, and `multiprocessing` would hang."""
    try:
        return reload()
    except InputError as error:
        return _FailedParser(error)


def _is_table(value: object) -> bool:
    """A data frame of pandas or Polars, an Arrow table or a data set of the hub."""
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def _read_each(
    items: Iterable[Any], read: Callable[[Any], Group], on_error: Callable[[InputError], None]
) -> Iterator[Group]:
    """Each item's sentences. An item that is skipped has none."""
    for index, item in enumerate(items):
        try:
            group = read(item)
        except InputError as error:
            on_error(_with_item_number(error, index))
            group = []
        yield group


def _with_item_number(error: InputError, index: int) -> InputError:
    return InputError(f"item {index + 1} (index {index}): {error.cause}")


def numbered(sentences: Iterable[Sentence], *, prefix: str = "") -> Iterator[Sentence]:
    """Give its number as an id to each sentence that has none."""
    for number, sentence in enumerate(sentences, 1):
        if sentence.id is None:
            set_id(sentence, f"{prefix}{number}")
        yield sentence


def _numbered_groups(groups: Iterable[Group]) -> Iterator[Group]:
    numbers = count(1)
    for group in groups:
        for sentence, number in zip(group, numbers, strict=False):
            if sentence.id is None:
                set_id(sentence, str(number))
        yield group
