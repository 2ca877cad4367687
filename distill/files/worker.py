"""What a worker process does: chunks go in, and their sentences come out as text."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from distill.base.errors import InputError
from distill.base.logs import held_warnings
from distill.base.pauses import Pause
from distill.files.chunks import Chunk, Items
from distill.files.output_formats import ResultForm
from distill.files.passages import Passage, shift_offsets
from distill.runtime.load import load
from distill.runtime.parser import Parser
from distill.runtime.segmenting import stream
from distill.ud import conllu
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


def parse_in_worker(
    chunks: list[tuple[int, Chunk]],
    spec: ParserSpec,
    form: ResultForm,
    keep: frozenset[str],
    fetch_files: FetchFiles | None = None,
) -> list[ChunkResult]:
    global _loaded
    if _loaded is None or _loaded[0] != spec:
        _loaded = spec, spec.load(fetch_files)
    return parse_chunks(chunks, _loaded[1], form, keep)


def parse_chunks(
    chunks: list[tuple[int, Chunk]], parser: Parser, form: ResultForm, keep: frozenset[str]
) -> list[ChunkResult]:
    """One task. Each chunk comes with the number of its file, and all share their batches."""
    read = []
    for (file_number, chunk), segmenter in parser.segmenter.reading_ahead(chunks, _running_text):
        # The first process logs them, in their turn.
        with held_warnings(stream.__name__, conllu.__name__) as warnings:
            items = chunk.read(segmenter, parser.max_words)
        if isinstance(chunk, Passage):
            warnings = [chunk.place_in_file(warning) for warning in warnings[:1]]
        read.append((file_number, chunk, items, warnings))
    # Each by itself, or the next file's `# newdoc` would change this one's last `SpaceAfter`.
    groups = (list(with_fitting_texts(_sentences_in(items))) for _, _, items, _ in read)
    list(parser.annotate_groups(groups, keep=keep))  # in place
    return [
        ChunkResult(number, _as_texts(chunk, items, form), warnings, isinstance(chunk, Passage))
        for number, chunk, items, warnings in read
    ]


def _running_text(numbered: tuple[int, Chunk]) -> str:
    _, chunk = numbered
    return chunk.text if isinstance(chunk, Passage) else ""


def _is_conllu(chunk: Chunk) -> bool:
    return isinstance(chunk, Items) and chunk.reader is not None and chunk.reader.kind == "conllu"


def _sentences_in(items: list[Sentence | InputError]) -> list[Sentence]:
    return [item for item in items if isinstance(item, Sentence)]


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
