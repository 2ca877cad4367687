"""The one reader of input files, for parsing and for corpora: it detects a file's kind."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from distill.base.errors import InputError, UnreadableFileError, stop_at
from distill.base.files import (
    bad_bytes_cause,
    display_name,
    has_bad_bytes,
    is_regular_file,
    read_lines,
)
from distill.base.pauses import Pause, can_pause, is_terminal, with_pauses
from distill.files.kinds import (
    KINDS,
    RECORD_KINDS,
    kind_by_content,
    kind_by_name,
    refuse_binary,
)
from distill.files.records import Columns, Record, json_record, parquet_rows, record_of
from distill.files.tables import NumberedLine, table_records

logger = logging.getLogger(__name__)

_HEAD_LINES = 20  # read to detect a file's kind, not counting comments and blank lines
_MAX_HEAD_CHARACTERS = 2**20


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading the input."""

    kind: str | None = None
    encoding: str | None = None
    columns: Columns = field(default_factory=Columns)
    keep: frozenset[str] = frozenset()  # the columns of CoNLL-U whose values stay

    def __post_init__(self) -> None:
        if self.kind is not None and self.kind not in KINDS:
            raise InputError(f"unknown kind of input {self.kind!r}; choose from {', '.join(KINDS)}")


class Source:
    """An opened file, or `-`, to be read once.

    A fault in one record goes to `on_error`, and the record is skipped if that returns. A fault
    of the whole file is raised, as an `UnreadableFileError`.
    """

    def __init__(
        self,
        path: str | Path,
        options: ReadOptions,
        on_error: Callable[[InputError], None] = stop_at,
    ) -> None:
        self.path = path
        self.name = display_name(path)
        self.keep = options.keep
        self._options = options
        self.on_error = on_error
        kind = options.kind or kind_by_name(path)
        head: list[str] = []
        self._lines: Iterator[str] = iter(())
        if kind != "parquet":
            head = self._open()
            if kind is None:
                kind = kind_by_content(path, head, options.columns.text_name)
            elif kind != "text":
                refuse_binary(path, head)
        self.kind = kind
        self.can_pause = kind != "parquet" and can_pause(path)
        if (options.columns.text or options.columns.id) and kind not in RECORD_KINDS:
            cause = f"is read as {kind}, which has no columns; give --input csv, tsv or jsonl"
            raise UnreadableFileError(cause, self.name)
        is_blank = kind == "text" and not "".join(head).strip()
        if options.keep and kind != "conllu" and not is_blank:
            cause = f"is read as {kind}, which has no annotation to keep; --keep needs CoNLL-U"
            raise UnreadableFileError(cause, self.name)

    def _open(self) -> list[str]:
        """Returns the first lines, without waiting for more than a pipe or a person has sent."""
        lines = read_lines(self.path, encoding=self._options.encoding, keep_bad_lines=True)
        rest: Iterator[str | Pause] = with_pauses(lines, len) if can_pause(self.path) else lines
        head: list[str] = []
        n_content_lines = n_characters = 0
        for line in rest:
            if isinstance(line, Pause):
                # Comments alone may start CoNLL-U or text, but nobody types CoNLL-U.
                if n_content_lines or is_terminal(self.path):
                    break
                continue
            head.append(line)
            n_characters += len(line) + 1
            if line.strip() and not line.startswith("#"):
                n_content_lines += 1
            if n_content_lines == _HEAD_LINES or n_characters > _MAX_HEAD_CHARACTERS:
                break
        self._lines = chain(head, (line for line in rest if isinstance(line, str)))
        return head

    def look_ahead(self, at_most: int) -> int:
        """How many characters a pipe sends before it is idle. They are still to be read."""
        arriving = with_pauses(self._lines, len)
        lines: list[str] = []
        self._lines = chain(lines, (line for line in arriving if isinstance(line, str)))
        n_characters = 0
        try:
            while n_characters < at_most and isinstance(line := next(arriving, None), str):
                lines.append(line)
                n_characters += len(line) + 1
        except InputError as error:
            self._lines = _then_failing(lines, error)
        return n_characters

    def report(self, cause: str, line: int | None) -> None:
        self.on_error(InputError(cause, self.name, line))

    def check_bytes(self, line: str) -> None:
        if has_bad_bytes(line):
            raise InputError(bad_bytes_cause(self._options.encoding))

    def bad_bytes_error(self, line: int) -> InputError:
        return InputError(bad_bytes_cause(self._options.encoding), self.name, line)

    def lines(self) -> Iterator[NumberedLine]:
        """The lines with their numbers. The caller must look for bad bytes."""
        return enumerate(self._lines, 1)

    def arriving_lines(self) -> Iterator[NumberedLine | Pause]:
        """The same, with a pause wherever a pipe is idle."""
        lines = self.lines()
        return with_pauses(lines, lambda line: len(line[1])) if self.can_pause else lines

    def plain_lines(self) -> Iterator[str]:
        """The lines that could be decoded."""
        for number, line in self.lines():
            if has_bad_bytes(line):
                self.on_error(self.bad_bytes_error(number))
            else:
                yield line

    def records(self) -> Iterator[Record]:
        """The documents of a file of one of the `RECORD_KINDS`."""
        for record in self._records_and_errors():
            if isinstance(record, InputError):
                self.on_error(record)
            else:
                yield record

    def records_to_parse(self) -> Iterator[Record | InputError]:
        """The same, with errors in their place, and with a warning if no record has a text."""
        has_records = has_text = False
        for record in self._records_and_errors():
            if not has_text and isinstance(record, Record):
                has_records, has_text = True, bool(record.text.strip())
            yield record
        if has_records and not has_text:
            logger.warning(
                "%s: `%s` is empty in every record; if the text is elsewhere, give --text-column",
                self.name,
                self._options.columns.text_name,
            )

    def _records_and_errors(self) -> Iterator[Record | InputError]:
        if self.kind == "parquet":
            return self._parquet_records()
        if self.kind == "jsonl":
            return self._json_records()
        return table_records(
            self.lines(),
            kind=self.kind,
            name=self.name,
            columns=self._options.columns,
            bad_bytes_cause=bad_bytes_cause(self._options.encoding),
        )

    def _json_records(self) -> Iterator[Record | InputError]:
        for number, line in self.lines():
            if not line.strip():
                continue
            try:
                self.check_bytes(line)
                yield json_record(line, number, self._options.columns)
            except InputError as error:
                yield InputError(error.cause, self.name, number)

    def _parquet_records(self) -> Iterator[Record | InputError]:
        columns = self._options.columns
        for number, row in enumerate(parquet_rows(self.path, columns), 1):
            try:
                yield record_of(row, columns, number)
            except InputError as error:
                yield InputError(error.cause, self.name, number)


def _then_failing(lines: list[str], error: InputError) -> Iterator[str]:
    yield from lines
    raise error


def check_exists(path: str | Path) -> None:
    if str(path) == "-":
        return
    if not os.path.exists(path):
        raise UnreadableFileError("no such file", path)
    if os.path.isdir(path):
        raise UnreadableFileError(f"is a folder; name its files, as in {Path(path, '*.txt')}", path)


def check_start(path: str | Path, options: ReadOptions) -> None:
    """Refuse a file that is of the wrong kind or lacks a column. A pipe cannot be checked."""
    if is_regular_file(path):
        source = Source(path, options)
        if source.kind in RECORD_KINDS:
            next(source.records(), None)
