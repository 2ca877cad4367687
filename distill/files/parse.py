"""Parsing files into a stream of sentences."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from distill.base.arguments import Sources, as_list
from distill.base.errors import InputError, OnError, UnreadableFileError, error_handler, stop_at
from distill.base.pauses import PAUSE, Pause, can_pause
from distill.files.inputs import read_sentences
from distill.files.naming import SentenceNamer
from distill.files.opening import Opener
from distill.files.records import Columns
from distill.files.source import ReadOptions, check_exists, check_start
from distill.runtime.kept import Keep, kept_columns
from distill.runtime.load import load
from distill.runtime.parser import Parser
from distill.ud.sentence import Sentence

Result = TypeVar("Result")

_NOTHING_LEFT = " (nothing is left to parse, so there is no result)"


def parse(
    model: Parser | str | Path,
    files: Sources = "-",
    *,
    input: str | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    on_error: OnError = None,
    id_prefix: str = "",
    keep: Keep = None,
) -> Iterator[Sentence]:
    """Yield the files' sentences, annotated, lazily and in order.

    While a pipe or a terminal is idle, the sentences that are finished are yielded.

    Args:
        model: A loaded parser, or whatever `load` takes.
        files: One path or several. `-` is standard input.
        input: text, lines, tokens, conllu, jsonl, csv, tsv or parquet. By default each file's
            name tells, or else its first lines.
        text_column: The column or field that holds a record's text; `text` by default.
        id_column: The one that names a record; `id` by default, if there is one.
        encoding: Of the files, if not UTF-8.
        on_error: "skip" leaves out a bad record, or the unreadable rest of a file, with a
            warning. A function gets each such error instead. By default the error is raised,
            after the sentences before it. One is always raised if all input was skipped.
        id_prefix: Goes before the number that a sentence without an id gets.
        keep: Columns of CoNLL-U input whose values stay, while `_` is filled: some of lemma,
            upos, xpos, feats, head and deprel, as a list or with commas.
    """
    paths = as_list(files)
    options = ReadOptions(input, encoding, Columns(text_column, id_column), kept_columns(keep))
    handler = error_handler(on_error)
    check_sources(paths, options, handler)
    parser = model if isinstance(model, Parser) else load(model)
    parsed = failing_if_all_skipped(
        lambda on_error: parse_with_pauses(parser, paths, Opener(options), on_error, id_prefix),
        handler,
    )
    return (item for item in parsed if isinstance(item, Sentence))


def failing_if_all_skipped(
    read: Callable[[Callable[[InputError], None]], Iterator[Result | Pause]],
    on_error: Callable[[InputError], None],
) -> Iterator[Result | Pause]:
    """The results of `read(on_error)`. Raises an error if all input was skipped."""
    first_error: InputError | None = None

    def skip(error: InputError) -> None:
        nonlocal first_error
        on_error(error)
        first_error = first_error or error

    has_results = False
    for result in read(skip):
        has_results = has_results or result is not PAUSE
        yield result
    if first_error and not has_results:
        raise all_skipped(first_error)


def all_skipped(first_error: InputError) -> UnreadableFileError:
    cause = f"{first_error.cause.removesuffix(_NOTHING_LEFT)}{_NOTHING_LEFT}"
    return UnreadableFileError(cause, first_error.path, first_error.line)


def check_sources(
    paths: Sequence[str | Path], options: ReadOptions, on_error: Callable[[InputError], None]
) -> None:
    """Refuse at the start what would otherwise fail when its turn comes."""
    if on_error is stop_at:
        for path in paths:
            check_exists(path)
        for path in paths:
            check_start(path, options)


def parse_with_pauses(
    parser: Parser,
    paths: Sequence[str | Path],
    opener: Opener,
    on_error: Callable[[InputError], None],
    id_prefix: str = "",
) -> Iterator[Sentence | Pause]:
    """The annotated sentences. At a pause, all that were read before it have been yielded."""
    items = _read_files(parser, paths, opener, on_error, id_prefix)
    for is_pause, between_pauses in groupby(items, key=lambda item: item is PAUSE):
        if is_pause:
            yield PAUSE
        else:
            sentences = (item for item in between_pauses if isinstance(item, Sentence))
            yield from parser.annotate(sentences, keep=opener.options.keep)


def _read_files(
    parser: Parser,
    paths: Sequence[str | Path],
    opener: Opener,
    on_error: Callable[[InputError], None],
    id_prefix: str,
) -> Iterator[Sentence | Pause]:
    with closing(SentenceNamer(paths, id_prefix)) as namer:
        for path in namer.files():
            if can_pause(path):
                yield PAUSE  # even its first line may take long to arrive
            try:
                source = opener.open(path, on_error)
                for item in read_sentences(source, parser.segmenter, parser.max_words):
                    if isinstance(item, Sentence):
                        namer.name(item)
                    yield item
            except UnreadableFileError as error:
                on_error(error)
