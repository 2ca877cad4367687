"""What a worker process does: chunks go in, and their sentences come out as text."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from distill.base.errors import InputError
from distill.base.pauses import Pause
from distill.files.chunks import Chunk, Items
from distill.files.output_formats import ResultForm
from distill.files.passages import Passage, shift_offsets
from distill.runtime.load import load
from distill.runtime.parser import Parser
from distill.ud.sentence import Sentence
from distill.ud.text_fitting import with_fitting_texts

FetchFiles = Callable[[], dict[str, bytes]]


class Parsed(NamedTuple):
    """A sentence's text in two parts, since only the main process knows its id and document."""

    comments: list[str]
    body: str  # all of its text but the comments, or but the id and the document
    # The body without a final `SpaceAfter=No`, in case the next chunk starts a paragraph.
    body_at_paragraph_end: str | None = None


class ChunkResult(NamedTuple):
    file_number: int
    items: Sequence[Parsed | InputError | Pause]
    warnings: list[str]
    is_running_text: bool


@dataclass(frozen=True)
class ParserSpec:
    """All that a worker needs to load the main process's parser."""

    folder: Path
    settings: dict[str, Any]  # for `load`
    identity: list[str | None]

    @classmethod
    def of(cls, parser: Parser) -> Self:
        try:
            _, (reload,) = parser.__reduce__()
        except TypeError as error:
            raise InputError(str(error)) from None
        return cls(reload.args[0], reload.keywords, list(parser.identity))

    def load(self, fetch_files: FetchFiles | None) -> Parser:
        """On one thread. A node that cannot see the folder fetches its files instead."""
        settings: dict[str, Any] = self.settings | {"threads": 1}
        if fetch_files is None:
            parser = load(self.folder, **settings)
        else:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
                for name, content in fetch_files().items():
                    Path(copy, name).write_bytes(content)
                parser = load(copy, **settings)
        if list(parser.identity) != self.identity:
            raise InputError("has changed since it was loaded; load it again", self.folder)
        return parser


_loaded: tuple[ParserSpec, Parser] | None = None  # a worker keeps its parser between tasks


def parse_chunks(
    chunks: list[tuple[int, Chunk]],
    spec: ParserSpec,
    form: ResultForm,
    keep: frozenset[str],
    fetch_files: FetchFiles | None = None,
) -> list[ChunkResult]:
    """One task. Each chunk comes with the number of its file."""
    global _loaded
    if _loaded is None or _loaded[0] != spec:
        _loaded = spec, spec.load(fetch_files)
    parser = _loaded[1]

    read = []
    from_text: list[Sentence] = []
    for file_number, chunk in chunks:
        with _collected_warnings() as warnings:
            items = chunk.read(parser)
        if isinstance(chunk, Passage):
            warnings = [chunk.place_in_file(warning) for warning in warnings[:1]]
        read.append((file_number, chunk, items, warnings))
        if _is_conllu(chunk):
            # Alone, or the next file's `# newdoc` would change this one's last `SpaceAfter`.
            _annotate(parser, _sentences_in(items), keep)
        else:
            from_text += _sentences_in(items)
    _annotate(parser, from_text, keep)  # together, so that small files share batches

    return [
        ChunkResult(number, _as_texts(chunk, items, form), warnings, isinstance(chunk, Passage))
        for number, chunk, items, warnings in read
    ]


def _is_conllu(chunk: Chunk) -> bool:
    return isinstance(chunk, Items) and chunk.reader is not None and chunk.reader.kind == "conllu"


def _sentences_in(items: list[Sentence | InputError]) -> list[Sentence]:
    return [item for item in items if isinstance(item, Sentence)]


def _annotate(parser: Parser, sentences: list[Sentence], keep: frozenset[str]) -> None:
    """In place, and without the ids that the parser gives: those count within one call."""
    without_id = [sentence for sentence in sentences if sentence.id is None]
    for _ in parser.annotate(sentences, keep=keep):
        pass
    for sentence in without_id:
        sentence.comments.remove(f"# sent_id = {sentence.id}")


def _as_texts(
    chunk: Chunk, items: list[Sentence | InputError], form: ResultForm
) -> list[Parsed | InputError]:
    sentences = _sentences_in(items)
    if form.output != "conllu" and isinstance(chunk, Passage):  # CoNLL-U has no offsets
        shift_offsets(sentences, chunk.offset)

    def as_text(sentence: Sentence) -> Parsed:
        comments, body = list(sentence.comments), form.body_of(sentence)
        if sentence is not sentences[-1] or not _is_conllu(chunk):
            return Parsed(comments, body)
        list(with_fitting_texts([sentence, Sentence([], ["# newpar"])]))
        return Parsed(comments, body, form.body_of(sentence))

    return [as_text(item) if isinstance(item, Sentence) else item for item in items]


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """Nobody reads a worker's log, so the main process repeats its warnings."""
    logger, collector = logging.getLogger("distill"), _WarningCollector()
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)
