"""Cutting an input into chunks whose sentences a worker can find without the rest of the file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from distill.base.errors import InputError, stop_at
from distill.base.pauses import Pause
from distill.integrations.ray_passages import Passage, PassageCutter
from distill.parsing.engines import Work
from distill.parsing.inputs import declares_columns, read_sentences
from distill.parsing.kinds import RECORD_KINDS
from distill.parsing.parser import Parser
from distill.parsing.records import Record
from distill.parsing.source import ReadOptions, Source
from distill.parsing.tables import NumberedLine
from distill.segmenting.limits import check_text
from distill.segmenting.tidy_text import refuse_surrogates
from distill.ud.sentence import Sentence

CHUNK_SIZE = 2**17  # characters of text, or as much work: a second or a few on one core
_ITEM_SIZE = 16  # what a record or an error counts for, however short it is
_CHARACTERS_A_WORD = 6
_MAX_WAITING_ERRORS = 10_000
_HEADER_LINE = -2  # the number of a line that is repeated from an earlier chunk

_Item = NumberedLine | Record | Sentence | InputError


@dataclass
class Items:
    """Lines, records or ready sentences, with the errors that were met between them."""

    path: str | Path
    kind: str | None  # None for ready sentences
    options: ReadOptions
    items: list[_Item]
    size: int = 0

    def read(self, parser: Parser) -> list[Sentence | InputError]:
        if self.kind is None:
            return [item for item in self.items if isinstance(item, Sentence | InputError)]
        found: list[Sentence | InputError] = []

        def on_error(error: InputError) -> None:
            if error.line != _HEADER_LINE:
                found.append(error)

        source = _ReplayedSource(self, self.kind, on_error)
        try:
            for item in read_sentences(source, parser.segmenter, parser.max_words):
                if isinstance(item, Sentence):
                    found.append(item)
        except InputError as error:
            found.append(error)
        return found


Chunk = Items | Passage


class _ReplayedSource(Source):
    """Gives a chunk's items to the usual readers, as if they came from the file."""

    def __init__(self, chunk: Items, kind: str, on_error: Callable[[InputError], None]) -> None:
        options = ReadOptions(kind, chunk.options.encoding, keep=chunk.options.keep)
        super().__init__(chunk.path, options, on_error)
        self._items = chunk.items

    def _open(self) -> list[str]:
        return []

    def lines(self) -> Iterator[NumberedLine]:
        for item in self._items:
            if isinstance(item, InputError):
                raise item  # between lines, only the end of a damaged file is an error
            if isinstance(item, tuple) and not isinstance(item, Record):
                yield item

    def records(self) -> Iterator[Record]:
        for item in self._items:
            if isinstance(item, InputError):
                self._on_error(item)
            elif isinstance(item, Record):
                yield item


def cut_file(path: str | Path, work: Work, *, cuts_text: bool) -> Iterator[Chunk]:
    """At least one chunk. Errors travel in the chunks, so that they are reported in their turn.

    Without `cuts_text`, running text is segmented here and only parsed by the workers.
    """
    errors: list[InputError] = []

    def on_error(error: InputError) -> None:
        if work.on_error is stop_at or len(errors) == _MAX_WAITING_ERRORS:
            work.on_error(error)
        else:
            errors.append(error)

    try:
        source = Source(path, work.options, on_error)
    except InputError as error:
        yield Items(path, None, work.options, [error], _ITEM_SIZE)
        return
    parser = work.parser
    kind: str | None = source.kind
    items: Iterable[_Item | Passage | Pause]
    if kind == "text" and cuts_text:
        kind, items = None, _passages(source, parser)
    elif kind == "text":
        kind, items = None, read_sentences(source, parser.segmenter, parser.max_words)
    elif kind == "conllu":
        items = _without_endless_blocks(source.lines(), parser.max_words)
    elif kind in RECORD_KINDS:
        items = source.records()
    else:
        items = source.lines()
    yield from _chunks(_with_errors(items, errors), path, kind, work.options)


def _with_errors(
    items: Iterable[_Item | Passage | Pause], errors: list[InputError]
) -> Iterator[_Item | Passage]:
    """Reading the items adds to `errors`, or ends with one."""
    try:
        for item in items:
            yield from errors
            errors.clear()
            if not isinstance(item, Pause):
                yield item
    except InputError as error:
        errors.append(error)
    yield from errors


def _chunks(
    items: Iterable[_Item | Passage], path: str | Path, kind: str | None, options: ReadOptions
) -> Iterator[Chunk]:
    chunk = Items(path, kind, options, [], _ITEM_SIZE)
    header: list[_Item] = []  # CoNLL-U Plus names its columns once, for all later sentences
    for item in items:
        if isinstance(item, Passage):
            yield from (chunk, item)
            chunk = Items(path, kind, options, [])
            continue
        chunk.items.append(item)
        chunk.size += _size_of(item, kind)
        may_end = True
        if kind == "conllu" and isinstance(item, tuple):
            line = str(item[1])
            may_end = not line.strip()
            if declares_columns(line):
                header = [(_HEADER_LINE, line), (_HEADER_LINE + 1, "")]
        if may_end and chunk.size >= CHUNK_SIZE:
            yield chunk
            chunk = Items(path, kind, options, list(header))
    yield chunk


def _size_of(item: _Item, kind: str | None) -> int:
    if isinstance(item, Record):
        return _ITEM_SIZE + len(item.text) + len(item.id or "")
    if isinstance(item, Sentence):
        return _CHARACTERS_A_WORD * len(item)
    if isinstance(item, InputError):
        return _ITEM_SIZE
    if kind == "conllu":
        return 1 + len(item[1]) // 10  # a line of some sixty characters is one word
    return 1 + len(item[1])


def _without_endless_blocks(
    lines: Iterable[NumberedLine | Pause], max_words: int
) -> Iterator[NumberedLine]:
    """Of a block without a blank line, keep only enough for the reader to refuse it."""
    max_lines = 4 * max_words + 2000
    n_lines = 0
    for item in lines:
        if isinstance(item, Pause):
            continue
        n_lines = n_lines + 1 if item[1].strip() else 0
        if n_lines <= max_lines:
            yield item


def _passages(source: Source, parser: Parser) -> Iterator[Passage]:
    cutter = PassageCutter(parser, CHUNK_SIZE)
    try:
        for line in _checked_lines(source):
            yield from cutter.feed(line + "\n")
    except InputError:
        yield cutter.rest()  # what was read before the error
        raise
    yield cutter.rest()


def _checked_lines(source: Source) -> Iterator[str]:
    for item in source.lines():
        if isinstance(item, Pause):
            continue
        number, line = item
        try:
            source.check_bytes(line)
            refuse_surrogates(line)
            check_text(line)
        except InputError as error:
            source.report(error.cause, number)
            line = " " * len(line)  # so that later offsets hold
        yield line
