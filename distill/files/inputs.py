"""Every kind of input that `distill parse` takes, as sentences without annotation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import cast

from distill.base.errors import InputError
from distill.base.pauses import PAUSE, Pause, is_terminal
from distill.files.items import Block, Item, read_items
from distill.files.naming import start_document
from distill.files.records import Record
from distill.files.source import Source
from distill.runtime.kept import check_kept
from distill.runtime.preparing import sentence_from_words, without_annotation
from distill.runtime.segmenting.limits import check_text, too_long
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.stream import SentenceStream
from distill.runtime.segmenting.tidy_text import refuse_surrogates, tidy
from distill.ud.conllu import parse_conllu
from distill.ud.sentence import MAX_WORDS, Sentence

_LONG_WORD = 40  # characters


def read_sentences(
    source: Source, segmenter: Segmenter, max_words: int = MAX_WORDS
) -> Iterator[Sentence | Pause]:
    """Stream a source's sentences. All finished sentences are yielded before a pause."""
    if source.kind == "text":
        yield from _from_running_text(source, segmenter, max_words)
        return
    reader = ItemReader(source.kind, source.name, source.keep, max_words)
    arriving = read_items(source, max_words)
    for is_pause, between_pauses in groupby(arriving, key=lambda item: item is PAUSE):
        if is_pause:
            yield PAUSE
            continue
        for found in reader.sentences(cast(Iterator[Item], between_pauses), segmenter):
            if isinstance(found, InputError):
                source.on_error(found)
            else:
                yield found


def _from_running_text(
    source: Source, segmenter: Segmenter, max_words: int
) -> Iterator[Sentence | Pause]:
    stream = segmenter.stream(max_words=max_words)
    is_typed = is_terminal(source.path)
    try:
        for item in source.arriving_lines():
            if isinstance(item, Pause):
                yield from stream.pause()
                yield item
                continue
            yield from _feed_line(source, stream, *item)
            if is_typed:
                yield from stream.end_paragraph()
    except InputError:
        yield from stream.end_paragraph()  # an error comes after all that was read before it
        raise
    yield from stream.end_paragraph()


def _feed_line(
    source: Source, stream: SentenceStream, number: int, line: str
) -> Iterator[Sentence]:
    try:
        source.check_bytes(line)
        yield from stream.feed(line + "\n")
    except InputError as error:
        source.report(error.cause, number)
        # Spaces stand in for a skipped line, so that later offsets hold.
        yield from stream.feed(" " * len(line) + "\n")


@dataclass(frozen=True)
class ItemReader:
    """Makes the sentences of one file's items, in this process or in another."""

    kind: str
    name: str  # of the file, for errors
    keep: frozenset[str]
    max_words: int

    def sentences(
        self, items: Iterable[Item], segmenter: Segmenter
    ) -> Iterator[Sentence | InputError]:
        """A bad item gives its error instead."""
        if self.kind in ("conllu", "tokens"):  # their words are given
            prepared: Iterable[tuple[Item, Segmenter]] = zip(items, repeat(segmenter))
        else:
            prepared = segmenter.reading_ahead(items, _text_of)
        for item, item_segmenter in prepared:
            if isinstance(item, InputError):
                yield item
            elif isinstance(item, Block):
                yield from self._from_block(item)
            else:
                try:
                    for sentence in self._from_record(item, item_segmenter):
                        sentence.line = item.line
                        yield sentence
                except InputError as error:
                    yield InputError(error.cause, self.name, item.line)

    def _from_record(self, record: Record, segmenter: Segmenter) -> Iterable[Sentence]:
        max_words = self.max_words
        if self.kind == "tokens":
            return [_from_tokens(record.text, max_words)]
        if self.kind == "lines":
            return list(segmenter.segment(record.text, one_sentence=True, max_words=max_words))
        return _from_document(record, segmenter, max_words)

    def _from_block(self, block: Block) -> Iterator[Sentence | InputError]:
        """Its sentence, unless it is only comments."""
        # From a line's number in header and block to that in the file.
        shift = block.start - 1 - len(block.header)
        try:
            for sentence in parse_conllu(block.header + block.lines, source=self.name):
                if len(sentence.words) > self.max_words:
                    raise too_long(self.max_words)
                check_text(" ".join(sentence.forms))
                check_kept(sentence, self.keep, self.name)
                sentence.line = (sentence.line or 1) + shift
                yield without_annotation(sentence, self.keep)
        except InputError as error:
            yield InputError(error.cause, self.name, max(block.start, (error.line or 1) + shift))


def _text_of(item: Item) -> str:
    return item.text if isinstance(item, Record) else ""


def _from_document(record: Record, segmenter: Segmenter, max_words: int) -> Iterator[Sentence]:
    check_text(record.id or "")
    name = tidy(record.id or "")
    refuse_surrogates(name)
    check_text(record.text)  # or half of a skipped document would be in the output
    for index, sentence in enumerate(segmenter.segment(record.text, max_words=max_words)):
        if index == 0:
            start_document(sentence, name)
        yield sentence


def _from_tokens(line: str, max_words: int) -> Sentence:
    check_text(line)
    # The start of a huge line shows that it is too long, far sooner than all of it is tidied.
    if tidy(line[: _LONG_WORD * max_words]).count(" ") >= max_words:
        raise too_long(max_words)
    # A no-break space stays inside its word, as in "10 000".
    return sentence_from_words(tidy(line).split(" ", max_words), max_words=max_words)
