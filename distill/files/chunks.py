"""Cutting input files into chunks, each of which a worker can parse without the rest."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from distill.base.errors import InputError, stop_at
from distill.base.pauses import PAUSE, Pause, can_pause
from distill.files.inputs import ItemReader, read_sentences
from distill.files.items import Block, Item, count_characters, read_items
from distill.files.opening import CONLLU_EXPANSION, Opener
from distill.files.passages import Passage, PassageCutter
from distill.files.source import Source
from distill.runtime.parser import Parser
from distill.runtime.segmenting.limits import check_text
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.tidy_text import refuse_surrogates
from distill.ud.sentence import Sentence

CHUNK_SIZE = 2**15  # characters of text, or as much work: about half a second on one core
_CHUNKS_A_TASK = 4
_ITEM_SIZE = 16  # what an item counts for, however short it is
_CHARACTERS_PER_WORD = 6
_MAX_WAITING_ERRORS = 10_000


@dataclass
class Items:
    """Items or segmented sentences, with the errors that were met between them."""

    reader: ItemReader | None  # None for segmented sentences
    items: list[Item | Sentence] = field(default_factory=list)
    size: int = _ITEM_SIZE

    def read(self, segmenter: Segmenter, max_words: int) -> list[Sentence | InputError]:
        if self.reader is None:
            return cast(list[Sentence | InputError], self.items)
        return list(self.reader.sentences(cast(list[Item], self.items), segmenter))


Chunk = Items | Passage


def cut_files(
    paths: Sequence[str | Path],
    parser: Parser,
    opener: Opener,
    on_error: Callable[[InputError], None],
) -> Iterator[tuple[int, Chunk | Pause]]:
    """Each chunk with its file's number. All that has been read comes before a pause."""
    for file_number, path in enumerate(paths):
        if can_pause(path):
            yield file_number, PAUSE  # even its first line may take long to arrive
        for chunk in _cut_file(path, parser, opener, on_error):
            yield file_number, chunk


def in_tasks(
    chunks: Iterable[tuple[int, Chunk]], n_workers: Callable[[], int]
) -> Iterator[list[tuple[int, Chunk]]]:
    """Large tasks give better batches. The last are ever smaller, so the workers end together."""
    waiting: deque[tuple[int, Chunk]] = deque()
    size_waiting, task_size = 0, _CHUNKS_A_TASK * CHUNK_SIZE

    def take(size: float) -> Iterator[tuple[int, Chunk]]:
        nonlocal size_waiting
        size_left = size_waiting - size
        while waiting and size_waiting > size_left:
            size_waiting -= waiting[0][1].size
            yield waiting.popleft()

    for numbered in chunks:
        waiting.append(numbered)
        size_waiting += numbered[1].size
        if size_waiting >= n_workers() * task_size:
            yield list(take(task_size))
    while waiting:
        yield list(take(max(size_waiting / n_workers() / 2, CHUNK_SIZE)))


def _cut_file(
    path: str | Path,
    parser: Parser,
    opener: Opener,
    on_error: Callable[[InputError], None],
) -> Iterator[Chunk | Pause]:
    """At least one chunk. Errors travel in the chunks, so that they are reported in their turn."""
    errors: list[InputError] = []

    def defer(error: InputError) -> None:
        if on_error is stop_at or len(errors) == _MAX_WAITING_ERRORS:
            on_error(error)
        else:
            errors.append(error)

    try:
        source = opener.open(path, defer)
    except InputError as error:
        yield Items(None, [error])
        return
    reader = None
    items: Iterable[Item | Sentence | Passage | Pause]
    if source.kind != "text":
        reader = ItemReader(source.kind, source.name, source.keep, parser.max_words)
        items = read_items(source, parser.max_words)
    elif parser.segmenter.may_cut_and_join:
        items = _passages(source, parser)
    else:
        items = read_sentences(source, parser.segmenter, parser.max_words)
    yield from _chunks(_with_errors(items, errors), reader)


def _with_errors(
    items: Iterable[Item | Sentence | Passage | Pause], errors: list[InputError]
) -> Iterator[Item | Sentence | Passage | Pause]:
    """The items, with each error in its place. Reading them adds to `errors`, or raises one."""
    try:
        for item in items:
            yield from errors
            errors.clear()
            yield item
    except InputError as error:
        errors.append(error)
    yield from errors


def _chunks(
    items: Iterable[Item | Sentence | Passage | Pause], reader: ItemReader | None
) -> Iterator[Chunk | Pause]:
    chunk = Items(reader)
    for item in items:
        if isinstance(item, Passage | Pause):
            yield from (chunk, item)
            chunk = Items(reader)
            continue
        chunk.items.append(item)
        chunk.size += _size_of(item)
        if chunk.size >= CHUNK_SIZE:
            yield chunk
            chunk = Items(reader)
    yield chunk


def _size_of(item: Item | Sentence) -> int:
    if isinstance(item, Sentence):
        return _CHARACTERS_PER_WORD * len(item)
    if isinstance(item, Block):
        return _ITEM_SIZE + count_characters(item) // CONLLU_EXPANSION
    return _ITEM_SIZE + count_characters(item)


def _passages(source: Source, parser: Parser) -> Iterator[Passage | Pause]:
    cutter = PassageCutter(parser, CHUNK_SIZE)
    try:
        for item in source.arriving_lines():
            if isinstance(item, Pause):
                yield from cutter.pause()
                yield item
            else:
                yield from cutter.feed(_checked(source, *item) + "\n")
    except InputError:
        yield cutter.rest()  # what was read before the error
        raise
    yield cutter.rest()


def _checked(source: Source, number: int, line: str) -> str:
    try:
        source.check_bytes(line)
        refuse_surrogates(line)
        check_text(line)
    except InputError as error:
        source.report(error.cause, number)
        return " " * len(line)  # so that later offsets hold
    return line
