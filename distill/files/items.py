"""Cutting an input into items that each give their sentences without the rest of the file.

An item is a line, a record or a block of CoNLL-U. Cutting is cheap and needs no model, so it is
done once, where the file is read. A bad item's error takes its place.
"""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from distill.base.errors import InputError
from distill.base.files import has_bad_bytes
from distill.base.pauses import Pause, with_pauses
from distill.files.kinds import RECORD_KINDS
from distill.files.records import Record
from distill.files.source import Source
from distill.runtime.segmenting.limits import too_long

logger = logging.getLogger(__name__)


class Block(NamedTuple):
    """The lines of CoNLL-U between two blank ones."""

    lines: list[str]
    start: int  # the first one's number
    header: list[str]  # CoNLL-U Plus names its columns once, for all later sentences


Item = Record | Block | InputError  # a line is a record without an id


def read_items(source: Source, max_words: int) -> Iterator[Item | Pause]:
    """The items of any kind of source but running text, with a pause wherever a pipe is idle."""
    items: Iterator[Item]
    if source.kind in RECORD_KINDS:
        items = source.records_to_parse()
    elif source.kind == "conllu":
        items = _blocks(source, max_words)
    else:
        items = _lines(source)
    return with_pauses(items, count_characters) if source.can_pause else items


def count_characters(item: Item) -> int:
    if isinstance(item, Record):
        return len(item.text) + len(item.id or "")
    if isinstance(item, Block):
        return sum(map(len, item.lines))
    return len(item.cause)


def _lines(source: Source) -> Iterator[Record | InputError]:
    may_warn = source.kind == "tokens"
    for number, line in source.lines():
        if may_warn and "\u00a0" in line:  # it may be meant, or have come from a web page unseen
            may_warn = False
            logger.warning(
                "%s:%d: a no-break space does not split words, here or in later lines",
                source.name,
                number,
            )
        if has_bad_bytes(line):
            yield source.bad_bytes_error(number)
        elif line.strip():
            yield Record(line, None, number)


def _blocks(source: Source, max_words: int) -> Iterator[Block | InputError]:
    max_lines = 3 * max_words + 1000  # room for multiword tokens, empty nodes and comments
    header: list[str] = []
    lines: list[str] = []
    start = 0
    for number, line in chain(source.lines(), [(0, "")]):  # should the last blank line be missing
        if line.strip():
            if not lines:
                start = number
            if len(lines) <= max_lines:
                lines.append(line)
        elif lines:
            if len(lines) > max_lines:
                yield InputError(too_long(max_words).cause, source.name, start)
            elif any(bad := list(map(has_bad_bytes, lines))):
                yield source.bad_bytes_error(start + bad.index(True))
            else:
                yield Block(lines, start, header)
            header = list(filter(_declares_columns, lines))[-1:] or header
            lines = []


def _declares_columns(line: str) -> bool:
    return "global.columns" in line and line.partition("=")[0].strip("# ") == "global.columns"
